"""Sends a command's request to a server that runs on the library, which saves the seconds of loading the model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import urllib3

from sceneseek.announcement import find_server
from sceneseek.schemas.limits import MAX_QUERY_BYTES
from sceneseek.settings import Settings

# The timeout of a health check that is sent first. The request itself has none, since a search may take long.
GREETING_SECONDS = 1


def ask_server(route: str, fields: Mapping[str, Any]) -> Any:
    """POST a form to the running server, and return the JSON of its answer.

    A field's value may be a list, and a file is given as a path or bytes. Returns None if there is no server, or for
    any failure. The command then does the work itself, and reports any error in its usual way.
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
