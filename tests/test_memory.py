"""The memory check heeds every control group above the process, in simulated /proc and /sys folders."""

import pytest

from ftree_cli import memory
from ftree_cli.errors import FtreeError

MB = 10**6
VERSIONS = {
    1: ("5:cpu:/other\n4:memory:{}\n0::/", "cgroup cgroup rw,memory", "limit_in_bytes", "usage_in_bytes"),
    2: ("0::{}", "cgroup2 cgroup2 rw,nsdelegate", "max", "current"),
}


@pytest.fixture(params=VERSIONS)
def version(request):
    return request.param


@pytest.fixture
def join(tmp_path, monkeypatch, version):
    """Put the process in a group. Each of `limits` is a folder's limit, usage and page cache, in MB."""
    membership, file_system, limit_name, usage_name = VERSIONS[version]
    monkeypatch.setattr(memory, "OWN_PROCESS", tmp_path)

    def join(group, limits, mounted="/"):
        (tmp_path / "cgroup").write_text(membership.format(group) + "\n")
        (tmp_path / "mountinfo").write_text(
            "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
            f"36 25 0:31 {mounted} {tmp_path}/sys rw shared:9 - {file_system}\n"
        )
        for name, (limit, usage, cache) in limits.items():
            (folder := tmp_path / "sys" / name).mkdir(parents=True, exist_ok=True)
            unlimited = "max" if version == 2 else 2**63 - 4096
            (folder / f"memory.{limit_name}").write_text(f"{limit * MB if limit else unlimited}\n")
            (folder / f"memory.{usage_name}").write_text(f"{usage * MB}\n")
            (folder / "memory.stat").write_text(
                f"anon 1\n{'total_' * (version == 1)}inactive_file {cache * MB}\n"
            )
        return memory.available_memory() / MB

    return join


def test_a_limit_above_the_own_group_binds_and_is_shared(join):
    limits = {"slurm": (500, 100, 0), "slurm/job": (200, 120, 0), "slurm/job/step": (None, 5, 0)}
    assert join("/slurm/job/step", limits | {"slurm/other": (1, 1, 0)}) == 80
    memory.require_memory(79 * MB, "The matrix")
    with pytest.raises(FtreeError, match="The matrix needs 100 MB of memory, and 80 MB is available"):
        memory.require_memory(100 * MB, "The matrix")


def test_the_page_cache_is_not_counted(join):
    assert join("/job", {"job": (200, 200, 150)}) == 150


@pytest.mark.parametrize(
    ("group", "mounted"), [("/", "/"), ("/docker/1", "/docker/1"), ("/moved", "/docker/1")]
)
def test_a_container_sees_its_own_group_at_the_top(join, group, mounted):
    assert join(group, {".": (90, 10, 0)}, mounted) == 80


def test_a_group_inside_a_container(join):
    assert join("/docker/1/service", {".": (90, 10, 0), "service": (30, 10, 0)}, "/docker/1") == 20


def test_no_limit_and_no_groups(join, tmp_path):
    assert join("/job", {"job": (None, 10, 0)}) > 200
    (tmp_path / "cgroup").unlink()
    assert memory.available_memory() > 200 * MB
