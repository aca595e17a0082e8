"""Runs the application under uvicorn."""

import contextlib
import json
import logging
import os
import socket
import sys
from datetime import UTC, datetime
from typing import cast

import uvicorn
from fastapi import FastAPI
from starlette.formparsers import MultiPartParser

from sceneseek.announcement import announce
from sceneseek.api.access import REMEDY, is_loopback
from sceneseek.api.app import create_app
from sceneseek.errors import InvalidRequestError
from sceneseek.library import Library
from sceneseek.schemas.limits import MAX_UPLOAD_FILES
from sceneseek.settings import Settings

log = logging.getLogger("sceneseek")


def listen(host: str, port: int, settings: Settings) -> socket.socket:
    if not is_loopback(host) and not settings.api_key:
        raise InvalidRequestError(f"{host or 'every address'} is open to other machines, which needs a key: {REMEDY}")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise InvalidRequestError(f"cannot listen on {host} port {port}: {cause}") from None
    # asyncio turns Nagle's algorithm off only on sockets that it has made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(library: Library, listener: socket.socket, root_path: str) -> None:
    """Serve until SIGINT or SIGTERM. Open requests then get ten seconds, and running jobs go back to the queue."""
    if sys.platform != "win32":
        import resource

        # Every file of an upload is open until the request ends, and the usual limit is 1,024.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4 * MAX_UPLOAD_FILES)), hard))
    MultiPartParser.spool_max_size = 2**17  # so that thousands of small files do not all wait in memory
    host, port, *_ = listener.getsockname()
    log.info("Serving on %s/", _url(host, port))
    advice = library.health().advice
    if advice:
        log.info("%s", advice)
    config = configure(library, root_path)
    own_url = _url({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)
    announcement = announce(library.settings, own_url, cast(FastAPI, config.app).state.access.command_line_key)
    AnnouncedServer(config, announcement).run([listener])


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class AnnouncedServer(uvicorn.Server):
    """A server that announces itself to the command line, from when it answers until just before it frees its port."""

    def __init__(self, config: uvicorn.Config, announcement: contextlib.AbstractContextManager[None]) -> None:
        super().__init__(config)
        self._announcement = announcement

    async def main_loop(self) -> None:
        with self._announcement:
            await super().main_loop()


def configure(library: Library, root_path: str = "") -> uvicorn.Config:
    return uvicorn.Config(
        create_app(library),
        root_path=root_path.rstrip("/"),
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=10,
        server_header=False,
        ws="none",
    )


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def configure_logs(as_json: bool) -> None:
    """Log to standard error as plain text, or as JSON with a line for every request too."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if as_json else logging.Formatter("%(message)s"))
    logging.basicConfig(handlers=[handler], force=True)
    log.setLevel(logging.INFO)
    logging.getLogger("sceneseek.access").setLevel(logging.INFO if as_json else logging.WARNING)
