"""Exports records and codes as files that pandas and NumPy read directly. Row n of each is the same image."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from itertools import batched
from pathlib import Path
from typing import IO

import numpy as np

from sceneseek.catalog import codes, images
from sceneseek.catalog.catalog import Catalog
from sceneseek.catalog.database import Connection
from sceneseek.catalog.models import CurrentModel
from sceneseek.errors import InvalidRequestError
from sceneseek.schemas.requests import Filters
from sceneseek.signals.scp import pyramid
from sceneseek.signals.scp.geometry import BINS, PATTERNS

FILES = ("images.jsonl", "ids.npy", "y.npy", "beta.npz")


def export(catalog: Catalog, current: CurrentModel, folder: Path, chosen: Callable[[Connection], Iterable[int]]) -> int:
    """Write `FILES` into a folder, and return the number of rows. `chosen` reads the ids from the same snapshot."""
    for name in FILES:
        if (folder / name).exists():
            raise InvalidRequestError(f"{folder / name} exists: export to a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    with (
        catalog.database.snapshot() as connection,
        (folder / "images.jsonl").open("w", encoding="utf-8", newline="\n") as lines,
        (folder / "y.npy").open("wb") as y,
        tempfile.TemporaryFile(dir=folder) as values,
        tempfile.TemporaryFile(dir=folder) as columns,
    ):
        _, model = current.head(connection)
        ids = sorted({*chosen(connection)} & {*images.in_state(connection, Filters(), "present")})
        np.save(folder / "ids.npy", np.array(ids, np.int64))
        _write_header(y, "<f4", len(ids), len(model.encoder.model.layout.dcm.units))
        lengths = [0]  # a leading 0, and then the number of non-zero values of β in each row
        for some in batched(ids, 128):
            by_id = images.rows(connection, some)
            rows = [by_id[id] for id in some]
            lines.writelines(record.model_dump_json() + "\n" for record in images.records(connection, rows))
            _, stored = codes.read(connection, model, [row.content_id for row in rows])
            structure = stored.of(model.encoder.model.structure)
            y.write(stored.of(model.encoder.model.layout).y.cpu().numpy().tobytes())
            counts, used, beta = (part.cpu().numpy() for part in pyramid.sparse(structure.levels, structure.slots))
            lengths += counts.tolist()
            columns.write(used.data)
            values.write(beta.data)
        _write_sparse(folder / "beta.npz", values, columns, np.cumsum(lengths))
    return len(ids)


def _write_sparse(file: Path, values: IO[bytes], columns: IO[bytes], starts: np.ndarray) -> None:
    """Write β in SciPy's CSR layout. It is streamed, since a million rows would not fit in memory.

    `values` holds the non-zero values as float32, and `columns` their columns as int32. Row n begins at `starts[n]`.
    """
    np.savez(file, format="csr", shape=(len(starts) - 1, BINS * PATTERNS), indptr=starts)
    with zipfile.ZipFile(file, "a") as archive:
        for name, kind, source in (("data", "<f4", values), ("indices", "<i4", columns)):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_header(member, kind, int(starts[-1]))
                source.seek(0)
                shutil.copyfileobj(source, member, 2**20)


def _write_header(file: IO[bytes], kind: str, *shape: int) -> None:
    np.lib.format.write_array_header_1_0(file, {"descr": kind, "fortran_order": False, "shape": shape})
