"""A RAW file and a JPEG are one image if they are one shot, and not because they have one name."""

import io
import zipfile
from pathlib import Path

import pytest

from sceneseek import Library, NotFoundError
from sceneseek.ingest import pairing
from tests.exiftool import needs_exiftool, set_tags
from tests.imaging.files import dng
from tests.ingest.test_describing import sidecar
from tests.ingest.test_identity import labelled, shot, tagged
from tests.ingest.test_uploads import stored, zipped
from tests.marks import only_sqlite
from tests.pictures import jpeg, scene, write
from tests.running import by_name, counts, names


def raw(seed):
    return dng(scene(seed), scene(seed))


def test_another_photo_with_a_raw_file_s_name_takes_nothing_from_it(library, photos):
    library.index(write(photos, {"IMG_1.dng": raw(1), "IMG_1.xmp": sidecar("sea")}))
    old = library.update(1, add_tags=["kept"])
    assert library.index(write(photos, {"IMG_1.jpg": 2})).missing == 0
    assert tagged(library) == {"IMG_1.dng": (old.id, ["kept", "sea"]), "IMG_1.jpg": (2, [])}


@only_sqlite
def test_a_pair_is_judged_once_and_again_when_a_file_changes(library, photos, monkeypatch):
    library.index(write(photos, {"a.dng": raw(1), "a.jpg": 1}))
    before = labelled(library)
    with monkeypatch.context() as patch:
        patch.setattr(pairing, "judge", None)
        assert counts(library.index(photos)) == (0, 2, 0)
    library.index(write(photos, {"a.jpg": 2}))
    assert tagged(library) == {"a.dng": before["a.jpg"], "a.jpg": (by_name(library)["a.jpg"].id, [])}


@needs_exiftool
@only_sqlite
def test_side_by_side_the_same_exact_time_is_enough(library, photos):
    write(photos, {"a.dng": dng(scene(1)), "a.jpg": shot(2, "2020:01:02 03:04:05")})
    set_tags(photos / "a.dng", "DateTimeOriginal=2020:01:02 03:04:05")
    library.index(photos)
    assert names(library.images()) == ["a.jpg"]
    library.index(files={f"{path.suffix}.zip": zipped({path.name: path.read_bytes()}) for path in photos.iterdir()})
    assert len(library) == 3


@only_sqlite
@pytest.mark.parametrize("rendered", ["PXL_1.RAW-01.COVER.jpg", "PXL_1.RAW-01.MP.COVER.jpg"])
def test_a_pixel_s_pair_is_one_image(library, photos, rendered):
    library.index(write(photos, {rendered: 1, "PXL_1.RAW-02.ORIGINAL.dng": raw(1), "PXL_2.RAW-01.COVER.jpg": 2}))
    assert set(by_name(library)) == {rendered, "PXL_2.RAW-01.COVER.jpg"}


@pytest.mark.parametrize("deleted", [None, "raw/a.dng", "a.jpg"])
def test_files_that_are_moved_together_become_one_image_with_the_labels_of_both(library, photos, deleted):
    library.index(write(photos, {"a.jpg": 1, "raw/a.dng": raw(1)}))
    before = labelled(library)
    if deleted:
        library.delete(before[deleted][0])
    (photos / "raw/a.dng").rename(photos / "a.dng")
    library.index(photos)
    assert [image.tags for image in library.images()] == [["a.jpg", "raw/a.dng"]]
    assert not list(library.images(state="missing"))


@only_sqlite
def test_a_new_pair_in_an_old_raw_file_s_place_takes_nothing_from_it(library, photos):
    library.index(write(photos, {"a.dng": raw(1)}))
    labelled(library)
    assert library.index(write(photos, {"a.dng": raw(2), "a.jpg": 2})).missing == 1
    assert by_name(library)["a.jpg"].tags == []


def test_uploads_that_only_share_a_name_are_two_images_with_their_own_sidecars(library):
    ana = zipped({"IMG_0001.dng": raw(1), "IMG_0001.xmp": sidecar("ana")})
    library.index(files={"ana.zip": ana, "ben.zip": zipped({"IMG_0001.jpg": jpeg(2)})})
    assert {image.name: image.tags for image in library.images()} == {"IMG_0001.dng": ["ana"], "IMG_0001.jpg": []}


def test_an_uploaded_pair_s_raw_file_is_kept_and_backed_up_until_it_is_purged(library, tmp_path):
    files = {f"{n}.zip": zipped({"a.dng": raw(n), "a.jpg": jpeg(n)}) for n in (1, 2)}
    assert counts(library.index(files=files | {"b.jpg": jpeg(3)})) == (3, 2, 0)
    library.purge()
    library.backup(tmp_path / "backup.zip")
    Library.restore_backup(tmp_path / "backup.zip", tmp_path / "restored")
    with Library(tmp_path / "restored") as restored:
        for image in restored.images(keyword="a.jpg"):
            with restored.original(image.id) as own, restored.original(image.id, raw=True) as kept:
                assert (own.read(), kept.read()) in [(jpeg(n), raw(n)) for n in (1, 2)]
    with pytest.raises(NotFoundError, match="no RAW file"):
        library.original(by_name(library)["b.jpg"].id, raw=True)
    assert len(stored(library)) == 5
    library.delete(by_name(library)["a.jpg"].id)
    library.purge()
    assert len(stored(library)) == 3


def test_a_raw_file_that_is_uploaded_after_its_jpeg_is_kept_with_that_image(library):
    library.index(files={"a.jpg": jpeg(1), "a.jpg.xmp": sidecar("sea"), "b.jpg": jpeg(2)})
    late = {"a.dng": raw(1), "a.xmp": sidecar("sea", "dusk"), "b.dng": raw(3)}
    assert counts(library.index(files=late)) == (2, 1, 0)
    library.index(files={"a.dng": raw(1)}, tags=["again"])
    assert tagged(library) == {"a.jpg": (1, ["again", "dusk", "sea"]), "b.jpg": (2, []), "b.dng": (3, [])}
    with library.original(1, raw=True) as kept:
        assert kept.read() == raw(1)
    with zipfile.ZipFile(io.BytesIO(b"".join(library.export_zip([1, 2])))) as archive:
        assert archive.namelist() == ["a.jpg", "a.dng", "b.jpg"]
        assert archive.read("a.dng") == raw(1)


@only_sqlite
def test_a_pair_that_is_uploaded_again_without_its_sidecar_keeps_what_that_said(library):
    pair = {"a.jpg": jpeg(1), "a.dng": raw(1)}
    library.index(files=pair | {"a.xmp": sidecar("sea")})
    library.index(files=pair)
    assert tagged(library) == {"a.jpg": (1, ["sea"])}


@only_sqlite
@pytest.mark.parametrize("how", ["folder", "upload", "late"])
@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_a_sidecar_that_names_another_kind_than_the_raw_file_s_is_that_photo_s(library, photos, how, name):
    declaration = f'xmlns:ps="http://ns.adobe.com/photoshop/1.0/" ps:SidecarForExtension="{name[2:].upper()}"'
    files, xmp = {"a.dng": raw(1), name: jpeg(2)}, {"a.xmp": sidecar("sea", more=declaration)}
    if how == "late":
        library.index(files=files)
        library.index(files=xmp)
    elif how == "upload":
        library.index(files=files | xmp)
    else:
        library.index(write(photos, files | xmp))
    assert {image.name: image.tags for image in library.images()} == {"a.dng": [], name: ["sea"]}
    with zipfile.ZipFile(io.BytesIO(b"".join(library.export_xmp(library.images())))) as archive:
        written = {Path(each).name: archive.read(each) for each in archive.namelist()}
    assert written.keys() == {"a.xmp", "a.dng.xmp"}
    assert written["a.xmp"] == xmp["a.xmp"]


@only_sqlite
def test_an_uploaded_raw_file_is_served_under_its_own_name(library, serve):
    library.index(files={"x/a.jpg": jpeg(1), "x/a.dng": raw(1), "x/b.jpg": jpeg(2)})
    client = serve()
    response = client.get("/images/1/original", params={"raw": True})
    assert response.content == raw(1)
    assert response.headers["content-disposition"].endswith("''a.dng")
    assert client.get("/images/2/original", params={"raw": True}).status_code == 404
