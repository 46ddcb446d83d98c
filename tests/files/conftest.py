"""Small files in a scratch folder, read in this process."""

from pathlib import Path

import pytest

from ftree_cli.errors import FtreeError


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write text or bytes under a name, and return the name."""
    monkeypatch.chdir(tmp_path)

    def save(name, content):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


@pytest.fixture
def refusal():
    """The message with which a call is refused."""

    def refusal(function, *args, **options):
        with pytest.raises(FtreeError) as caught:
            function(*args, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
