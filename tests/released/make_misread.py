"""A library of schema 0005 with all that commit 882a164 got wrong. `making` says how to run this."""

import sys
from pathlib import Path

from tests.imaging.containers import dcf_exif, in_space, turned_heic, with_meta_last, with_overlapping_fields
from tests.imaging.files import exif, hdr
from tests.ingest.test_uploads import zipped
from tests.pictures import jpeg, saved, scene
from tests.released.making import make, plain, write_photos
from tests.running import by_name

PORTRAIT, LANDSCAPE = (120, 160), (160, 120)
LONG_NAME = "a/" * 3000 + "deep.jpg"
SHOWN = {  # the seed and size of what each misread file shows
    "samsung.heic": (1, PORTRAIT),
    "copy of samsung.heic": (1, PORTRAIT),
    "hdr.avif": (2, LANDSCAPE),
    "adobe.jpg": (3, LANDSCAPE),
    "deleted.heic": (4, PORTRAIT),
    "away.heic": (5, PORTRAIT),
    "uploaded.heic": (6, PORTRAIT),
    "2019/refused.jpg": (7, LANDSCAPE),
}


def shown(name):
    return scene(*SHOWN[name])


def samsung(name):
    return with_meta_last(turned_heic(shown(name)))


def fill(library, photos):
    on_disk = {name: samsung(name) for name in ("samsung.heic", "copy of samsung.heic", "deleted.heic", "away.heic")}
    on_disk |= {
        "hdr.avif": with_meta_last(hdr(shown("hdr.avif"), "AVIF", 16)),
        "adobe.jpg": saved(in_space(shown("adobe.jpg"), "adobe"), exif=dcf_exif(), subsampling=0),
        "2019/refused.jpg": saved(shown("2019/refused.jpg"), exif=with_overlapping_fields(exif().tobytes())),
        "2019/truncated.jpg": jpeg(8, LANDSCAPE)[:2000],
        "plain.jpg": jpeg(9, LANDSCAPE),
        "iphone.heic": turned_heic(scene(10, PORTRAIT)),
        ".dtrash/files/binned.jpg": jpeg(11, LANDSCAPE),
        ".dtrash/files/refused.jpg": saved(scene(15, LANDSCAPE), exif=with_overlapping_fields(exif().tobytes())),
        ".stversions/plain~20240309-101112.jpg": jpeg(12, LANDSCAPE),
    }
    write_photos(photos, on_disk)
    library.index(photos, collection="disk")
    archive = zipped({".dtrash/files/sent.jpg": jpeg(13, LANDSCAPE), LONG_NAME: jpeg(14, LANDSCAPE)})
    library.index(files={"uploaded.heic": samsung("uploaded.heic"), "a.zip": archive})

    images = by_name(library)
    library.update(images["samsung.heic"].id, tags=["pinned"], rating=4)
    library.update(images[".dtrash/files/binned.jpg"].id, tags=["regretted"])
    library.delete(images["deleted.heic"].id)
    (photos / "away.heic").rename(photos.parent / "away.heic")
    library.index(photos)
    return {state: plain(library.page(state=state).items) for state in ("present", "deleted", "missing")}


if __name__ == "__main__":
    make(Path(sys.argv[1], "misread"), "default", fill)
