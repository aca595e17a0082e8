"""Asks a server that runs on the library, which spares a command the seconds that loading the model takes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import urllib3

from sceneseek.announcement import find_server
from sceneseek.schemas.limits import MAX_QUERY_BYTES
from sceneseek.settings import Settings

GREETING_SECONDS = 1  # a search may take long, so a server is first asked whether it answers at all


def ask_server(route: str, fields: Mapping[str, Any]) -> Any:
    """POST a form, whose values may be lists, and paths or bytes for files. Returns the JSON of the answer.

    It returns None if there is no server, or for any failure. The command then does the work itself, and so names the
    cause as it always does.
    """
    try:
        server = find_server(Settings())
        if server is None:
            return None
        urllib3.request("GET", f"{server.url}/health", timeout=GREETING_SECONDS, retries=False)
        form = [
            (name, _form_value(value))
            for name, values in fields.items()
            for value in (values if isinstance(values, list | tuple) else [values])
        ]
        key = {"Authorization": f"Bearer {server.key}"}
        response = urllib3.request("POST", server.url + route, fields=form, headers=key, timeout=None, retries=False)
        return response.json() if response.status == 200 else None
    except (OSError, ValueError, urllib3.exceptions.HTTPError):
        return None


def _form_value(value: Any) -> str | tuple[str, bytes]:
    if isinstance(value, Path):
        file = value.expanduser()
        if not file.is_file() or file.stat().st_size > MAX_QUERY_BYTES:
            raise ValueError("the server would refuse it")
        value = file.read_bytes()
    if value == "":
        raise ValueError("a form cannot tell an empty option from none")
    return ("query", value) if isinstance(value, bytes) else str(value)
