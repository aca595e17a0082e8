"""The index is only a cache."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from sceneseek import Library
from sceneseek.search.index import Index
from tests.jobs.test_jobs import many
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import by_name, command, names


def fill(settings, seeds):
    with Library(**settings) as library:
        library.index(files={f"{seed}.jpg": jpeg(seed) for seed in seeds})
        return library.search(jpeg(1))


def test_a_restart_loads_the_saved_index(settings, open_library, monkeypatch):
    before = fill(settings, range(5))
    monkeypatch.delattr(Index, "_apply")
    assert open_library().search(jpeg(1)) == before


@only_sqlite
@pytest.mark.parametrize("file", ["shards", "rows.npz"])
@pytest.mark.parametrize(
    "damage",
    [lambda _: None, lambda data: data[:99], lambda data: data[:-600] + b"oops" * 25 + data[-500:]],
    ids=["missing", "cut", "corrupt"],
)
def test_a_damaged_index_is_rebuilt(settings, open_library, file, damage):
    before = fill(settings, range(5))
    [path] = (settings["home"] / "index").glob(f"*/{file}")
    damaged = damage(path.read_bytes())
    path.write_bytes(damaged) if damaged else path.unlink()
    library = open_library()
    assert library.search(jpeg(1)) == before
    assert library._searcher._index.changes == 5


@only_sqlite
@pytest.mark.parametrize("put_back", ["index", "library.db"])
def test_an_index_from_the_past_or_from_another_history_misleads_nobody(settings, open_library, tmp_path, put_back):
    fill(settings, [1, 2])
    shutil.copytree(settings["home"], tmp_path / "then")
    fill(settings, [3, 4])
    if put_back == "index":
        shutil.rmtree(settings["home"] / "index")
    (tmp_path / "then" / put_back).replace(settings["home"] / put_back)
    expected = ["1.jpg", "2.jpg", "3.jpg", "4.jpg", "5.jpg"] if put_back == "index" else ["1.jpg", "2.jpg", "5.jpg"]
    assert sorted(names(fill(settings, [5]))) == expected


def test_searches_stay_correct_while_another_process_indexes_and_threads_delete(settings, library, photos):
    library.index(files={"target.jpg": jpeg(50)} | {f"doomed{n}.jpg": jpeg(60 + n) for n in range(12)})
    doomed = [image.id for name, image in by_name(library).items() if name != "target.jpg"]
    with ThreadPoolExecutor(3) as pool:
        indexing = pool.submit(command, settings, "index", write(photos, many(200)))

        def keep_searching(ids):
            while not indexing.done() or ids:
                gone = library.delete(ids.pop()).id if ids else None
                found = library.search(jpeg(50), k=20)
                assert found[0].name == "target.jpg"
                assert gone not in [match.id for match in found]
                assert len({match.id for match in found}) == len(found)

        list(pool.map(keep_searching, (doomed[:6], doomed[6:])))
    assert (indexing.result().returncode, len(library.search(jpeg(50), k=999))) == (0, 201)
