"""A blank choice of photos, as an empty shell variable gives, is refused. It never stands for the whole library."""

import io
import zipfile

import pytest

from sceneseek import InvalidRequestError
from sceneseek.schemas.requests import Filters
from tests.marks import only_sqlite
from tests.pictures import write
from tests.running import command

pytestmark = only_sqlite

EXPORTS = ["/export/zip", "/export/xmp", "/export/csv", "/export/count"]


@pytest.fixture
def client(library, serve, photos):
    library.index(write(photos, {"1.jpg": 1, "2.jpg": 2}))
    return serve(library)


def assert_refused(response, name):
    assert response.status_code == 422, name
    assert f"`{name}` is blank" in response.json()["detail"]


def test_no_export_takes_a_blank_field(client):
    for path in EXPORTS:
        for name in ["ids", "picks", *Filters.model_fields]:
            assert_refused(client.post(path, data={name: ""}), name)
            assert_refused(client.post(path, files={name: (None, "")}), name)  # as `curl -F` sends it
            assert_refused(client.post(path, json={name: ""}), name)
        assert_refused(client.post(path, json={"ids": [""]}), "ids")


def test_an_export_without_any_field_holds_every_photo(client):
    assert zipfile.ZipFile(io.BytesIO(client.post("/export/zip").content)).namelist() == ["1.jpg", "2.jpg"]
    assert client.ok("POST", "/export/count")["images"] == 2


def test_a_listing_takes_no_blank_filter(client):
    for name in Filters.model_fields:
        assert_refused(client.get("/images", params={name: ""}), name)


def test_a_search_form_may_leave_filters_blank_but_for_those_that_name_a_file(client):
    assert len(client.ok("POST", "/search", data={"image_id": 1, "collection": "", "tags": ""})["results"]) == 1
    for name in ("path", "sha256"):
        assert_refused(client.post("/search", data={"image_id": 1, name: ""}), name)
        assert_refused(client.post("/search/batch", data={"image_ids": 1, name: ""}), name)


def test_python_refuses_a_blank_filter_and_an_empty_list_chooses_nothing(library, photos, tmp_path):
    library.index(write(photos, {"1.jpg": 1}))
    for blank in ({"path": ""}, {"sha256": ""}, {"folder": ""}, {"tags": [""]}):
        with pytest.raises(InvalidRequestError, match="is blank"):
            list(library.images(**blank))
        with pytest.raises(InvalidRequestError, match="is blank"):
            library.export(tmp_path / "codes", **blank)
    assert library.tally([]).images == 0
    assert library.tally().images == 1


@pytest.mark.parametrize(("name", "flag"), [("export-zip", "--tag"), ("export-xmp", "--folder")])
def test_a_command_refuses_a_blank_filter_and_writes_nothing(library, settings, photos, tmp_path, name, flag):
    library.index(write(photos, {"1.jpg": 1}))
    done = command(settings, name, tmp_path / "out.zip", flag, "", status=1)
    assert "is blank" in done.stderr
    assert not (tmp_path / "out.zip").exists()
