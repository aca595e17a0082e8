"""The routes that browse, organise and export images."""

import mimetypes
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, BinaryIO
from urllib.parse import quote

from fastapi import Form, Query, Response, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import ConfigDict, Field

from sceneseek.api.bodies import Router
from sceneseek.api.dependencies import KEY, MayWrite, TheLibrary, no_blanks
from sceneseek.errors import ForbiddenError, InvalidRequestError
from sceneseek.imaging.folders import suffix
from sceneseek.imaging.formats import IMAGE_SUFFIXES
from sceneseek.library import Library
from sceneseek.schemas.limits import MAX_PICKS
from sceneseek.schemas.records import DuplicatePage, Facets, Image, ImagePage, Imported, Record, Root, Tally
from sceneseek.schemas.requests import Changes, Filters, Id, Listing, Pick, Request
from sceneseek.transfer.picks import AnyBox

router = Router(tags=["images"], dependencies=[KEY])


class Selection(Filters):
    """What to export: `ids` and then `picks`, in their order. Without either, all that pass the filters."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"picks": [{"id": 1, "box": [0, 0.25, 1, 0.75]}]}]})
    never_blank = Filters.never_blank | {"ids", "picks"}

    ids: list[Id] | None = None
    """Whole images."""
    picks: Annotated[list[Pick], Field(max_length=MAX_PICKS)] | None = None
    """Images with the boxes to crop them to. In a form, each is written as in `42:0.1,0,0.9,0.4`."""

    def named(self) -> list[Pick] | None:
        """List the images that are named, or give None if the filters choose. An empty list chooses nothing."""
        if self.ids is None and self.picks is None:
            return None
        if self.conditions():
            raise InvalidRequestError("give `ids` and `picks`, or filters, but not both")
        return [*(Pick(id=image_id) for image_id in self.ids or ()), *(self.picks or ())]

    def chosen(self, library: Library) -> Iterable[tuple[Image, AnyBox | None]]:
        """Read the images with their boxes. Named images are read at once, so a missing one prevents the download."""
        named = self.named()
        if named is None:
            return ((image, None) for image in library.images(**self.conditions()))
        return [(library.image(pick.id), pick.box) for pick in named]


NO_BLANKS = no_blanks(Selection)


class PurgeOptions(Request):
    missing: bool = False


class Purged(Record):
    purged: int


def _binary(media_type: str) -> dict[str, Any]:
    """Return the options that make OpenAPI describe a route's response as a file of this type."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


@router.get("/images")
def images(library: TheLibrary, may_write: MayWrite, listing: Annotated[Listing, Query()]) -> ImagePage:
    if listing.state != "present" and not may_write:
        raise ForbiddenError("the read-only key does not see deleted or missing images")
    return library.page(**dict(listing))


@router.get("/images/{image_id}")
def image(library: TheLibrary, image_id: int) -> Image:
    return library.image(image_id)


@router.patch("/images/{image_id}")
def update(library: TheLibrary, image_id: int, changes: Changes) -> Image:
    return library.update(image_id, **changes.model_dump(exclude_unset=True))


@router.delete("/images/{image_id}")
def delete(library: TheLibrary, image_id: int) -> Image:
    """Keep an image out of results and later scans. Its file is not touched, and `restore` undoes this."""
    return library.delete(image_id)


@router.post("/images/{image_id}/restore")
def restore(library: TheLibrary, image_id: int) -> Image:
    return library.restore(image_id)


@router.post("/purge")
def purge(library: TheLibrary, options: Annotated[PurgeOptions, Query()]) -> Purged:
    """Forget deleted images for good, with their uploads; and with `missing`, those whose file is gone."""
    return Purged(purged=library.purge(options.missing))


@router.get("/images/{image_id}/thumbnail", **_binary("image/jpeg"))
def thumbnail(library: TheLibrary, may_write: MayWrite, image_id: int, v: str | None = None) -> Response:
    """Up to 512 pixels, upright, in sRGB and without EXIF.

    Browsers may cache it if the URL has `v`, which is any text that changes with the image's `sha256`.
    """
    return _jpeg(library.thumbnail(image_id, removed=may_write), v)


@router.get("/images/{image_id}/preview", **_binary("image/jpeg"))
def preview(library: TheLibrary, image_id: int) -> Response:
    """A JPEG like the thumbnail, of up to 1,600 pixels. It is the thumbnail while the original is out of reach."""
    return _jpeg(library.preview(image_id), None)


@router.post("/preview", **_binary("image/jpeg"))
def preview_of_file(library: TheLibrary, file: UploadFile) -> Response:
    """A preview of a file that a browser cannot show, such as HEIC or RAW. Nothing is stored."""
    return _jpeg(library.preview(file.file.read()), None)


@router.get("/images/{image_id}/original", **_binary("application/octet-stream"))
def original(library: TheLibrary, image_id: int, raw: bool = False) -> Response:
    """The image's own file; or with `raw`, the RAW file that was uploaded with it."""
    if raw:
        name = (library.raw_name(image_id) or "").rpartition("/")[2]
        return _download(_blocks(library.original(image_id, raw=True)), name, "application/octet-stream")
    record = library.image(image_id)
    media_type = mimetypes.guess_type(record.name)[0] if suffix(record.name) in IMAGE_SUFFIXES else None
    response = _download(
        _blocks(library.original(image_id)), record.name.rpartition("/")[2], media_type or "application/octet-stream"
    )
    response.headers["Content-Length"] = str(record.bytes)
    return response


@router.get("/images/{image_id}/crop", **_binary("image/*"))
def crop(library: TheLibrary, image_id: int, box: Annotated[str, Query(examples=["0,0.25,1,0.75"])]) -> Response:
    """A part of the original at full size, upright, and with its colour profile and credit. A JPEG, a PNG or a TIFF.

    `box` is `x0,y0,x1,y1`, in shares of the image as displayed.
    """
    cutout = library.crop(image_id, box)
    return Response(cutout.data, media_type=cutout.media_type, headers=_attachment(cutout.name))


@router.post("/metadata")
def import_csv(library: TheLibrary, file: UploadFile, encoding: Annotated[str | None, Form()] = None) -> Imported:
    """Set tags, collections and metadata from a CSV with a column `name`, `path` or `id`. All rows apply, or none.

    A file that is not in Unicode needs its `encoding`, such as `cp1252`.
    """
    return library.import_csv(file.file.read(), encoding)


@router.post("/export/count", dependencies=[NO_BLANKS])
def export_count(library: TheLibrary, selection: Annotated[Selection, Form()]) -> Tally:
    """How many images an export would hold, and how many of them are offline."""
    named = selection.named()
    ids = None if named is None else [pick.id for pick in named]
    return library.tally(ids, selection.conditions())


@router.post("/export/csv", dependencies=[NO_BLANKS], **_binary("text/csv"))
def export_csv(library: TheLibrary, selection: Annotated[Selection, Form()]) -> Response:
    return _download(library.export_csv(selection.chosen(library)), "sceneseek.csv", "text/csv")


@router.post("/export/zip", dependencies=[NO_BLANKS], **_binary("application/zip"))
def export_zip(library: TheLibrary, selection: Annotated[Selection, Form()]) -> Response:
    """The crop of each pick that has a box, and the original of each other. Equal names are kept apart."""
    return _download(library.export_zip(selection.chosen(library)), "sceneseek.zip", "application/zip")


@router.post("/export/xmp", dependencies=[NO_BLANKS], **_binary("application/zip"))
def export_xmp(library: TheLibrary, selection: Annotated[Selection, Form()]) -> Response:
    """Sidecars with tags, rating, title and caption. Each starts from the photo's own, so it can be copied over that.

    Unless all the photos are in one root, each root, and the uploads, gets a folder. The zip's comment says which.
    """
    chosen = (image for image, _ in selection.chosen(library))
    return _download(library.export_xmp(chosen), "sceneseek-xmp.zip", "application/zip")


@router.get("/duplicates")
def duplicates(library: TheLibrary, limit: Annotated[int, Query(ge=1, le=500)] = 100, cursor: Id = 0) -> DuplicatePage:
    """The groups that the latest `POST /duplicates` found."""
    return library.duplicates(limit, cursor)


@router.get("/labels")
def labels(library: TheLibrary) -> Facets:
    """The collections and tags in use."""
    return library.facets()


@router.get("/folders")
def folders(library: TheLibrary, containing: str = "") -> list[str]:
    """Up to 100 values for the filter `folder`."""
    return library.folders(containing)


@router.get("/roots")
def roots(library: TheLibrary) -> list[Root]:
    """The indexed folders."""
    return library.roots()


def _jpeg(data: bytes, version: str | None) -> Response:
    return Response(
        data,
        media_type="image/jpeg",
        headers={"Cache-Control": "private, max-age=86400" if version else "private, no-cache"},
    )


def _attachment(name: str) -> dict[str, str]:
    """Make the headers of a download. Browsers read the exact `filename*`, and `curl -OJ` only the ASCII `filename`."""
    plain = re.sub(r"[^\w .()-]", "_", name, flags=re.ASCII)
    return {
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}",
        "Cache-Control": "private, no-cache",
    }


def _download(blocks: Iterator[bytes], name: str, media_type: str) -> Response:
    return StreamingResponse(_gathered(blocks), media_type=media_type, headers=_attachment(name))


def _gathered(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Join small blocks until they reach 64 KiB, since sending a block costs a switch of threads."""
    buffer = b""
    for block in blocks:
        buffer += block
        if len(buffer) >= 2**16:
            yield buffer
            buffer = b""
    yield buffer


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while block := file.read(2**20):
            yield block
