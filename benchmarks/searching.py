"""Search over HTTP, at full size."""

import contextlib
import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import psutil
import torch

from benchmarks.data import UNCOPIED
from benchmarks.measure import in_turns, median_ms, report, seconds
from sceneseek import Library
from sceneseek.catalog import codes
from sceneseek.runtime.devices import cores
from sceneseek.runtime.workers import Workers
from sceneseek.schemas import modes
from sceneseek.signals.codes import Codes
from sceneseek.signals.query import Query
from tests.running import Client, eventually, free_port, process, server_process

IDS = range(1, UNCOPIED, 8)
MODES = {mode: {"mode": mode} for mode in modes.MODES}
COMPOSED = {
    "a crop": {"crop": (0.1, 0, 0.7, 0.6)}, "mirror": {"mirror": True}, "dislikes": {"unlike": [5, 700]},
    "a mask": {"mask": range(12), "mode": "layout"},
}  # fmt: skip


def each_batch(library, function):
    """`function` of every image's codes, in the index's order."""
    with library._database.read() as connection:
        model, index = library._searcher.current(connection)

    def apply(entries):
        with library._database.read() as connection:
            return function(codes.read(connection, model, entries["content"].tolist())[1])

    with Workers(cores(), "scoring") as pool:
        return index.entries["image"], list(pool.map(apply, np.array_split(index.entries, index.rows // 500 + 1)))


@contextlib.contextmanager
def peer(data, home, kind="Flat"):
    """A flat scan takes as long whatever it holds, so the library's own 384-dimensional texture vectors stand in."""
    if not (file := data.work / f"{home.name}-{kind}.faiss").exists():
        index = faiss.index_factory(384, kind, faiss.METRIC_INNER_PRODUCT)
        with Library(home) as library:
            structure = library._model.get().encoder.model.structure
            index.add(
                torch.cat(
                    each_batch(library, lambda some: structure.texture.directions(some.of(structure).summary))[1]
                ).numpy()
            )
        faiss.write_index(index, str(file))
    with process(["-m", "benchmarks.peer", file, port := free_port()], port), Client(port) as client:
        yield client


def _throughput(client, photos):
    def ask(some):
        with Client(client.base_url.port) as own:
            return [own.search(photo) for photo in some]

    with ThreadPoolExecutor(16) as pool:
        return len(photos) / seconds(lambda: list(pool.map(ask, (photos[n::16] for n in range(16)))))


def searching(data):
    home, photos = data.real_home(), [path.read_bytes() for path in data.paths[-800:]]
    with peer(data, home) as other, server_process({"home": home, "watch_seconds": 0}) as (_, client):
        fresh = iter([photos[:200], photos[400:600], photos[600:]])  # so that none finds its candidates in a cache
        idle, one = in_turns(
            lambda: median_ms(client.search, next(fresh)), lambda: median_ms(other.search, photos[:40])
        )
        report(f"Search by upload, {client.ok('GET', '/health')['images']:,} images", idle, "ms", one)
        report("Searches a second, 16 clients", _throughput(client, photos), "/s", _throughput(other, photos[:160]))
        new = [("files", (f"{n}.jpg", photo + b"%d" % n)) for n, photo in zip(range(6000), itertools.cycle(photos))]
        job = client.ok("POST", "/index", files=new, data={"collection": "temporary"})
        eventually(lambda: client.ok("GET", f"/jobs/{job['id']}")["indexed"])
        report("Search by upload while indexing", median_ms(client.search, photos[200:300]), "ms", idle, "idle")
        assert client.ok("POST", f"/jobs/{job['id']}/cancel")["state"] == "cancelled"
    with Library(home) as library:
        for image in library.images(collection="temporary"):
            library.delete(image.id)
        library.purge()
    recall(home)
    with Library(home) as library:
        _recall_by_exact_search(library, IDS[:12], COMPOSED)


def _recall_by_exact_search(library, ids, kinds):
    for name, options in kinds.items():
        found, exact = (
            {(id, match.id) for id in ids for match in library.search(id, exact=flag, **options)}
            for flag in (False, True)
        )
        report(f"Recall@10 in {name}, {len(library):,} images, {len(ids)} queries", len(found & exact) / len(exact))


def paper(data):
    with Library(data.fresh_home(), model="paper") as library:
        library.index(*data.paths[:32])
        report("The paper model: indexing small photos", 2000 / seconds(library.index, data.subset(2000)), "/s")
        report("The paper model: search by id, Python", median_ms(library.search, IDS), "ms")
        _recall_by_exact_search(library, IDS[:20], MODES)


def start(settings, photo):
    """Seconds to the first answer, and bytes of memory that are not backed by files."""
    started = time.perf_counter()
    with server_process(settings | {"watch_seconds": 0}) as (server, client):
        client.search(photo)
        taken, memory = time.perf_counter() - started, psutil.Process(server.pid).memory_info()
    return taken, memory.rss - getattr(memory, "shared", 0)


def million(data):
    home, empty, photo = data.million_home(), {"home": data.fresh_home()}, data.paths[0].read_bytes()
    start(empty, photo)
    (bare_seconds, bare_bytes), (taken, used) = start(empty, photo), start({"home": home}, photo)
    report("Restart to first answer, 1,000,000 images", taken, "s", bare_seconds, "empty")
    report("Memory while serving", (used - bare_bytes) / 1e6, "bytes an image")
    with peer(data, home) as client:
        flat = median_ms(lambda id: client.search(image_id=id), IDS[:40])
    with server_process({"home": home, "watch_seconds": 0}) as (_, client):
        for name, options in {
            "": {},
            ", layout": {"mode": "layout"},
            ", structure": {"mode": "structure"},
            ", filtered": {"orientation": "square"},
        }.items():
            report(
                f"Search by id, 1,000,000 images{name}",
                median_ms(lambda id, options=options: client.search(image_id=id, **options), IDS),
                "ms",
                flat,
            )
    recall(home)


def graph(data):
    with peer(data, data.million_home(), "HNSW16") as client:
        report(
            "An HNSW peer, search by id, 1,000,000 images", median_ms(lambda id: client.search(image_id=id), IDS), "ms"
        )
    report("Its memory", (data.work / "million-HNSW16.faiss").stat().st_size / 1e6, "bytes an image")


def recall(home):
    """Against the distances of `exact=true`, computed for all the queries in one pass."""
    with Library(home) as library:
        ids, stored = list(IDS), library._model.get()
        model = stored.encoder.model
        with library._database.read() as connection:
            found = [library._searcher._examples(connection, stored).codes(id)[0] for id in ids]
        whole = Query(model, Codes.join(found))
        parts = [Query(model, Codes.join(found[n : n + 32])) for n in range(0, len(ids), 32)]  # for the sparse kernel

        def table(term, some):
            return torch.cat([query.term(term, some) for query in (parts if term == "structure" else [whole])])

        images, terms = each_batch(library, lambda some: torch.stack([table(term, some) for term in model.scales], 2))
        for name, options in MODES.items():
            factors = torch.tensor([*Query(model, found[0], **options).factors.values()], dtype=torch.float32)
            best = images[torch.cat([block @ factors for block in terms], 1).topk(11, largest=False).indices]
            shared = [
                len({match.id for match in library.search(id, **options)} & set(row.tolist()))
                for id, row in zip(ids, best, strict=True)
            ]
            report(f"Recall@10 in {name}, {len(library):,} images, {len(ids)} queries", np.mean(shared) / 10)
