"""The dependencies that FastAPI hands to routes."""

import asyncio
import threading
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Depends, Request, UploadFile
from fastapi.security import HTTPBearer

from sceneseek.library import Library
from sceneseek.runtime import abandoning
from sceneseek.schemas import requests


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


async def _may_write(request: Request) -> bool:
    return bool(request.state.role == "write")


async def _watch_for_disconnect(request: Request) -> AsyncIterator[None]:
    """Tell the library when the client disconnects. The body has been read by now, so no other message can arrive."""
    disconnected = threading.Event()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        disconnected.set()

    abandoning.caller_left.set(disconnected)
    watching = asyncio.create_task(watch())
    try:
        yield
    finally:
        watching.cancel()


def no_blanks(model: type[requests.Request]) -> Any:
    """Make a dependency that checks a form for blank fields, which FastAPI drops before `model` can see them."""

    async def check(request: Request) -> None:
        model.refuse_blanks(await request.form())  # Starlette has parsed and cached the form already

    return Depends(check)


MayWrite = Annotated[bool, Depends(_may_write)]
TheLibrary = Annotated[Library, Depends(_library)]
WHILE_CONNECTED = Depends(_watch_for_disconnect, scope="function")  # a search is dropped once its client has gone
KEY = Depends(HTTPBearer(auto_error=False))  # only gives the reference its Authorize button; `Guard` does the checking


def file_name(upload: UploadFile) -> str:
    """Return an upload's name, with the quotation marks that browsers and curl escape in a form restored."""
    return (upload.filename or "").replace("%22", '"')
