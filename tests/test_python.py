"""What people who work in NumPy, torch, pandas and notebooks expect."""

import base64
import io
import pickle
import re
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from sceneseek import InvalidRequestError, MissingExtraError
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


def test_a_notebook_shows_the_crops_that_were_found(library):
    shown = re.findall(r'base64,([^"]+)', library.search(aspect="1:2")._repr_html_())
    pictures = [Image.open(io.BytesIO(base64.b64decode(each))) for each in shown]
    assert [picture.width / picture.height for picture in pictures] == pytest.approx([0.5] * 3, abs=0.02)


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


def test_every_method_takes_an_id_out_of_pandas_or_a_record(library):
    table = library.search(1).to_pandas()
    library.delete(table.id[0])
    assert len(library) == 2
    image = library.restore(table.id[0])
    assert len(library) == 3
    for id in (table.id[0], torch.tensor(image.id), image):
        assert library.update(id, rating=3).id == image.id
        assert library.image(id).rating == 3
        assert library.preview(id) == library.preview(image.id)
        assert library.thumbnail(id) == library.thumbnail(image.id)
        assert library.search(id) == library.search(image.id)
        assert library.explain(1, id) == library.explain(1, image.id)
        assert library.tally([id]).images == 1
    assert library.job(np.int64(1)) == library.job(1)


@pytest.mark.parametrize("id", [2.0, "2", True, None, np.array([1, 2])])
def test_what_is_no_id_is_refused(library, id):
    with pytest.raises(InvalidRequestError, match="an id is"):
        library.delete(id)


def test_a_batch_is_one_example_or_any_iterable_of_them(library, tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg(1))
    for one in (str(tmp_path / "a.jpg"), jpeg(1)):
        assert library.search_each(one) == [library.search(one)]
    assert library.encode_each(id for id in (1, 2)) == [library.encode(1), library.encode(2)]


def test_a_slice_of_results_is_results(library):
    first = library.search(jpeg(1))[:2]
    assert list(first.to_pandas().id) == [match.id for match in first]
    assert first._repr_html_().count("<img") == 2


def test_a_table_without_pandas_names_the_extra(library, monkeypatch):
    matches = library.search(1)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(MissingExtraError, match="pandas"):
        matches.to_pandas()


def test_next_offset_leads_through_every_result_to_a_short_last_page(library, monkeypatch):
    monkeypatch.setattr("sceneseek.library.MAX_DEPTH", 3)
    library.index(files={"d.jpg": jpeg(4)})
    first = library.search(jpeg(1), k=2)
    last = library.search(jpeg(1), k=2, offset=first.next_offset)
    assert [*first, *last] == library.search(jpeg(1), k=3)
    assert last.next_offset is None


def test_embedding_over_http_gives_the_same_rows_and_an_error_for_each_bad_file(library, serve):
    files = [("files", ("good.jpg", jpeg(7))), ("files", ("bad.jpg", b"text"))]
    good, bad, stored = serve(library).ok("POST", "/embed", files=files, data={"image_ids": [2]})
    np.testing.assert_allclose([good["embedding"], stored["embedding"]], library.embed([jpeg(7), 2]), atol=0.005)
    assert "not an image" in bad["error"]
