"""With the real image-text model, which is downloaded once."""

import pytest
import torch
from huggingface_hub import snapshot_download
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_image

from sceneseek import InvalidRequestError, Library, WeightsError
from sceneseek.catalog.words import WITHOUT_VECTOR
from sceneseek.jobs import text_embedding
from sceneseek.search import subjects
from sceneseek.signals import everyday, words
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


def test_a_crop_keeps_what_the_phrase_names_even_where_space_was_painted(library):
    library.index(files=FILES)
    library.enable_words()
    [match] = library.search(text="a red circle", paint="eee..." * 6, aspect="3:1", keyword="red left")
    x0, y0, x1, y1 = match.box
    assert x0 < 80 / 320 < x1
    assert y0 < 120 / 240 < y1


def test_text_ranks_alone_and_chooses_for_paint_and_examples(library):
    library.index(files=FILES)
    assert library.enable_words().indexed == 4
    assert set(names(library.search(text="A red circle", k=2))) == {"red left", "red right"}
    assert names(library.search(text="a blue square", paint=RIGHT)) == ["blue right", "blue left"]
    assert names(library.search(FILES["red left"], text="a blue square")) == ["blue left", "blue right"]
    assert names(library.search(text="a red circle", keyword="blue", k=1))[0].startswith("blue")
    library.disable_words()
    with pytest.raises(InvalidRequestError, match="enable words"):
        library.search(text="a red circle")


@only_sqlite
def test_a_doubtful_subject_comes_after_a_sure_one_and_keeps_its_closeness(library, monkeypatch):
    library.index(files=FILES)
    library.enable_words()
    surer, other = library.search(text="a blue square", k=2)
    paint = RIGHT if other.name == "blue right" else RIGHT[::-1]

    def search(doubtful, sure, **options):
        monkeypatch.setattr(subjects, "DOUBTFUL_MATCH", doubtful)
        monkeypatch.setattr(subjects, "SURE_MATCH", sure)
        return library.search(text="a blue square", paint=paint, **options)

    monkeypatch.setattr(subjects, "LARGEST_PENALTY", 10)
    for options in ({}, {"aspect": "4:3"}, {"exact": True}):
        trusting, doubting = search(-1, 0, **options), search(1 - other.distance, 1 - surer.distance, **options)
        assert names(trusting) == [other.name, surer.name]
        assert names(doubting) == [surer.name, other.name]
        assert doubting[1].closeness == pytest.approx(trusting[0].closeness, abs=1e-4)


def test_another_subject_is_judged_alike_for_an_upload_and_a_stored_photo(library):
    flower, temple = (Image.fromarray(load_sample_image(name)) for name in ("flower.jpg", "china.jpg"))
    files = {"flower": saved(flower), "petals": saved(flower.crop((100, 50, 500, 400))), "temple": saved(temple)}
    library.index(files=files)
    library.enable_words()
    for example in (files["flower"], by_name(library)["flower"]):
        assert names(library.search(example, different_subject=True)) == ["temple"]
    assert set(names(library.search(files["temple"], different_subject=True))) == {"flower", "petals"}


@only_sqlite
def test_a_library_of_one_subject_has_no_other_and_all_of_it_shows_the_phrase(library):
    library.index(files={f"red {x}": shape("ellipse", "red", x) for x in range(0, 200, 25)})
    library.enable_words()
    assert library.search(1, different_subject=True) == []
    assert len(library.search(text="a red circle", paint=RIGHT)) == 8
    assert library.search(text="a horse in a meadow", paint=RIGHT) == []
    before = library.search(text="a red circle")
    library.index(files={name: data for name, data in FILES.items() if "blue" in name})
    library.enable_words()
    assert library.search(text="a red circle", k=8) == before


@only_sqlite
def test_a_broad_phrase_finds_all_its_kinds_and_another_subject_leaves_them_out(library, shared):
    kinds = {
        "a building": ["palace", "skyscraper", "chalet"],
        "a room": ["office", "living_room"],
        "sand": ["desert_sand"],
    }
    for phrase, classes in kinds.items():
        paths = [path for name in classes for path in sorted((shared / "places" / name).iterdir())[20:23]]
        library.index(files={f"{path.parent.name}/{path.name}": path.read_bytes() for path in paths}, collection=phrase)
    library.enable_words()
    for phrase in ("a building", "a room"):
        chosen = library.search(text=phrase, paint="ee...." * 6, k=20)
        assert {match.collection for match in chosen} == {phrase}
        assert {match.name.partition("/")[0] for match in chosen} == set(kinds[phrase])
    others = library.search(next(library.images(collection="sand")), different_subject=True, k=20)
    assert {match.collection for match in others} == {"a building", "a room"}


@only_sqlite
def test_a_damaged_cache_of_everyday_subjects_is_made_again(library, settings):
    library.index(files=FILES)
    library.enable_words()
    before, [cache] = library.search(text="a red circle"), (settings["home"] / "words").iterdir()
    cache.write_bytes(cache.read_bytes()[:1000])
    everyday._cached.cache_clear()
    assert library.search(text="a red circle") == before
    assert cache.stat().st_size > 1000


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


def test_loading_the_model_leaves_torch_s_default_precision_alone(monkeypatch):
    defaults = []
    monkeypatch.setattr(words, "fastest_precision", lambda _: torch.bfloat16)
    monkeypatch.setattr(torch, "set_default_dtype", defaults.append)
    folder = snapshot_download(words.DEFAULT, allow_patterns=words.FILES, local_files_only=True)
    sample = words.ImageTextEncoder(folder, "cpu").sample
    assert set(defaults) <= {torch.float32}
    assert words.TextModel(1, "", words.load(words.DEFAULT, "cpu").sample).is_known_by(sample)


@only_sqlite
def test_a_cached_model_is_enabled_without_the_hub(library, settings, monkeypatch):
    library.index(files=FILES)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert command(settings, "enable", "words").stdout.startswith(f"Words are on, with {words.DEFAULT}. It saw 4")


@only_sqlite
def test_photos_that_arrive_during_a_job_join_its_total(library, open_library, monkeypatch):
    library.index(files={"first": FILES["red left"]})
    other, late, seen, record = open_library(), [FILES], [], text_embedding._store

    def index_meanwhile(*arguments):
        page = read_page(*arguments)
        if late:
            other.index(files=late.pop())
        return page

    def record_and_look(job, *arguments):
        record(job, *arguments)
        seen.append(library.job(job.lease.job_id))

    read_page = WITHOUT_VECTOR.page
    monkeypatch.setattr(WITHOUT_VECTOR, "page", index_meanwhile)
    monkeypatch.setattr(text_embedding, "_store", record_and_look)
    library.enable_words()
    assert all(job.indexed <= job.total for job in seen)
    assert seen[-1].indexed == seen[-1].total == 4


@only_sqlite
def test_a_cancelled_job_rests_from_when_it_was_cancelled(library, settings):
    library.enable_words()
    library.index(files=FILES)
    runner, catalog = library._jobs.runner, library._catalog
    watcher = text_embedding.WordsWatcher(runner, catalog, lambda: (None, len(FILES)), torch.device("cpu"))

    def age(column):
        with catalog.database.write() as write:
            write.connection.exec_driver_sql(f"UPDATE jobs SET {column} = {column} - {text_embedding.REST_SECONDS}")

    watcher.poll()
    [job] = library.jobs(1)
    age("created")
    library.cancel(job.id)
    watcher.poll()
    assert library.jobs(1)[0].id == job.id
    age("finished")
    watcher.poll()
    assert (library.jobs(1)[0].kind, library.jobs(1)[0].state) == ("words", "queued")
