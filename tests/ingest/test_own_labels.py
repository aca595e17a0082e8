"""What has been changed here stays so, whichever files come and go."""

import shutil
from datetime import datetime

import pytest

from tests.ingest.test_describing import sidecar
from tests.ingest.test_uploads import stored, zipped
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import by_name, counts, names

TAKEOUT = b'{"photoTakenTime": {"timestamp": "1467374400"}, "description": "From Takeout"}'


def captioned(caption, *keywords, rating=3):
    return sidecar(*keywords, rating=rating, more=f'dc:description="{caption}"')


def labels(library):
    [image] = library.images()
    return image.tags, image.rating, image.caption


@pytest.fixture
def edited_here(library, photos):
    """A photo with a sidecar, whose tag `dull` has been removed and whose caption has been cleared."""
    library.index(write(photos, {"x/a.jpg": 1, "x/a.xmp": captioned("Old", "sea", "dull")}))
    library.update(1, remove_tags=["dull"], caption=None, rating=5)
    return ["sea"], 5, None


def test_changes_pass_to_the_copy_that_outlives_the_photo(library, photos, edited_here):
    shutil.copytree(photos / "x", photos / "y")
    library.index(photos)
    shutil.rmtree(photos / "x")
    library.index(photos)
    assert labels(library) == edited_here
    library.index(write(photos, {"y/a.xmp": captioned("Old", "sea", "dull", "new")}))
    assert labels(library) == (["new", "sea"], 5, None)


@only_sqlite
def test_any_one_label_passes_to_the_copy_that_outlives_the_photo(library, photos):
    given = {"title": "Dusk", "caption": "Mine", "rating": 0, "collection": "best", "tags": ["a"], "metadata": {"b": 1}}
    library.index(write(photos, {f"x/{label}.jpg": n for n, label in enumerate(given)}))
    for label, value in given.items():
        library.update(by_name(library)[f"x/{label}.jpg"].id, **{label: value})
    shutil.copytree(photos / "x", photos / "y")
    library.index(photos)
    shutil.rmtree(photos / "x")
    library.index(photos)
    assert {label: getattr(by_name(library)[f"y/{label}.jpg"], label) for label in given} == given


@pytest.mark.parametrize("has_copy", [False, True])
def test_an_edit_of_an_upload_leaves_a_missing_photo_with_its_bytes_alone(library, photos, has_copy):
    library.index(write(photos, {"a.jpg": 1, "b.jpg": 1 if has_copy else 2}), files={"sent.jpg": jpeg(1)})
    before = library.update(by_name(library)["a.jpg"].id, tags=["kept"], rating=5)
    (photos / "a.jpg").unlink()
    library.index(photos)
    library.update(by_name(library)["sent.jpg"].id, tags=["other"], rating=1)
    library.index(write(photos, {"a.jpg": 1}))
    assert (library.image(before.id).tags, library.image(before.id).rating) == (["kept"], 5)


def test_changes_outlast_a_sidecar_that_is_renamed_a_scan_later(library, photos, edited_here):
    for ending in ("jpg", "xmp"):
        (photos / f"x/a.{ending}").rename(photos / f"x/b.{ending}")
        library.index(photos)
    assert labels(library) == edited_here


@only_sqlite
def test_values_that_were_given_back_outlast_their_sidecar(library, photos):
    library.index(write(photos, {"a.jpg": jpeg(1, xmp=captioned("Embedded", rating=2))}))
    library.update(1, rating=4, caption="Typed")
    library.index(write(photos, {"a.jpg.xmp": captioned("Typed", rating=4)}))
    (photos / "a.jpg").rename(photos / "b.jpg")
    library.index(photos)
    assert labels(library) == ([], 4, "Typed")


@only_sqlite
def test_changes_that_were_given_back_yield_to_a_later_edit_of_the_sidecar(library, photos, edited_here):
    library.index(write(photos, {"x/a.xmp": sidecar("sea", rating=5)}))
    library.index(write(photos, {"x/a.xmp": captioned("New", "sea", "dull", rating=1)}))
    assert labels(library) == (["dull", "sea"], 1, "New")


def test_a_sidecar_that_is_uploaded_after_its_photo_is_applied(library):
    library.index(files={"a.jpg": jpeg(1, xmp=sidecar("embedded")), "a.jpg.json": TAKEOUT})
    library.update(1, add_tags=["own"])
    assert counts(library.index(files={"a.xmp": sidecar("sea", rating=4)})) == (1, 0, 0)
    assert labels(library) == (["embedded", "own", "sea"], 4, "From Takeout")
    library.index(files={"a.xmp": captioned("Lake", "lake")})
    library.index(files={"a.jpg.json": TAKEOUT})
    assert labels(library) == (["embedded", "lake", "own"], 3, "Lake")
    assert library.image(1).taken == datetime(2016, 7, 1, 12)
    assert len(stored(library)) == 1


def test_a_sidecar_that_cannot_be_applied_is_reported_with_its_reason(library):
    library.index(files={"a.jpg": jpeg(1), "b.jpg": jpeg(3)}, collection="ana")
    library.index(files={"a.jpg": jpeg(2)}, collection="ben")
    job = library.index(files={"a.xmp": sidecar("sea"), "b.xmp": b"<cut", "c.zip": zipped({"c.xmp": sidecar()})})
    reasons = {skip.name: skip.reason for skip in library.skipped(job.id)}
    assert "2 uploaded photos have its name" in reasons["a.xmp"]
    assert "no uploaded photo has its name" in reasons["c.xmp"]
    assert (counts(job), names(library.failures(job.id))) == ((0, 2, 1), ["b.xmp"])
    assert not library.facets().tags
    library.index(files={"a.xmp": sidecar("sea")}, collection="ben")
    assert by_name(library, tags=["sea"])["a.jpg"].collection == "ben"


@only_sqlite
@pytest.mark.parametrize("comment", ["", "changed"])
def test_a_second_slow_move_does_not_bring_back_the_labels_from_before_the_first(library, photos, comment):
    library.index(write(photos, {"x/a.jpg": 1}))
    for old, new, stars in (("x", "y", 2), ("y", "z", 5)):
        library.update(by_name(library)[f"{old}/a.jpg"].id, tags=[old], rating=stars)
        library.index(write(photos, {f"{old}/a.jpg": jpeg(1, comment=comment and old)}))
        shutil.copytree(photos / old, photos / new)
        library.index(photos)
        shutil.rmtree(photos / old)
        library.index(photos)
    assert labels(library) == (["y"], 5, None)
