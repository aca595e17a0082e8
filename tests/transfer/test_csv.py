import pytest
from hypothesis import HealthCheck, example, given
from hypothesis import settings as trying
from hypothesis import strategies as st

from sceneseek.errors import InvalidRequestError
from tests.marks import only_sqlite
from tests.pictures import jpeg, write
from tests.running import by_name, names

CLEAN = 'name,tags,place,year\nx/a.jpg,"red, blue",Zürich,2019\nb.jpg,,"Rome; ""old"" town",\n'
SAVED = {
    "clean": CLEAN.encode(),
    "excel utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac line ends": CLEAN.replace("\n", "\r").encode(),
    "semicolons": "sep=;\nName;Tags;place;year;;\nx\\a.jpg;red, blue;Zürich;2019;;\n"
    ';;;;;\nb.jpg;;"Rome; ""old"" town";;;\n'.encode(),
    "unicode text": "My photos\n\nfile\ttags\tplace\tyear\na.jpg\tred;blue\t Zürich \t2019\n"
    'b.jpg\t\tRome; "old" town\n'.encode("utf-16"),
}


@pytest.fixture
def library(library, photos):
    library.index(write(photos, {"x/a.jpg": 1, "b.jpg": 2, "x/same.jpg": 3, "y/same.jpg": 4}))
    return library


@only_sqlite
@pytest.mark.parametrize("form", SAVED)
def test_a_csv_as_spreadsheets_save_it_gives_the_clean_result(library, form):
    assert library.import_csv(SAVED[form]).updated == 2
    images = by_name(library)
    assert images["x/a.jpg"].tags == ["blue", "red"]
    assert images["x/a.jpg"].metadata == {"place": "Zürich", "year": "2019"}
    assert images["b.jpg"].metadata == {"place": 'Rome; "old" town'}
    assert names(library.images(metadata={"year": 2019})) == ["x/a.jpg"]


@only_sqlite
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title,year\nb.jpg,1", "heading row"),
        ("name,year\nb.jpg,1\nsame.jpg,2", "line 3: 'same.jpg' names 2 images"),
        ("name,place\nb.jpg,Rome, Italy", "line 2: 'Italy' is in a column without a heading"),
        ('name,place\nb.jpg,"Rome\nx/a.jpg,Oslo', "quote"),
        ("name,year,Year\nb.jpg,1,2", "same heading"),
        ("PK\3\4\0\0\0", "save it as CSV"),
    ],
)
def test_a_bad_csv_names_the_cause_and_changes_nothing(library, text, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        library.import_csv(text.encode())
    assert not any(image.metadata for image in library.images())


@only_sqlite
@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1251", "Иван"), ("cp932", "東京"), ("cp1250", "Gdańsk"), ("cp1252", "Zürich")]
)
def test_a_code_page_is_refused_until_it_is_named(library, encoding, text):
    data = f"name,place\r\nb.jpg,{text}\r\n".encode(encoding)
    with pytest.raises(InvalidRequestError, match="UTF-8"):
        library.import_csv(data)
    library.import_csv(data, encoding)
    assert by_name(library)["b.jpg"].metadata == {"place": text}


def test_an_export_has_no_live_formulas_and_imports_again(library):
    image = library.update(
        by_name(library)["b.jpg"].id, tags=["@a", "b"], collection="+c", metadata={"note": "=1+1", "=key": "-2"}
    )
    exported = b"".join(library.export_csv(library.images()))
    assert all(f",'{cell}".encode() in exported for cell in ("=1+1", "=key", "-2", "@a; b", "+c"))
    library.update(image.id, tags=[], collection=None, metadata={"note": None, "=key": None})
    assert library.import_csv(exported + b"999\r\n").unmatched == ["999"]
    assert library.image(image.id) == image


def test_an_export_keeps_every_value_s_type_whether_it_is_edited_or_not(library):
    kept = {"year": 2019, "code": "007", "width": 1.5, "people": ["Ana"], "sold": False, "metadata.x": " padded "}
    image = library.update(by_name(library)["b.jpg"].id, tags=["Rome, Italy", "dusk"], metadata=kept)
    exported = b"".join(library.export_csv([image]))
    library.import_csv(exported)
    assert library.image(image.id) == image
    edits = {b",2019": b",2020", b",007": b",8", b",1.5": b",wide", b",false": b",TRUE", b"dusk": b"dusk; new"}
    for before, after in edits.items():
        exported = exported.replace(before, after)
    library.import_csv(exported)
    edited = library.image(image.id)
    assert edited.metadata == kept | {"year": 2020, "code": "8", "width": "wide", "sold": True}
    assert edited.tags == ["Rome, Italy", "dusk", "new"]


@only_sqlite
def test_another_library_s_export_does_not_label_the_images_that_have_its_ids(library, open_library, tmp_path):
    other = open_library(home=tmp_path / "other")
    other.index(files={"theirs.jpg": jpeg(9)}, tags=["theirs"])
    assert library.import_csv(b"".join(other.export_csv(other.images()))).unmatched == ["1"]
    assert not library.facets().tags


@only_sqlite
def test_an_export_comes_back_with_capital_headings_and_decimal_commas_but_not_with_thousands(library):
    image = library.update(by_name(library)["b.jpg"].id, metadata={"price": 1.5})
    heading = f"ID;Name;SHA256;price\n{image.id};b.jpg;{image.sha256};"
    library.import_csv(f"{heading}2,75".encode())
    for unclear in ("1,234", "1.234,5", "1 234"):
        with pytest.raises(InvalidRequestError, match=r"line 2: .* thousands or decimals"):
            library.import_csv(f"{heading}{unclear}".encode())
    assert library.image(image.id).metadata == {"price": 2.75}


AWKWARD = st.lists(st.sampled_from([*"aA'\"=-@;,|\\ \t\r\n\x1c\ufeffé", "id", "tags", "metadata."]), max_size=4).map(
    "".join
)
LABELS = AWKWARD.filter(str.strip)
KEYS = AWKWARD | st.sampled_from(["\0", "Name", "SourceFile", "title", '"a"'])
VALUES = AWKWARD | st.sampled_from(["a\0", 0, -1.5, 1e22, True, [], ["\0"], {"a": None}, "null"])


@only_sqlite
@trying(max_examples=150, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(tags=st.lists(LABELS, max_size=3), text=LABELS, metadata=st.dictionaries(KEYS, VALUES, max_size=4))
@example(tags=[f"{n:0200}" for n in range(1000)], text="'=1+1", metadata={"camera": 1, "Camera": 2, "": 3, " a": "\0"})
@example(tags=["a", "id", "photo", *"qrstuvwxyz"], text="x", metadata={})
def test_an_untouched_export_imports_with_no_change(library, tags, text, metadata):
    image = by_name(library)["b.jpg"]
    library.update(image.id, metadata=dict.fromkeys(image.metadata))
    image = library.update(image.id, tags=tags, caption=text, collection=text, metadata=metadata)
    exported = b"".join(library.export_csv(library.images()))
    assert library.import_csv(exported).updated == 4
    assert library.image(image.id) == image


@only_sqlite
@pytest.mark.parametrize("text", ["'=1+1", "''-", "'plain", "=1"])
def test_an_apostrophe_of_one_s_own_comes_back_from_an_export(library, text):
    image = library.update(1, caption=text)
    exported = b"".join(library.export_csv([image]))
    library.update(1, caption=None)
    library.import_csv(exported)
    assert library.image(1).caption == text
