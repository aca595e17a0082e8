import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def released_default(tmp_path_factory):
    """The weights file that commit 882a164 shipped as `default`. Libraries hold it, and git's history has it."""
    shown = subprocess.run(
        ["git", "show", "882a164:models/default.safetensors"], cwd=Path(__file__).parent, capture_output=True
    )
    if shown.returncode:
        pytest.skip(f"the released weights need a clone with its history: {shown.stderr.decode().strip()}")
    file = tmp_path_factory.mktemp("released") / "default.safetensors"
    file.write_bytes(shown.stdout)
    return file
