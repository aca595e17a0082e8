"""Tells a caption from what cameras and programs write into the same EXIF field by themselves."""

import re

MAKERS = (
    "agfa agfaphoto benq canon casio digimax dji epson fujifilm ge gopro hisilicon hp huawei kenox kodak konica "
    "leica lg mediatek minolta nikon olympus panasonic pentax ricoh samsung sanyo sony techwin toshiba vivitar vluu"
)
STOCK_WORDS = (
    "action application back cam camera caption csc dcf dcim default description digital dsc exif file front hdr image "
    "img jpeg jpg none null photo picture pictures screenshot still stillcamera unknown untitled"
)
SHOOTING_MODES = "bmd brt bsh bst btf btr bty cof dav edf fbt hdrpl mde nfd nor ozedf oznor ptr qrf rbt rhdr rpt sdr"
IMPERSONAL = frozenset(f"{MAKERS} {STOCK_WORDS} {SHOOTING_MODES}".split())
MACHINE_MADE = re.compile(
    r"""
      ^[{<].*[}>]$                                            # JSON, XML, or a model in brackets
    | ^[\w.]+=\S | ^\w+:[^\s,;]+[,;]\s?\w+:                   # a list of settings
    | ^dcim[\\/] | ^\S+\.(jpe?g|tiff?|png|dng|heic)$          # a file's name
    | ^(?!\d{4}$)\d+$                                         # a number that is no year
    | ^(?!.*(19|20)\d\d$)(?=(\D*\d){3})(?=.*[a-z])(?-i:[A-Z\d_-]{7,})$  # a serial number
    | ^(created|processed|made|edited|generated|file\ written)\ (with|by|using)
      \ (the\ )?(adobe|gimp|vsco|snapseed|moldiv|picsart|imagemagick|gd)
    | ^lead\ technologies | ^autosave-file | ^my\ beautiful\ picture$
    | ^picture\ saved\ with\ settings | ^binary\ comment$ | ^(?-i:raw|smart)$
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
CAMERA_STAMP = re.compile(r"([A-Z]+ )*(DIGITAL CAMERA|DSC)")


def is_boilerplate(text: str, camera: str) -> bool:
    """Say whether a text was written by a camera or a program.

    Such a text has a form that only programs write, or only stock words and the `camera`'s make and model.
    """
    if MACHINE_MADE.search(text) or is_camera_stamp(text):
        return True
    words = _words(text) - _words(camera)
    numbers = {word for word in words if any(map(str.isdigit, word))}
    if words & IMPERSONAL:
        words -= numbers  # as in "DCF 1.0" or "IMG_0042"
    return bool(_words(text)) and words <= IMPERSONAL


def is_camera_stamp(text: str) -> bool:
    """Say whether a text is certainly a camera's, even in a field that people type in. Editors copy it there."""
    return CAMERA_STAMP.fullmatch(text) is not None


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
