"""The photos and libraries that the benchmarks use, made once and kept in the work folder."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from sceneseek.imaging.appearance import DETAIL
from sceneseek.imaging.fingerprint import LENGTH
from sceneseek.imaging.folders import image_files
from sceneseek.imaging.metadata.xmp import Packet
from sceneseek.runtime.devices import cores

MILLION = 1_000_000
UNCOPIED = 1000  # the first images, which serve as queries


@dataclass
class Data:
    photos: Path
    work: Path

    @cached_property
    def paths(self):
        return image_files(self.photos)

    def subset(self, count):
        """A folder of the last `count` photos."""
        folder = self.work / f"photos-{count}"
        if not folder.exists():
            for n, path in enumerate(self.paths[-count:]):
                (folder / str(n // 1000)).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, folder / str(n // 1000) / f"{n}.jpg")
        return folder

    def large_photos(self, count=600):
        """12-megapixel JPEGs of about 3.5 MB, like a phone's: enlarged photos, with grain, EXIF and keywords."""
        folder = self.work / f"large-{count}"
        if not folder.exists():
            folder.mkdir(parents=True)
            grain = Image.fromarray(
                np.random.default_rng(0).normal(128, 30, (3000, 4000)).clip(0, 255).astype(np.uint8)
            ).convert("RGB")

            exif, xmp = Image.Exif(), Packet()
            exif.update({Tag.Make: "Make", Tag.Model: "Model", Tag.Artist: "Artist"})
            exif.get_ifd(IFD.Exif).update({Tag.DateTimeOriginal: "2020:01:02 03:04:05", Tag.LensModel: "50mm"})
            xmp.add_items("dc:subject", ["sea", "dusk", "Italy", "Rome", "family"])

            def make(n):
                with Image.open(self.paths[n]) as photo:
                    Image.blend(photo.convert("RGB").resize(grain.size), grain, 0.17).save(
                        folder / f"{n}.jpg", quality=92, exif=exif, xmp=bytes(xmp)
                    )

            with ThreadPoolExecutor(cores()) as pool:
                list(pool.map(make, range(count)))
        return folder

    def fresh_home(self):
        shutil.rmtree(self.work / "scratch", ignore_errors=True)
        return self.work / "scratch"

    def real_home(self):
        from sceneseek import Library

        if not (home := self.work / "real").exists():
            with Library(home) as library:
                library.index(self.photos)
        return home

    def tenth_home(self):
        from sceneseek import Library

        if not (home := self.work / "tenth").exists():
            with Library(home) as library:
                library.index(self.subset(len(self.paths) // 10))
        return home

    def million_home(self):
        """The real library, filled up with one photo's perturbed y beside another's perturbed β."""
        from sceneseek import Library

        if not (home := self.work / "million").exists():
            shutil.copytree(self.real_home(), home, ignore=shutil.ignore_patterns("thumbnails"))
            with Library(home) as library:
                _fill(library)
        return home


def _fill(library):
    from sceneseek.catalog import codes, labels
    from sceneseek.runtime.workers import Workers
    from sceneseek.signals.codes import Codes
    from sceneseek.signals.content import Content

    database, model, real = library._database, library._model.get(), len(library)
    texture = model.encoder.model.structure.texture

    with database.read() as connection:
        appearances = dict(connection.exec_driver_sql("SELECT content_id, look FROM fingerprints").all())

    def add(start):
        random, count = torch.Generator().manual_seed(start), min(500, MILLION - start)
        sources = torch.randint(UNCOPIED + 1, real - UNCOPIED, [count], generator=random).tolist()
        with database.read() as connection:
            layout, structure = codes.read(connection, model, sources)[1].by_signal.values()
        evidence, y = ((each.roll(1, 0) + 0.5 * each.roll(2, 0)) / 1.25**0.5 for each in (layout.evidence, layout.y))
        maps = layout.levels.roll(1, 0).lerp(layout.levels.roll(2, 0), 0.2).round()
        layout = replace(layout, evidence=evidence.round().clamp(-127, 127), y=y, levels=maps)
        levels = (structure.levels * (0.6 + 0.4 * torch.rand(structure.levels.shape, generator=random))).ceil()
        structure = replace(structure, levels=levels, summary=texture.summarise(levels, structure.slots))
        rows = model.encoder.store(Codes({"layout": layout, "structure": structure}))
        marks = [row.tobytes() for row in (25 * torch.randn(count, LENGTH, generator=random)).char().numpy()]
        shades = [_varied(appearances[source], random) for source in sources]
        new = [
            Content(f"{start + n:064x}", (128, 128), False, None, b"", marks[n], shades[n], row)
            for n, row in enumerate(rows)
        ]
        with database.write() as write:
            codes.add(write, model, new)
            ids = codes.encoded(write.connection, model, [content.sha256 for content in new]).values()
            labels.insert_images(
                write,
                [
                    {"content_id": id, "name": f"{id % 25 + 2000}/roll {id // 500}/IMG_{id}.jpg", "size": 0, "mtime": 0}
                    for id in ids
                ],
            )

    with Workers(cores(), "filling") as pool:
        list(pool.map(add, range(real, MILLION, 500)))
    assert len(library) == MILLION


def _varied(appearance, random):
    detail = torch.tensor(list(appearance[DETAIL]))
    detail = detail * (0.7 + 0.6 * torch.rand(len(detail), generator=random))
    return appearance[: DETAIL.start] + detail.clamp(max=255).byte().numpy().tobytes() + appearance[DETAIL.stop :]
