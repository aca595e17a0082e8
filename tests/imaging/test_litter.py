"""What other programs have thrown away, or keep for themselves, is not indexed."""

import pytest

from sceneseek.imaging.folders import exclusion, image_files, is_excluded
from tests.pictures import write

LITTER = [
    ".dtrash/files/gone-5b1e.jpg",  # digiKam
    "2021/.stversions/a~20240309-101112.jpg",  # Syncthing
    "2021/.syncthing.a.jpg.tmp",
    "2021/~syncthing~a.jpg.tmp",
    ".sync/Archive/a.jpg",  # Resilio
    ".dropbox.cache/old_files/a.jpg",
    "ana/files_trashbin/files/a.jpg.d1700000000",  # Nextcloud
    "ana/files_versions/a.jpg.v1700000000",
    ".Trash-1000/files/a.jpg",
    ".Trashes/501/a.jpg",
    ".local/share/Trash/files/a.jpg",
    "home/ana/.local/share/Trash/files/a.jpg",
    "DCIM/.trashed-1700000000-a.jpg",  # Android
    "DCIM/.globalTrash/a.jpg",
    ".recycle/ana/a.jpg",  # Samba
    ".Recycle.Bin/a.jpg",
    "$Recycle.Bin/S-1-5-21/$R1.jpg",
    "Takeout/Google Photos/Trash/a.jpg",
    "2009/.picasaoriginals/a.jpg",
    "2021/CaptureOne/Cache/Thumbnails/a.NEF.[1f2e].cot",
    ".snapshots/12/snapshot/a.jpg",
    "@Recently-Snapshot/GMT+01/a.jpg",
]
PHOTOS = [
    "2021/kept.jpg",
    "Trash/beach.jpg",
    "projects/trash art/a.jpg",
    "recycled glass.jpg",
    "sync/a.jpg",
    "snapshots/a.jpg",
    "versions/a.jpg",
    ".private/a.jpg",
    ".private/trash pickup.jpg",
    "Takeout/Google Photos/Binz 2019/a.jpg",
]


@pytest.mark.parametrize("path", LITTER + PHOTOS)
def test_litter_is_known_by_its_path_as_in_an_archive(path):
    assert is_excluded(exclusion(), path) == (path in LITTER)


def test_a_walk_passes_over_litter_and_nothing_else(photos):
    write(photos, dict.fromkeys(LITTER + PHOTOS, b""))
    assert image_files(photos) == sorted(photos / path for path in PHOTOS)


def test_a_trash_folder_that_is_named_itself_is_walked(photos):
    write(photos, dict.fromkeys(LITTER, b""))
    assert image_files(photos / ".dtrash") == [photos / ".dtrash/files/gone-5b1e.jpg"]
