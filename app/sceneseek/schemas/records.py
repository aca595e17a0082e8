"""What a library hands back."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, computed_field

from sceneseek.schemas.modes import ModeName
from sceneseek.schemas.requests import ImageState

JobState = Literal["queued", "running", "done", "failed", "cancelled"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Image(Record):
    """A photo in the library."""

    id: int = Field(examples=[42])
    """Never reused."""
    name: str = Field(examples=["2019/rome/forum.jpg"])
    """The path below the indexed folder, the path inside the archive, or the uploaded file's name."""
    width: int = Field(examples=[4000])
    height: int = Field(examples=[3000])
    bytes: int = Field(examples=[3_417_882])
    sha256: str
    root: str | None = Field(examples=["/photos"])
    """The indexed folder; null for an upload."""
    path: str | None = Field(examples=["/photos/2019/rome/forum.jpg"])
    state: ImageState
    offline: bool
    """Its folder cannot be reached. It is still searched."""
    blank: bool
    """One flat tone. Blank frames rank after all others."""
    taken: datetime | None
    """By the clock of its place, from a sidecar, EXIF, XMP or IPTC."""
    rating: int | None = Field(examples=[4])
    """From 0 to 5 stars, or −1 if it is rejected."""
    title: str | None = Field(examples=["Forum Romanum"])
    caption: str | None = Field(examples=["The forum at dusk"])
    collection: str | None
    tags: list[str]
    metadata: dict[str, JsonValue]


class Match(Image):
    """An image that a search found, and how close it is."""

    distance: float = Field(examples=[0.41])
    """In the mode's own units. It ascends, and does not depend on what else is in the library."""
    pcd: float | None = Field(examples=[388.2])
    """How much it differs in where things are: the exact PCD above the query's own. Null without an example."""
    structure: float | None = Field(examples=[1.02])
    """How much it differs in what things are made of, from 0 to 2: the squared distance between β pyramids."""
    closeness: float | None = Field(examples=[0.59])
    """1 for the same picture, and 0 for a typical unrelated one. One unrelated photo in 1,000 reaches 0.25.

    With `paint` and no example, it says how well the photo does what was painted. Null for `text` or `colour`.
    """
    box: tuple[float, float, float, float] | None = Field(examples=[[0.0, 0.25, 1.0, 0.69]])
    """With `aspect`, the crop that was ranked: x0, y0, x1 and y1, in shares of the image as displayed, unflipped."""
    mirrored: bool
    """It matches when flipped left to right."""
    duplicates: list[int]
    """With `collapse`, the near-duplicates that it stands for."""


class SearchMode(Record):
    name: ModeName
    label: str = Field(examples=["Layout"])
    """A word for a control."""
    ranks_by: str = Field(examples=["where things are (the exact PCD)"])
    default: bool
    takes_weight: bool
    takes_mask: bool


class ImagePage(Record):
    items: list[Image]
    next: int | None
    """The cursor of the next page; null at the end."""


class DuplicatePage(Record):
    groups: list[list[Image]]
    next: int | None


class Beta(Record):
    """β_spm with unit length: 21 bins (the frame, 4 quadrants, 16 cells) of 4,096 patterns."""

    size: int = Field(examples=[86016])
    indices: list[int] = Field(examples=[[3, 17, 4099]])
    values: list[float] = Field(examples=[[0.012, 0.007, 0.012]])


class Encoding(Record):
    y: list[float] = Field(examples=[[0.31, 0.0, -0.12]])
    beta: Beta
    model: str = Field(examples=["default-0123456789ab"])


class Bar(Record):
    """The dominant orientation of edges around a point, in shares of the image as displayed."""

    x: float
    y: float
    angle: float
    """Degrees anticlockwise from horizontal."""
    strength: float


class Maps(Record):
    """Each is 16 rows of 16 over the `area`, from 0 to 1, and means the same in every picture."""

    subject: list[list[float]]
    """All near 0 in a picture that has none."""
    sky: list[list[float]]
    ground: list[list[float]]
    """Floors and water count too."""
    detail: list[list[float]]
    """How busy each part is, whatever the exposure or grade."""


class View(Record):
    area: tuple[float, float, float, float]
    """The part that was encoded, inside any borders and crop."""
    bars: list[Bar]
    maps: Maps | None = None
    """Null if the library's model has none: `sceneseek reindex --model default` converts it."""
    subject: list[list[float]] | None
    """How much each part of `area` belongs to the subject, from 0 to 1, in 8 rows of 8. Only `default` sees one."""
    colours: list[str] = Field(examples=[["#7fa4d1", "#4b5d2a"]])
    """Its prominent colours, the commonest first."""
    structure_map: str
    """A PNG data URL that covers `area`. Like structure has like colour."""


class Explanation(Record):
    cells: list[list[float]] | None
    """Each cell's share of the layout distance, 6 rows of 6 over the match. Null without one, or for `paper`."""
    query: View
    match: View | None


class Job(Record):
    """A piece of long work, as it stood when it was read."""

    id: int = Field(examples=[7])
    kind: Literal["index", "reindex", "duplicates", "upkeep", "words"]
    state: JobState
    total: int = Field(examples=[1200])
    """Files; once the job is done, the sum of the next three."""
    indexed: int = Field(examples=[840])
    skipped: int = Field(examples=[12])
    """Unchanged, deleted on purpose, or not an image and not named like one."""
    failed: int = Field(examples=[1])
    unchanged: int
    """Those of the skipped that are photos which the library has already."""
    missing: int
    """Images whose file turned out to be gone."""
    rate: float | None
    """Files a second."""
    seconds_left: float | None
    error: str | None
    """Why the job as a whole failed."""
    created: datetime
    part_of: int | None
    """The job that it continues, where one upload was sent in several requests."""

    @property
    def finished(self) -> bool:
        return self.state not in ("queued", "running")


class Failure(Record):
    name: str = Field(examples=["2019/rome/half.jpg"])
    reason: str = Field(examples=["the JPEG file is truncated or damaged: image file is truncated"])


SENT_BEFORE = "it is in the library already"  # a reason for a skip


class Skip(Record):
    name: str = Field(examples=["2019/rome/fountain.mov"])
    reason: str = Field(examples=["it is a video"])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def unchanged(self) -> bool:
        """The file is an upload that the library has already. The job counts it in `unchanged`."""
        return self.reason == SENT_BEFORE


class Root(Record):
    id: int
    path: str = Field(examples=["/photos"])
    offline: bool
    paused: bool
    """Its latest scan was cancelled, so it is not watched until it is scanned again."""
    images: int


class Facets(Record):
    """The labels in use, and how many images have each."""

    collections: dict[str, int]
    tags: dict[str, int]


class Tally(Record):
    """What an export would hold."""

    images: int
    offline: int
    """The number of these images whose originals cannot be reached."""
    gone: list[int]
    """The ids that were asked for, and are no longer present."""


class Imported(Record):
    updated: int
    """The number of images that rows were applied to."""
    unmatched: list[str]
    """The rows' names or ids that no image has."""


class Health(Record):
    status: Literal["ok"] = "ok"
    images: int | None = Field(default=None, examples=[1200])
    device: str | None = Field(default=None, examples=["cpu"])
    model: str | None = Field(default=None, examples=["default-0123456789ab"])
    revision: int | None = None
    """It grows whenever an image is added or changed."""
    words: str | None = Field(default=None, examples=["google/siglip-base-patch16-224"])
    """The image-text model, if words are on."""
    unseen: int | None = None
    """The images that it has yet to see."""
    advice: str | None = None
    """Says how to convert the library, if a model that ranks better is installed."""


class Finding(Record):
    subject: str
    detail: str
    remedy: str | None = None
    """None if all is well."""
