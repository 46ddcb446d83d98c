import pytest

from ftree_cli import memory
from ftree_cli.errors import FtreeError


def test_a_container_limit_binds_and_the_size_is_named(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", (limit,))
    limit.write_text("max\n")
    memory.require_memory(100_000_000, "The matrix")
    limit.write_text("50000000\n")
    with pytest.raises(FtreeError, match="The matrix needs 100 MB"):
        memory.require_memory(100_000_000, "The matrix")
