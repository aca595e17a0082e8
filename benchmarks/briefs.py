"""Searching by paint, keywords, colours and words, at full size. Every query is new, so that no cache answers it."""

import contextlib
import itertools
import random

import numpy as np

from benchmarks.measure import median_ms, report
from benchmarks.searching import IDS
from sceneseek import Library
from sceneseek.catalog import words
from sceneseek.imaging.vectors import unit_vectors
from sceneseek.runtime.workers import Workers
from sceneseek.signals.words import DEFAULT, load
from tests.running import eventually, server_process

THINGS = "bridge kitchen forest beach tower street garden library harbour desert".split()  # noqa: SIM905


def _paint(seed):
    """A subject in one block of cells, and for every other seed an empty half."""
    chance, cells = random.Random(seed), np.full((6, 6), ".")
    if seed % 16 == 1:
        cells[chance.choice([np.s_[:3], np.s_[3:], np.s_[:, :3], np.s_[:, 3:]])] = "e"
    top, left = chance.randrange(4), chance.randrange(5)
    cells[top : top + chance.randint(2, 3), left : left + 2] = "s"
    return "".join(cells.ravel())


QUERIES = {
    "paint": lambda id: {"paint": _paint(id)},
    "paint and an example": lambda id: {"image_id": id, "paint": _paint(id)},
    "a rare keyword": lambda id: {"image_id": id, "keyword": f"{id + 1000}.j"},
    "a common keyword": lambda id: {"image_id": id, "keyword": f"{id % 100}"},
    "colour alone": lambda id: {"colour": f"#{random.Random(id).randbytes(3).hex()}"},
    "colour": lambda id: {"image_id": id, "colour": f"#{random.Random(id).randbytes(3).hex()}"},
}


def briefs(data):
    for home in (data.real_home(), data.million_home()):
        with server_process({"home": home, "watch_seconds": 0}) as (_, client):
            size = f"{client.ok('GET', '/ready')['images']:,} images"
            by_id = [median_ms(lambda id: client.search(image_id=id), IDS[:60]) for _ in range(2)][-1]
            for name, query in QUERIES.items():
                taken = median_ms(lambda id, query=query: client.search(**query(id)), IDS[:60])
                report(f"{size}: {name}", taken, "ms", by_id, "by id")
            listing = median_ms(lambda id: client.get("/images", params={"keyword": f"{id}."}), IDS[:30])
            report(f"{size}: listing by keyword", listing, "ms")


def briefs_recall(data):
    """An exact search by example takes half a minute at a million, so that size gets few queries."""
    for home, count in ((data.real_home(), 10), (data.million_home(), 2)):
        with Library(home) as library:
            for name in ("paint", "paint and an example", "colour"):
                found = [set(), set()]
                for id, exact in itertools.product(IDS[:count], (False, True)):
                    query = QUERIES[name](id)
                    matches = library.search(query.pop("image_id", ()), exact=exact, **query)
                    found[exact] |= {(id, match.id) for match in matches}
                report(f"Recall@10 of {name}, {len(library):,} images", len(found[0] & found[1]) / len(found[1]))


def phrases(data):
    """The model sees 500 real photos, and the large libraries get mixtures of those vectors."""
    model, texts = load(DEFAULT, "cpu"), [f"{kind} {thing}" for kind in ("old", "sunny", "empty") for thing in THINGS]
    with Library(data.fresh_home()) as library:
        library.index(data.subset(500))
        report("Words: seeing photos", library.enable_words().rate, "/s")
        with library._database.read() as connection:
            choice = words.chosen(connection)
            real = unit_vectors(words.read(connection, choice, range(1, 501)).values(), choice.length)
    for home in (data.real_home(), data.million_home()):
        with _with_words(home, real, model.sample), server_process({"home": home, "watch_seconds": 0}) as (_, client):
            size = f"{eventually(lambda: client.ok('GET', '/ready'))['images']:,} images"
            taken = median_ms(lambda text: client.search(text=text), texts)
            with Workers(1, "text") as thread:
                alone = thread.run(median_ms, model._of_text, texts)
            report(f"{size}: text", taken, "ms", alone, "its encoder")
            report(
                f"{size}: text and an example",
                median_ms(lambda t: client.search(text=f"a {t}", image_id=1), texts),
                "ms",
            )
            other = median_ms(lambda id: client.search(image_id=id, different_subject=True), IDS[:30])
            report(f"{size}: different_subject", other, "ms")


@contextlib.contextmanager
def _with_words(home, real, sample):
    with Library(home) as library:
        with library._database.write() as write:
            words.choose(write, DEFAULT, sample)
            choice, contents = words.chosen(write.connection), write.connection.scalars(words.LACKING).all()
        for some in itertools.batched(contents, 5000):
            chance = np.random.default_rng(some[0])
            mixed = sum(share * real[chance.integers(len(real), size=len(some))] for share in (1, 0.5, 0.3))
            vectors = (mixed * (127 / np.abs(mixed).max(1, keepdims=True))).round().astype(np.int8)
            with library._database.write() as write:
                words.add(write, choice, dict(zip(some, map(bytes, vectors), strict=True)))
        len(library)
    try:
        yield
    finally:
        with Library(home) as library:
            library.disable_words()
