"""What routes are handed."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from sceneseek.library import Library


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


TheLibrary = Annotated[Library, Depends(_library)]
KEY = Depends(HTTPBearer(auto_error=False))  # only gives the reference its Authorize button; `Guard` does the checking
