"""What an export holds: images, each of them whole or with a box to crop."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sceneseek.imaging.canvas import Box
from sceneseek.schemas.ids import AnyId, as_id
from sceneseek.schemas.records import Image
from sceneseek.schemas.requests import Pick, checked

AnyBox = Sequence[float] | str
AnyPick = AnyId | tuple[AnyId, AnyBox | None]


class Picked(NamedTuple):
    image: Image
    box: Box | None


def resolve(chosen: Iterable[AnyPick], read_image: Callable[[int], Image]) -> Iterator[Picked]:
    """Check each pick and read its record. A search's result brings its own box, and a repeated pick counts once."""
    seen = set()
    for item in chosen:
        image, box = _image_and_box(item)
        pick = checked(Pick, {"id": as_id(image), "box": box})
        if pick not in seen:
            seen.add(pick)
            record = image if isinstance(image, Image) else read_image(pick.id)
            yield Picked(record, Box(*pick.box) if pick.box else None)


def _image_and_box(pick: Any) -> tuple[AnyId, AnyBox | None]:
    """Split a pick into its image and its box. A pair may be a list, as it is after a trip through JSON."""
    match pick:
        case [image, box]:
            return image, box
        case _:
            return pick, getattr(pick, "box", None)
