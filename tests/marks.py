"""Marks that narrow where a test runs."""

import os

import pytest

only_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True, ids=[pytest.HIDDEN_PARAM])
only_postgres = pytest.mark.parametrize("settings", ["postgres"], indirect=True, ids=[pytest.HIDDEN_PARAM])
only_posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX links, names or signals")
