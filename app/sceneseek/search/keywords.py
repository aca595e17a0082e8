"""What the filter `keyword` compares: words, without their case, accents or apostrophes."""

import re
import unicodedata

# Marks that people leave out as they type: Latin, Greek and Cyrillic accents, and the vowels of Hebrew and Arabic. The
# marks of Indic scripts, Thai and Japanese make a different word, and so are kept.
OPTIONAL_MARKS = (
    range(0x300, 0x370), range(0xFE20, 0xFE30), range(0x591, 0x5BE), range(0x5C1, 0x5C3), range(0x64B, 0x660), [0x670],
)  # fmt: skip
# Apostrophes and the letters that look like them, as in Hawaiʻi and Ṣanʿāʾ. People leave these out too.
APOSTROPHES = "'‘’ʻʼʾʿʹ"
# Plain forms of the characters that Unicode normalisation does not decompose.
PLAIN_LETTERS = {
    "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th",
    "“": '"', "”": '"', "„": '"', "‐": "-", "–": "-", "—": "-", "\u00ad": "",
}  # fmt: skip
PLAIN = {mark: "" for marks in OPTIONAL_MARKS for mark in marks} | str.maketrans(PLAIN_LETTERS)
PLAIN |= dict.fromkeys(map(ord, APOSTROPHES), "")
WORD = re.compile(rb'"([^"]+)"|([^\s",;]+)')


def folded(text: str) -> bytes:
    """Reduce a text to the form that is compared: UTF-8 in lower case, without accents or apostrophes."""
    if text.isascii():
        return text.lower().replace("'", "").encode()
    plain = unicodedata.normalize("NFKD", text).casefold().translate(PLAIN)
    return unicodedata.normalize("NFC", plain).encode(errors="replace")


def words(phrase: str) -> list[bytes]:
    """Split a phrase into the words that a text must all have. The longest come first, since they rule out the most.

    Words in double quotes stay together. A phrase that has nothing but separators is looked for as it is.
    """
    text = folded(phrase)
    found = {quoted or bare for quoted, bare in WORD.findall(text)} or {text or phrase.encode()}
    return sorted(found, key=len, reverse=True)
