"""Knows how Google Takeout names a photo's JSON, and the copies that were edited in Google Photos."""

import re
import unicodedata

# Takeout cuts a name to this many characters
LONGEST_STEM = 46
NAME = re.compile(r"(?P<stem>.*?)(?P<number>\(\d+\))?(?P<suffix>\.[^.]*)?", re.DOTALL)
COPY = re.compile(r"(?P<original>.+)-(?P<word>[^-\d/()]+)(?P<number>\(\d+\))?", re.DOTALL)
# "edited" is in the language of the account. Most entries are the start of a word, whose endings vary.
# "effects", "smile" and "mix" mark the copies that Google Photos makes by itself.
EDITED = re.compile(
    r"""
      \b(di)?edit(ed|ad[oa]|at[aă]?)\b | \b(effects|smile|mix)\b
    | \b(edytow | bearbeit | bewerk | modifi | redi[gģ] | redag | breytt | muoka | muudet | uprav | szerkeszt
        | ure[đj] | düzenle | chỉnh | измен | змін | (от|від)?реда[кг] | επεξεργ | संपादित)
    | ערו[ךכ] | נערך | معد | تعديل | ویرایش | แก้ไข | 編集 | 编辑 | 編輯 | 修改 | 수정 | 편집
    """,
    re.IGNORECASE | re.VERBOSE,
)


def json_names(photo: str) -> list[str]:
    """List the names that a photo's JSON may have. That of `a(1).jpg` is `a.jpg(1).json`."""
    folder, slash, name = photo.rpartition("/")
    match = NAME.fullmatch(name)
    stem, number, suffix = match.groups("") if match else (name, "", "")
    forms = [(name, ""), (stem + suffix, number), (stem, number)]  # a(1).jpg.json, a.jpg(1).json and a(1).json
    return [
        f"{folder}{slash}{(base + extra)[:LONGEST_STEM]}{ending}.json"
        for base, ending in forms
        for extra in (".supplemental-metadata", "")
    ]


def original_stem(stem: str) -> str | None:
    """Give the stem of an edited copy's original, such as `a(1)` for `a-edited(1)`. Any other stem gives None."""
    copy = COPY.fullmatch(stem)
    if not copy:
        return None
    # Takeout may have cut the word short in a long name, and then any word counts.
    may_be_cut = len(stem.rpartition("/")[2]) >= LONGEST_STEM
    if may_be_cut or EDITED.search(unicodedata.normalize("NFC", copy["word"])):
        return copy["original"] + (copy["number"] or "")
    return None
