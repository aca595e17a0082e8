"""The forms in /docs work as they are presented."""

import re

import pytest

from tests.pictures import jpeg

pytestmark = pytest.mark.xdist_group("browser")

LAST = ["DELETE /images/{image_id}", "POST /images/{image_id}/restore"]


def test_every_route_answers_when_a_file_is_chosen_and_execute_is_pressed(page, stocked, serve):
    client = serve(stocked)
    paths = client.ok("GET", "/openapi.json")["paths"]
    routes = [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]
    page.goto(f"{client.base_url}/docs")
    answers = {}
    for route in sorted(routes, key=lambda route: route in LAST):
        method, path = route.split()
        block = page.locator(f'.opblock-{method.lower()}:has([data-path="{path}"])')
        block.locator(".opblock-summary-control").click()
        block.get_by_role("button", name="Try it out").click()
        if path in ("/index", "/search/batch", "/encode/batch"):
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
