"""The libraries of schema 0001, which commit 6852094 made. `making` says how to run this."""

import functools
import sys
from pathlib import Path
from unittest import mock

from tests.pictures import jpeg
from tests.released.making import make, plain, write_photos

SEARCHES = [
    {"mode": "blend"},
    {"mode": "layout"},
    {"mode": "structure"},
    {"weight": 0.2, "tags": ["kept"]},
    {"metadata": {"year": 2019}},
]


def answers(library):
    """All that a library says of itself without encoding anything."""
    return {
        "model": library.health().model,
        "images": {state: plain(library.page(state=state).items) for state in ("present", "deleted", "missing")},
        "roots": plain(library.roots()),
        "jobs": [(job.id, job.kind, job.state, job.total, job.indexed) for job in library.jobs()],
        "labels": library.facets().model_dump(),
        "searches": [plain(library.search(1, **options)) for options in SEARCHES],
        "y": library.encode(1).y,
        "beta": library.encode(1).beta.indices[::50],
    }


def fill(model, library, photos):
    write_photos(
        photos, {"a.jpg": jpeg(1, (160, 120)), "é/b.jpg": jpeg(2, (120, 160)), "gone.jpg": jpeg(3, (160, 120))}
    )
    write_photos(photos, {"é/twin.jpg": jpeg(2, (120, 160)), "removed.jpg": jpeg(4, (160, 120))})
    library.index(photos, collection="disk", tags=["kept"])
    library.index(files={"upload.jpg": jpeg(5, (160, 120))}, metadata={"by": "Zoë", "year": 2019})
    library.delete(next(image.id for image in library.images() if image.name == "removed.jpg"))
    (photos / "gone.jpg").unlink()
    library.index(photos)
    if model == "paper":  # a conversion that stops just before its switch
        with mock.patch("sceneseek.catalog.contents.switch_model", side_effect=OSError("interrupted")):
            library.reindex("default")
    library.submit(files={"queued.jpg": jpeg(6, (160, 120))}, tags=["late"])
    return answers(library)


if __name__ == "__main__":
    for model in ("default", "paper"):
        make(Path(sys.argv[1], model), model, functools.partial(fill, model))
