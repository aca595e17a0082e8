"""torch's default precision belongs to the process, and another library in it may change that at any moment."""

import contextlib

import pytest
import torch

from tests.marks import only_sqlite
from tests.pictures import jpeg
from tests.running import counts


@contextlib.contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@only_sqlite
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_indexing_and_searching_do_not_depend_on_it(library, dtype):
    def searches():
        options = [{}, {"mode": "layout"}, {"mode": "structure"}, {"paint": "ss...." * 6}]
        return [{match.name: match.distance for match in library.search(jpeg(1), **each)} for each in options]

    library.index(files={"before.jpg": jpeg(2), "other.jpg": jpeg(3)})
    with default_dtype(dtype):
        assert counts(library.index(files={"during.jpg": jpeg(2) + b"\0"})) == (1, 0, 0)
        during = searches()
    for found, expected in zip(during, searches(), strict=True):
        assert found == pytest.approx(expected, rel=1e-3)
        assert found["during.jpg"] == pytest.approx(found["before.jpg"], rel=0.02)
