import pytest

from sceneseek.jobs import extraction


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that scans open."""
    seen, hash_files = [], extraction._hash
    monkeypatch.setattr(
        extraction, "_hash", lambda files, *rest: seen.extend(file.name for file in files) or hash_files(files, *rest)
    )
    return seen
