"""What routes are handed."""

from typing import Annotated

from fastapi import Depends, Request, UploadFile
from fastapi.security import HTTPBearer

from sceneseek.library import Library


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


async def _may_write(request: Request) -> bool:
    return bool(request.state.role == "write")


MayWrite = Annotated[bool, Depends(_may_write)]
TheLibrary = Annotated[Library, Depends(_library)]
KEY = Depends(HTTPBearer(auto_error=False))  # only gives the reference its Authorize button; `Guard` does the checking


def file_name(upload: UploadFile) -> str:
    """Browsers and curl escape a quotation mark in a form's file name."""
    return (upload.filename or "").replace("%22", '"')
