"""Other web apps that call the API."""

import pytest

from sceneseek import InvalidRequestError
from tests.marks import only_sqlite

pytestmark = only_sqlite
KEY = {"Authorization": "Bearer the-key"}
APP, STRANGER = ({"Origin": origin} for origin in ("https://app.example.com", "https://other.example.com"))
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}


@pytest.fixture
def client(serve):
    return serve(api_key="the-key", allow_origins=["https://app.example.com"])


def may_read(response):
    return response.headers.get("access-control-allow-origin") == response.request.headers["origin"]


def test_a_listed_origin_reads_answers_and_refusals_and_no_other_does(client):
    assert client.options("/search", headers=APP | PREFLIGHT).status_code == 200
    assert may_read(client.get("/images", headers=APP | KEY))
    refusal = client.get("/images", headers=APP)
    assert refusal.status_code == 401
    assert may_read(refusal)
    assert client.options("/search", headers=STRANGER | PREFLIGHT).status_code == 400
    assert not may_read(client.get("/images", headers=STRANGER | KEY))


def test_a_listed_origin_is_not_admitted_by_the_cookie(client):
    client.post("/session", headers=KEY)
    assert client.get("/images").status_code == 200
    response = client.get("/images", headers=APP)
    assert response.status_code == 401
    assert "access-control-allow-credentials" not in response.headers


def test_no_origin_is_listed_by_default(serve):
    assert not may_read(serve(api_key="the-key").get("/images", headers=APP | KEY))


@pytest.mark.parametrize(
    "text",
    ["https://App.example.com:443/, http://localhost:5173", '["https://app.example.com", "http://localhost:5173"]'],
)
def test_origins_are_spelled_as_browsers_send_them(open_library, monkeypatch, text):
    monkeypatch.setenv("SCENESEEK_ALLOW_ORIGINS", text)
    assert open_library(api_key="the-key").settings.allow_origins == [
        "https://app.example.com",
        "http://localhost:5173",
    ]


@pytest.mark.parametrize(
    ("origin", "key", "cause"),
    [
        ("https://app.example.com", None, "needs SCENESEEK_API_KEY"),
        ("*", "the-key", "is not an origin"),
        ("app.example.com", "the-key", "is not an origin"),
        ("https://app.example.com/photos", "the-key", "is not an origin"),
    ],
)
def test_a_setting_that_could_not_work_is_refused(open_library, origin, key, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        open_library(allow_origins=[origin], api_key=key)
