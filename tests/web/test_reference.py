"""The forms in /docs work as they are presented."""

import re

import pytest
from playwright.sync_api import expect

from tests.pictures import jpeg
from tests.running import eventually

pytestmark = pytest.mark.xdist_group("browser")

LAST = ["DELETE /images/{image_id}", "POST /images/{image_id}/restore"]


def tried(page, route):
    """Opens a route, and presses "Try it out"."""
    method, path = route.split()
    block = page.locator(f'.opblock-{method.lower()}:has([data-path="{path}"])')
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def add_items(block, name, values):
    field = block.locator(f'[data-property-name="{name}"]')
    for value in values:
        field.get_by_role("button", name=re.compile("^Add")).click()
        field.locator("input[type=text]").last.fill(value)
        block.page.wait_for_timeout(500)  # Swagger UI takes up what is typed after a pause, and shows no sign of it


def execute(block):
    with block.page.expect_response(lambda response: response.request.method == "POST") as sent:
        block.get_by_role("button", name="Execute").click()
    assert sent.value.ok, sent.value.text()
    return sent.value


def test_lists_blank_fields_and_json_are_sent_as_the_service_reads_them(page, library, serve):
    library.index(files={f"{n}.jpg": jpeg(n) for n in range(1, 5)})
    page.goto(f"{serve(library).base_url}/docs")
    block = tried(page, "POST /index")
    block.locator('[data-property-name="files"]').get_by_role("button", name=re.compile("^Add")).click()
    block.locator("input[type=file]").set_input_files({"name": "a.jpg", "mimeType": "", "buffer": jpeg(5)})
    add_items(block, "tags", ["one", "two"])
    execute(block)
    eventually(lambda: library.job(2).finished)
    assert library.image(5).tags == ["one", "two"]

    block = tried(page, "POST /search")
    add_items(block, "like_ids", ["1", "2"])
    for name in ("crop", "mask"):
        expect(block.locator(f'[data-property-name="{name}"] input[type=text]')).to_be_empty()
    assert {match["id"] for match in execute(block).json()["results"]} == {3, 4, 5}

    block = tried(page, "POST /export/count")
    add_items(block, "ids", ["1", "2"])
    assert execute(block).json()["images"] == 2


@pytest.mark.parametrize("path", ["/search", "/explain", "/export/count"])
def test_switching_to_json_after_trying_out_a_form_gives_a_request_that_works(page, library, serve, path):
    library.index(files={f"{n}.jpg": jpeg(n) for n in range(1, 3)})
    page.goto(f"{serve(library).base_url}/docs")
    block = tried(page, f"POST {path}")
    block.get_by_label("Request content type").select_option("application/json")
    assert execute(block).request.headers["content-type"] == "application/json"


def test_every_route_answers_when_a_file_is_chosen_and_execute_is_pressed(page, stocked, serve):
    client = serve(stocked)
    paths = client.ok("GET", "/openapi.json")["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    page.goto(f"{client.base_url}/docs")
    answers = {}
    for route in sorted(routes, key=lambda route: route in LAST):
        method, path = route.split()
        block = tried(page, route)
        if path in ("/index", "/search/batch", "/encode/batch", "/embed"):
            block.locator('[data-property-name="files"]').get_by_role("button", name=re.compile("^Add")).click()
        data = b"name,tags\n1.jpg,a" if path == "/metadata" else jpeg(1)
        if "multipart/form-data" in paths[path][method.lower()].get("requestBody", {}).get("content", {}):
            block.locator("input[type=file]").first.set_input_files({"name": "a", "mimeType": "", "buffer": data})
        block.get_by_role("button", name="Execute").click()
        status = block.locator(".live-responses-table .response .response-col_status").first.inner_text()
        answers[route] = (
            status
            if status.startswith("2")
            else block.locator(".live-responses-table").locator(".microlight").first.inner_text()
        )
        block.locator(".opblock-summary-control").click()
    assert {route: answer for route, answer in answers.items() if not answer.startswith("2")} == {}
