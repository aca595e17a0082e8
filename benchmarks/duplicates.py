"""Finding duplicates, where every picture looks like every other, and at full size."""

from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from benchmarks.measure import median_ms, report, seconds
from sceneseek import Library
from sceneseek.runtime.devices import cores
from tests.lookalikes import frame


def _frames(data, count):
    if not (folder := data.work / f"frames-{count}").exists():
        folder.mkdir()
        backdrop = Image.open(data.paths[0]).convert("RGB").resize((256, 192))
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(lambda n: frame(n, backdrop).save(folder / f"{n}.jpg"), range(count)))
    return folder


def duplicates(data):
    for count in (2000, 20_000):
        with Library(data.fresh_home()) as library:
            library.index(_frames(data, count))
            report(f"Duplicates among {count:,} frames from a fixed camera", seconds(library.find_duplicates), "s")
            report(
                "A collapsed search of them",
                median_ms(lambda id: library.search(id, collapse=True), range(1, 12)),
                "ms",
            )
    for home in (data.real_home(), data.million_home()):
        with Library(home) as library:
            report(f"Duplicates among {len(library):,} images", seconds(library.find_duplicates), "s")
