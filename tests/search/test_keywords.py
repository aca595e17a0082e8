"""The filter `keyword`."""

import random

import numpy as np

from sceneseek.search.kernels.cpu import keep_with_text
from tests.marks import only_sqlite
from tests.pictures import jpeg
from tests.running import names


@only_sqlite
def test_each_word_matches_on_its_own_in_any_field_and_without_accents(library):
    library.index(files={"England/york.jpg": jpeg(1), "b.jpg": jpeg(2), "c.jpg": jpeg(3)})
    library.update(1, title="The Minster", caption="Its nave, from the west", tags=["Cafe\u0301"])
    library.update(2, tags=["İzmir", "Łódź", "Tromsø", "Ἀθῆναι", "Hà Nội", "O’Hare", "Kadıköy", "ёлка", "かき"])
    library.update(3, caption="nave がき काम", tags=["Hawaiʻi", "Ṣanʿāʾ", "St John's", "T\ufe20s\ufe21aritsyn"])
    york, b, c = ["England/york.jpg"], ["b.jpg"], ["c.jpg"]
    expected = {
        "England nave": york,
        "nave, minster ENGLAND cafe": york,
        "nave": york + c,
        "nave izmir": [],
        '"its nave" york': york,
        '"nave its"': [],
        "izmir IZMIR İzmir": b,
        "lodz tromso αθηναι noi o'hare kadikoy елка": b,
        "ohare": b,
        "hawaii hawai'i sana johns john’s tsaritsyn": c,
        "かき": b,
        "がき": c,
        "कम": [],
        ",": york,
        "\u0301": [],
    }
    assert {phrase: names(library.images(keyword=phrase)) for phrase in expected} == expected


def test_the_scan_agrees_with_python():
    chance = random.Random(0)
    for _ in range(300):
        texts = [b"", *(bytes(chance.choices(b"abc", k=chance.choice([0, 2, 9, 300]))) + b"\0" for _ in range(20))]
        needle = bytes(chance.choices(b"abc", k=chance.randint(1, 6)))
        kept = np.array([False, *(chance.random() < 0.8 for _ in texts[1:])])
        expected = [bool(marked) and needle in text for marked, text in zip(kept, texts, strict=True)]
        as_arrays = (np.frombuffer(bytearray(each), np.uint8) for each in (needle, b"".join(texts)))
        keep_with_text(*as_arrays, np.cumsum([len(text) for text in texts]), kept)
        assert kept.tolist() == expected
