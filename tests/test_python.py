"""What people who work in NumPy, torch, pandas and notebooks expect."""

import pickle

import numpy as np
import pytest
import torch

from sceneseek import InvalidRequestError
from tests.marks import only_sqlite
from tests.pictures import jpeg, scene

pytestmark = only_sqlite
PIXELS = np.array(scene(2))


@pytest.fixture
def library(library):
    library.index(files={"a.jpg": jpeg(1), "<b>.jpg": jpeg(2), "c.jpg": jpeg(3)})
    return library


def test_arrays_tensors_and_matches_are_examples(library):
    tensor = torch.tensor(PIXELS).permute(2, 0, 1) / 255
    for example in (PIXELS, PIXELS / 255, PIXELS[:, :, 1], tensor, tensor[None].bfloat16(), tensor.requires_grad_()):
        assert library.search(example)[0].id == 2
    assert library.search(library.search(PIXELS)[0]) == library.search(np.array([2])) == library.search(2)
    with pytest.raises(InvalidRequestError, match=r"\(H, W, C\)"):
        library.search(np.zeros((9, 9, 9)))


def test_results_become_a_table_and_show_their_thumbnails(library):
    matches = library.search(PIXELS)
    assert matches.to_pandas()["name"].tolist() == [match.name for match in pickle.loads(pickle.dumps(matches))]
    assert (matches._repr_html_().count("data:image/jpeg"), "<b>" in matches._repr_html_()) == (3, False)


def test_embeddings_follow_the_default_ranking(library, shared):
    library.index(shared / "gallery")
    images = list(library.images())
    rows = library.embed(iter(images))
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)
    assert library.embed([jpeg(1), 2]) @ rows[:2].T == pytest.approx(rows[:2] @ rows[:2].T, abs=0.01)
    assert library.embed([]).shape == (0, rows.shape[1])
    nearest = np.argsort(-rows @ rows.T, axis=1)[:, 1:11] + 1
    shared_ten = [len({*nearest[n]} & {match.id for match in library.search(images[n])}) for n in range(3, 217, 4)]
    assert np.mean(shared_ten) >= 8.5  # the weight of sky and ground depends on the query, which no vector can follow
