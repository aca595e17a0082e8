"""ExifTool, as the other party that writes and reads metadata."""

import json
import shutil
import subprocess

import pytest

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="there is no exiftool on PATH")


def exiftool(*arguments, **options):
    return subprocess.check_output(["exiftool", "-q", "-q", *map(str, arguments)], **options)


def set_tags(path, *assignments):
    exiftool("-overwrite_original", *(f"-{each}" for each in assignments), path)


def read_tags(path):
    return json.loads(exiftool("-json", "-n", path))[0]
