"""Puts the fixtures that `making` wrote where today's version opens them."""

import contextlib
import json
import shutil
import sqlite3
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.released.making import set_times


@dataclass
class Released:
    folder: Path
    expected: dict
    weights: dict  # the bytes of each model, by its identity

    @classmethod
    def unpack(cls, fixture, folder, weights):
        shutil.unpack_archive(fixture, folder)
        set_times(folder / "photos")
        return cls(folder, json.loads((folder / "expected.json").read_text("utf-8")), weights)

    def install(self, settings):
        """Put its library where `settings` point. Returns what it answered there."""
        kind = "postgres" if "database_url" in settings else "sqlite"
        shutil.copytree(self.folder / kind, settings["home"])
        if kind == "sqlite":
            self._put_weights_back(settings["home"] / "library.db")
        else:
            import psycopg

            with psycopg.connect(settings["database_url"]) as database:
                database.execute((self.folder / "postgres.sql").read_text("utf-8"))
                for identity, data in self.weights.items():
                    database.execute("UPDATE public.models SET weights = %b WHERE identity = %s", [data, identity])
        return self.expected[kind]

    def backup(self):
        self._put_weights_back(self.folder / "backup/library.db")
        with zipfile.ZipFile(self.folder / "backup.zip", "w") as archive:
            for member in self.expected["backup"]["members"]:
                archive.write(self.folder / "backup" / member, member)
            archive.comment = self.expected["backup"]["comment"].encode()
        return self.folder / "backup.zip"

    def _put_weights_back(self, file):
        with contextlib.closing(sqlite3.connect(file)) as database, database:
            for identity, data in self.weights.items():
                database.execute("UPDATE models SET weights = ? WHERE identity = ?", [data, identity])


def assert_same(found, expected, changed=frozenset()):
    """Later versions may add fields, and numbers may differ by rounding. The fields in `changed` are not compared."""
    if isinstance(expected, dict):
        for name in expected.keys() - changed:
            assert_same(found[name], expected[name], changed)
    elif isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, changed)
    else:
        assert found == (pytest.approx(expected, rel=1e-4, abs=1e-3) if isinstance(expected, float) else expected)
