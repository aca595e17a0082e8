"""Calls that look natural must not give the answer to another question."""

import numpy as np
import pytest

from tests.marks import only_sqlite
from tests.pictures import jpeg
from tests.running import command

pytestmark = only_sqlite


@pytest.fixture
def stocked(library):
    library.index(files={f"{n}.jpg": jpeg(n) for n in range(6)})
    return library


def test_a_flag_for_each_cell_is_a_mask_of_the_flagged_cells(stocked):
    expected = stocked.search(1, mask=range(30, 36))
    assert stocked.search(1, mask=np.arange(36) >= 30) == expected
    assert stocked.search(1, mask=[0] * 30 + [1] * 6) == expected
    assert stocked.search(1, mask=[0, 1]) != expected


def test_a_result_is_explained_as_it_was_ranked(stocked):
    results = stocked.search(1, aspect="3:1", mirror=True)
    for result in results:
        expected = stocked.explain(1, result.id, box=result.box, mirrored=result.mirrored)
        assert stocked.explain(1, result) == expected
    assert stocked.explain(1, results[0]) != stocked.explain(1, results[0].id)


def test_an_export_of_ids_does_not_ignore_filters(stocked, serve, settings, tmp_path):
    client = serve(stocked)
    for kind in ("zip", "csv", "xmp", "count"):
        assert client.post(f"/export/{kind}", json={"ids": [1], "tags": ["absent"]}).status_code == 422
    refused = command(settings, "export-xmp", tmp_path / "a.zip", "--id", 1, "--tag", "absent", status=1)
    assert "not both" in refused.stderr
