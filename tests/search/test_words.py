"""With the real image-text model, which is downloaded once."""

import pytest
from PIL import Image, ImageDraw

from sceneseek import InvalidRequestError, Library, WeightsError
from sceneseek.signals import words
from tests.marks import only_postgres, only_sqlite
from tests.pictures import saved
from tests.running import by_name, command, dask_cluster, eventually, names

pytestmark = pytest.mark.xdist_group("words")
RIGHT = "...sss" * 6


def shape(kind, colour, x):
    image = Image.new("RGB", (320, 240), "#d8d8d8")
    getattr(ImageDraw.Draw(image), kind)((x, 60, x + 120, 180), colour)
    return saved(image)


FILES = {
    "red left": shape("ellipse", "red", 20),
    "red right": shape("ellipse", "red", 180),
    "blue left": shape("rectangle", "blue", 20),
    "blue right": shape("rectangle", "blue", 180),
}


@pytest.fixture(scope="module", autouse=True)
def _model():
    try:
        words.load(words.DEFAULT, "cpu")
    except WeightsError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")


def test_text_ranks_alone_and_chooses_for_paint_and_examples(library):
    library.index(files=FILES)
    assert library.enable_words().indexed == 4
    assert set(names(library.search(text="A red circle", k=2))) == {"red left", "red right"}
    assert names(library.search(text="a blue square", paint=RIGHT)) == ["blue right", "blue left"]
    assert names(library.search(FILES["red left"], text="a blue square")) == ["blue left", "blue right"]
    for example in (FILES["red left"], by_name(library)["red left"]):
        assert names(library.search(example, different_subject=True)) == ["blue left", "blue right"]
    assert names(library.search(text="a red circle", keyword="blue", k=1))[0].startswith("blue")
    library.disable_words()
    with pytest.raises(InvalidRequestError, match="enable words"):
        library.search(text="a red circle")


@only_postgres
def test_new_photos_do_not_wait_and_a_replica_sees_to_them(library, open_library, serve, tmp_path):
    library.enable_words()
    library.index(files=FILES)
    assert (len(library.search(paint=RIGHT)), library.search(text="red"), library.search(text="red").unseen) == (
        4,
        [],
        4,
    )
    client = serve(home=tmp_path / "replica", store_url=str(library.settings.home / "store"))
    eventually(lambda: library.health().unseen == 0)
    answer = client.ok("POST", "/search", data={"text": "a blue square", "k": 1})
    assert (answer["results"][0]["name"][:4], answer["unseen"]) == ("blue", 0)


@only_sqlite
def test_words_survive_a_restart_a_backup_and_a_failed_download(library, settings, open_library, tmp_path):
    library.index(files=FILES)
    library.enable_words()
    before = library.search(text="a red circle")
    library.backup(tmp_path / "a.zip")
    library.close()
    [line] = command(settings, "enable", "words", "--model", tmp_path, status=1).stderr.strip().splitlines()[-1:]
    assert line.startswith(f"error: {tmp_path} cannot be fetched or loaded")
    assert open_library().search(text="a red circle") == before
    Library.restore_backup(tmp_path / "a.zip", tmp_path / "restored")
    assert open_library(home=tmp_path / "restored").search(text="a red circle") == before


@only_sqlite
def test_dask_workers_see_photos(library, open_library):
    library.index(files=FILES)
    with dask_cluster(1) as (address, _):
        assert open_library(dask_scheduler=address).enable_words().indexed == 4
    assert names(library.search(text="a blue square", k=1))[0].startswith("blue")
