"""What callers hand to a library. The HTTP API, the command line and Python share these, and their checks."""

import contextlib
import json
import os
import re
from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from sceneseek.errors import InvalidRequestError
from sceneseek.schemas.grids import CELLS
from sceneseek.schemas.limits import (
    MAX_ASPECT,
    MAX_CAPTION,
    MAX_DEPTH,
    MAX_LABEL,
    MAX_METADATA_BYTES,
    MAX_PHRASE,
    MAX_TAGS,
)
from sceneseek.schemas.modes import DEFAULT_MODE, DEFAULT_WEIGHT, MODES, MODES_HELP, ModeName

LARGEST_ID = 2**63 - 1


def _from_json(value: Any) -> Any:
    """Parse an object that a form has carried as JSON text."""
    return json.loads(value) if isinstance(value, str) else value


def _from_commas(value: Any) -> Any:
    """Split numbers that a form has carried as `1,2,3`."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        value = value[0]
    return (value.split(",") if value.strip() else []) if isinstance(value, str) else value


def _check_metadata(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(json.dumps(metadata, allow_nan=False, ensure_ascii=False).encode()) > MAX_METADATA_BYTES:
        raise ValueError(f"metadata is limited to {MAX_METADATA_BYTES // 1024} KiB of JSON an image")
    return metadata


def _check_crop(crop: tuple[float, float, float, float]) -> tuple[float, ...] | None:
    """Refuse an empty crop, and turn a crop of the whole picture into None."""
    x0, y0, x1, y1 = crop
    if not (x0 < x1 and y0 < y1):
        raise ValueError("the crop is empty: it needs x0 < x1 and y0 < y1")
    return None if crop == (0, 0, 1, 1) else crop


def _parse_box(value: Any, parse: ValidatorFunctionWrapHandler) -> Any:
    """Parse a box. Whatever is wrong with it, the error gives the whole rule."""
    with contextlib.suppress(ValidationError):
        x0, y0, x1, y1 = box = parse(_from_commas(value))
        if x0 < x1 and y0 < y1:
            return box
    raise ValueError("a box is x0,y0,x1,y1 in shares of the image, with 0 <= x0 < x1 <= 1 and 0 <= y0 < y1 <= 1")


def _check_mask(mask: tuple[int, ...]) -> tuple[int, ...] | None:
    """Refuse an empty mask, and turn a mask of every cell into None. A true or false for each cell is a mask too."""
    if len(mask) == CELLS and set(mask) <= {0, 1}:
        mask = tuple(cell for cell, counts in enumerate(mask) if counts)
    if not mask:
        raise ValueError("the mask is empty: name at least one cell")
    return mask if len(set(mask)) < CELLS else None


def _parse_colour(colour: str) -> str:
    if not re.fullmatch(r"#?[0-9a-fA-F]{6}", colour):  # the # is optional, since in a URL it would start the fragment
        raise ValueError("a colour is written #rrggbb, such as #e08030")
    return f"#{colour.lstrip('#').lower()}"


def _as_text(path: Any) -> Any:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


def _parse_full_path(path: str) -> str:
    if not (os.path.isabs(path) or path.startswith("s3://")) or "\0" in path:
        raise ValueError("give the full path, as results have it")
    return path.rstrip("/") if path.startswith("s3://") else os.path.normpath(path)


def _parse_sha256(digest: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", digest.strip()):
        raise ValueError("a SHA-256 is 64 hexadecimal digits")
    return digest.strip().lower()


BRUSHES = "s (subject), e (empty), k (sky) or g (ground)"


def _parse_paint(paint: str) -> str:
    cells = re.sub(r"[\s/]", "", paint[:200]).lower()
    if len(cells) != CELLS or set(cells) - set("sekg."):
        raise ValueError(f"it takes {CELLS} characters, each of them {BRUSHES}, or . (no wish)")
    if not cells.strip("."):
        raise ValueError(f"nothing is painted: mark a cell with {BRUSHES}")
    return cells


NUMBER = r"\s*(\d{1,9}(?:\.\d{0,20})?|\.\d{1,20})\s*"
RATIO = re.compile(rf"{NUMBER}(?:[:/x×]{NUMBER})?", re.IGNORECASE)


def _parse_aspect(aspect: Any) -> float | str:
    if aspect == "query":
        return "query"
    ratio = RATIO.fullmatch(str(aspect))
    if not ratio:
        raise ValueError("it takes a width and a height such as 3:1, a number such as 1.91, or `query`")
    width, height = float(ratio[1]), float(ratio[2] or 1)
    if not (height and 1 / MAX_ASPECT <= width / height <= MAX_ASPECT):
        raise ValueError(f"it is limited to shapes from 1:{MAX_ASPECT} to {MAX_ASPECT}:1")
    return width / height


Orientation = Literal["landscape", "portrait", "square"]
ImageState = Literal["present", "missing", "deleted"]
Id = Annotated[int, Field(ge=0, le=LARGEST_ID)]
FullPath = Annotated[str, Field(max_length=4096), BeforeValidator(_as_text), AfterValidator(_parse_full_path)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern=r"^[^\x00]*$")]
Label = Annotated[Text, StringConstraints(max_length=MAX_LABEL)]
Caption = Annotated[Text, StringConstraints(max_length=MAX_CAPTION)]
Metadata = Annotated[dict[str, JsonValue], BeforeValidator(_from_json), AfterValidator(_check_metadata)]
Share = Annotated[float, Field(ge=0, le=1)]
Crop = Annotated[tuple[Share, Share, Share, Share], BeforeValidator(_from_commas), AfterValidator(_check_crop)]
BoxShares = Annotated[tuple[Share, Share, Share, Share], WrapValidator(_parse_box)]
Mask = Annotated[
    tuple[Annotated[int, Field(ge=0, lt=CELLS)], ...], BeforeValidator(_from_commas), AfterValidator(_check_mask)
]
Aspect = Annotated[
    float | Literal["query"], BeforeValidator(_parse_aspect), WithJsonSchema({"type": ["string", "number"]})
]
Phrase = Annotated[Text, StringConstraints(max_length=MAX_PHRASE)]
Rating = Annotated[int, Field(ge=-1, le=5)]
Pixels = Annotated[int, Field(ge=0, lt=2**31)]


class Request(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    never_blank: ClassVar[frozenset[str]] = frozenset()  # the fields that may be left out, but not given as ""

    @classmethod
    def refuse_blanks(cls, fields: Mapping[str, Any]) -> None:
        """Raise if a field that chooses images is blank. An empty shell variable would otherwise choose them all."""
        for name, value in fields.items():
            if name in cls.never_blank and isinstance(value, str | list) and value in ("", [""]):
                raise InvalidRequestError(f"`{name}` is blank: give it a value, or leave it out")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: Any) -> Any:
        """Drop the form fields that take several values and were left blank, which arrive as one empty string."""
        if not isinstance(fields, dict):
            return fields
        cls.refuse_blanks(fields)
        return {name: value for name, value in fields.items() if not (type(value) is list and value == [""])}


class Filters(Request):
    """An image must pass all that are given."""

    collection: Label | None = None
    """The image is in this collection."""
    root: Id | FullPath | None = None
    """An indexed folder, by its id or its path."""
    path: FullPath | None = None
    """The image with exactly this file."""
    sha256: Annotated[str, AfterValidator(_parse_sha256)] | None = None
    """The images whose file has this hash."""
    folder: Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")] | None = None
    """A folder at the start of the name, such as `2019/rome`. Its subfolders count."""
    tags: Annotated[list[Label], Field(max_length=64)] = []
    """The image has every one."""
    not_tags: Annotated[list[Label], Field(max_length=64)] = []
    """The image has none of them."""
    keyword: Phrase | None = None
    """Words that are each in the name, title, caption or a tag. Case and accents do not count. Quotes make a phrase."""
    colour: Annotated[str, AfterValidator(_parse_colour)] | None = None
    """`#rrggbb`. It covers at least an eighth of the picture. As a search by itself, the most of it comes first."""
    monochrome: bool | None = None
    """True for black and white or sepia, and false for colour."""
    metadata: Metadata | None = None
    """A JSON object. The image's metadata has each key with that value, or with a list that holds it."""
    orientation: Orientation | None = None
    """The image's shape, as displayed."""
    min_width: Pixels | None = None
    """The least width in pixels. With `aspect`, it is the crop's."""
    min_height: Pixels | None = None
    """The least height in pixels. With `aspect`, it is the crop's."""
    min_rating: Rating | None = None
    """The fewest stars. An image without a rating never passes."""
    taken_from: date | None = None
    """The first day of capture."""
    taken_to: date | None = None
    """The last day of capture."""

    @model_validator(mode="after")
    def _few_conditions(self) -> "Filters":
        if sum(len(value) if isinstance(value, list) else 1 for value in (self.metadata or {}).values()) > 64:
            raise ValueError("a metadata filter is limited to 64 values")
        return self

    def conditions(self) -> dict[str, Any]:
        """Return the filters that are set, by name."""
        values = {name: getattr(self, name) for name in Filters.model_fields}
        return {name: value for name, value in values.items() if value not in (None, "", [], {})}


Filters.never_blank = frozenset(Filters.model_fields)


class SearchOptions(Filters):
    never_blank = frozenset({"path", "sha256"})  # a search form may leave the other filters blank

    k: Annotated[int, Field(ge=1, le=MAX_DEPTH)] = 10
    """How many results. A search ends after 1,000 in all, so its last page may be short."""
    offset: Annotated[int, Field(ge=0, lt=MAX_DEPTH)] = 0
    """The results on earlier pages."""
    mode: ModeName = Field(DEFAULT_MODE, description=MODES_HELP)
    weight: Share = DEFAULT_WEIGHT
    """In `blend`, from layout alone at 0 to structure alone at 1."""
    exact: bool = False
    """Score every image, and skip the shortlist."""
    crop: Crop | None = None
    """Search by part of the first example: `x0,y0,x1,y1`, in shares of the image as displayed."""
    mask: Mask | None = None
    """The cells of a 6×6 grid that count for layout, numbered from 0 in reading order: `0,1,2,3,4,5` is the top row."""
    paint: Annotated[str, AfterValidator(_parse_paint)] | None = None
    """36 characters for that grid: `s` subject, `e` empty, `k` sky, `g` ground, `.` no wish. Alone or with examples."""
    text: Phrase | None = None
    """What the photo shows. Alone it ranks; with examples or `paint` it chooses the photos that they rank."""
    aspect: Aspect | None = None
    """Rank each photo by its best crop of this shape: `3:1`, `1.91`, or `query` for the first example's. Up to 10:1."""
    different_subject: bool = False
    """Leave out photos of the same kind of subject as the examples."""
    mirror: bool = False
    """Also match left-right flips."""
    collapse: bool = False
    """Fold near-duplicates and bursts into one result: the largest copy of their best-ranked frame."""
    max_distance: float | None = None
    """Leave out results that are further away."""

    @model_validator(mode="after")
    def _consistent(self) -> "SearchOptions":
        if self.mask and not MODES[self.mode].takes_mask:
            raise ValueError(f"a mask applies to the layout term, which `{self.mode}` does not have")
        return self


class Compared(Request):
    """The parts of two pictures that an explanation compares."""

    crop: Crop | None = None
    """The part of the query to compare."""
    box: Crop | None = None
    """The part of the match to compare, such as the result's `box`."""


class Listing(Filters):
    limit: Annotated[int, Field(ge=1, le=1000)] = 100
    cursor: Id | None = None
    """`next` from the page before."""
    order: Literal["oldest", "newest"] = "oldest"
    state: ImageState = "present"
    """`missing` lists the images whose file is gone, and `deleted` those that can be restored."""


class Pick(Request):
    """An image to take away, whole or cropped. As text it is `42` or `42:0.1,0,0.9,0.4`."""

    id: Id
    box: BoxShares | None = None
    """`x0,y0,x1,y1`, in shares of the image as displayed."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        image_id, colon, box = value.partition(":")
        return {"id": image_id, "box": box if colon else None}


class Labels(Request):
    """What to put on every image that a job adds."""

    collection: Label | None = None
    tags: Annotated[list[Label], Field(max_length=MAX_TAGS)] = []
    metadata: Metadata | None = None
    """A JSON object."""


class Changes(Request):
    """An edit of an image. What is left out stays as it is."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"add_tags": ["pinned"]}]})

    collection: Label | None = None
    """Null takes the image out of its collection."""
    tags: Annotated[list[Label], Field(max_length=MAX_TAGS)] | None = None
    """Replaces the tags."""
    rating: Rating | None = None
    title: Caption | None = None
    caption: Caption | None = None
    add_tags: Annotated[list[Label], Field(max_length=MAX_TAGS)] = []
    remove_tags: Annotated[list[Label], Field(max_length=MAX_TAGS)] = []
    metadata: Metadata | None = None
    """Merged key by key; a null value removes its key."""


def checked[Checked: BaseModel](kind: type[Checked], fields: dict[str, Any] | str) -> Checked:
    """Build a request from its fields. If they are wrong, the error is one line."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InvalidRequestError(describe(error.errors())) from None


def from_arguments[Checked: BaseModel](kind: type[Checked], arguments: Mapping[str, Any]) -> Checked:
    """Build a request from the function arguments that are named like its fields. An argument of `...` is left out."""
    return checked(
        kind, {name: value for name, value in arguments.items() if name in kind.model_fields and value is not ...}
    )


def describe(problems: Any) -> str:
    """Put Pydantic's list of errors into one line."""

    def line(problem: Any) -> str:
        place = ".".join(str(part) for part in problem["loc"] if part not in ("body", "query"))
        message: str = problem["msg"].removeprefix("Value error, ")
        return f"{place}: {message}" if place else message

    return "; ".join(map(line, problems))
