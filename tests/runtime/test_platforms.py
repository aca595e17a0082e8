"""What differs on other people's machines."""

import mimetypes
import sqlite3

import faiss
import numba.core.caching
import pytest
import torch

from sceneseek import DatabaseDownError
from sceneseek.runtime import devices
from sceneseek.runtime.simd.compiling import kernel
from tests.marks import only_posix, only_sqlite
from tests.pictures import jpeg


def test_a_gpu_without_kernels_gives_way_to_the_cpu_and_says_so(monkeypatch, caplog):
    def refuse(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nmore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", refuse)
    assert (devices.has_usable_gpu.__wrapped__(), "CPU is used: CUDA error: no kernel" in caplog.text) == (False, True)


def test_kernels_work_without_a_folder_for_their_cache(monkeypatch):
    def double(x):
        return 2 * x

    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert kernel(double)(2) == 4


@only_sqlite
def test_faiss_starts_no_threads_whichever_thread_calls_it(library, monkeypatch):
    limits, add = [], faiss.IndexIVFPQFastScan.add
    monkeypatch.setattr(
        faiss.IndexIVFPQFastScan, "add", lambda *given: limits.append(faiss.omp_get_max_threads()) or add(*given)
    )
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(4)
    library.index(files={"a.jpg": jpeg(1)})
    assert (len(library), limits, faiss.omp_get_max_threads()) == (1, [1], 4)
    faiss.omp_set_num_threads(before)


@only_sqlite
def test_scripts_have_their_type_whatever_the_registry_says(serve):
    mimetypes.add_type("text/plain", ".js")
    assert serve().get("/assets/js/main.js").headers["content-type"].startswith("text/javascript")


@only_sqlite
def test_an_old_sqlite_is_named(open_library, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(DatabaseDownError, match=r"needs 3\.35"):
        open_library()


@only_posix
@only_sqlite
def test_a_drive_without_a_write_ahead_log_is_named(open_library, tmp_path):
    with pytest.raises(DatabaseDownError, match="network drives"):
        open_library(database_url=f"sqlite:///file:{tmp_path}/a.db?vfs=unix-dotfile&uri=true")
