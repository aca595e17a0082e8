"""The library of schema 0005, which commit 882a164 made. `making` says how to run this."""

import io
import json
import sys
import zipfile
from pathlib import Path

from PIL import Image, ImageDraw

from tests.imaging.files import exif
from tests.ingest.test_describing import sidecar
from tests.ingest.test_uploads import zipped
from tests.pictures import jpeg, saved, scene
from tests.released.making import make, plain, write_photos
from tests.running import by_name, names

SIZE = (160, 120)
SEARCHES = [
    {"mode": "blend"},
    {"mode": "layout"},
    {"mode": "structure"},
    {"collapse": True},
    {"weight": 0.2, "tags": ["disk"], "not_tags": ["Rome"]},
    {"metadata": {"year": 2019}},
]
FILTERS = [
    {"min_rating": 4},
    {"keyword": "forum"},
    {"taken_from": "2015-01-01", "taken_to": "2015-12-31"},
    {"metadata": {"camera": "Test Camera"}},
    {"folder": "é"},
    {"collection": "post"},
    {"orientation": "portrait"},
]
PAINTS = {"left": "......" * 2 + "ss...." * 2 + "......" * 2, "right": "......" * 2 + "....ss" * 2 + "......" * 2}


def answers(library):
    """All that a library says of itself without encoding anything."""
    with zipfile.ZipFile(io.BytesIO(b"".join(library.export_xmp(library.images(collection="post"))))) as exported:
        # Later versions put the sidecars of uploads in a folder of their own.
        sidecars = {name.removeprefix("sceneseek-uploads/"): exported.read(name) for name in exported.namelist()}
    return {
        "model": library.health().model,
        "images": {state: plain(library.page(state=state).items) for state in ("present", "deleted", "missing")},
        "roots": plain(library.roots()),
        "jobs": [(job.id, job.kind, job.state, job.total, job.indexed) for job in _asked_for(library)],
        "failures": plain(library.failures(1)),
        "labels": library.facets().model_dump(),
        "duplicates": [names(group) for group in library.duplicates().groups],
        "sidecars": {name: b"history_end" in data for name, data in sidecars.items()},
        "searches": [plain(library.search(1, **options)) for options in SEARCHES],
        "filtered": [names(library.images(**filters)) for filters in FILTERS],
        "painted": {side: library.search(paint=paint)[0].name for side, paint in PAINTS.items()},
        "y": library.encode(1).y,
        "beta": library.encode(1).beta.indices[::50],
    }


def _asked_for(library):
    return [job for job in library.jobs() if job.kind != "upkeep"]


def ball(x):
    """One plain subject, halfway up a pale frame."""
    picture = Image.new("RGB", (320, 240), "#dde3ea")
    ImageDraw.Draw(picture).circle((320 * x, 120), 42, "#c0281e", "black", 3)
    return saved(picture)


def with_labels_inside(seed):
    tags = exif(taken="2015:07:04 18:03:22")
    tags.update({0x010F: "Test", 0x0110: "Camera", 0x013B: "Ana"})
    return jpeg(seed, SIZE, exif=tags, xmp=sidecar("inside", "Plzeň", rating=4))


def fill(library, photos):
    takeout = {"description": "By the canal", "photoTakenTime": {"timestamp": "1467374400"}}
    on_disk = {
        "a.jpg": jpeg(1, SIZE),
        "a.xmp": sidecar("Italy|Rome", "dusk", "dull", rating=2),
        "embedded.jpg": with_labels_inside(2),
        "takeout.jpg": jpeg(3, SIZE),
        "takeout.jpg.json": json.dumps(takeout).encode(),
        "é/b.jpg": jpeg(4, (120, 160)),
        "é/smaller.jpg": saved(scene(4, (120, 160)), quality=60),
        "left.jpg": ball(1 / 6),
        "right.jpg": ball(5 / 6),
        "gone.jpg": jpeg(5, SIZE),
        "removed.jpg": jpeg(6, SIZE),
        "purged.jpg": jpeg(7, SIZE),
        "broken.jpg": b"not a picture",
    }
    write_photos(photos, on_disk)
    library.index(photos, collection="disk", tags=["disk"])
    uploads = {
        "upload.jpg": jpeg(8, SIZE),
        "upload.xmp": sidecar("posted", rating=5),
        "trip.zip": zipped({"trip/c.jpg": with_labels_inside(9), "trip/unwanted.jpg": jpeg(10, SIZE)}),
    }
    library.index(files=uploads, collection="post", metadata={"by": "Zoë", "year": 2019})

    ids = {name: image.id for name, image in by_name(library).items()}
    library.update(ids["a.jpg"], add_tags=["pinned"], remove_tags=["dull"], rating=5, caption="The forum at dusk")
    library.update(ids["embedded.jpg"], rating=None, metadata={"creator": "Bea"})
    library.update(ids["é/b.jpg"], rating=-1, collection=None)
    library.update(ids["removed.jpg"], add_tags=["regretted"])
    library.delete(ids["purged.jpg"])
    library.purge()
    library.delete(ids["removed.jpg"])
    library.delete(ids["trip/unwanted.jpg"])
    (photos / "gone.jpg").unlink()
    library.index(photos)
    library.find_duplicates()
    library.submit(files={"queued.jpg": jpeg(11, SIZE), "queued.xmp": sidecar("waiting")}, tags=["late"])
    return answers(library)


if __name__ == "__main__":
    make(Path(sys.argv[1], "default"), "default", fill)
