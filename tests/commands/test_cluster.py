"""`fit --scheduler`, on a real Dask scheduler with two worker processes on loopback."""

import socket
import subprocess
import sys
import time

import numpy as np
import pytest

distributed = pytest.importorskip("distributed")

FIT = ["fit", "x.csv", "y.csv", "--type", "randomforest", "--trees", "1500", "--min-bucket", "30", "-q"]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def data(sh):
    rng = np.random.default_rng(0)
    x = rng.random((3, 2000))
    sh.write("x.csv", a=x[0], b=x[1], c=x[2])
    sh.write_curves("y.csv", np.outer(x[0], np.arange(20)) + rng.normal(size=(2000, 20)))


@pytest.fixture
def cluster(tmp_path):
    address, local = free_address(), ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", *local]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command], cwd=tmp_path, stderr=subprocess.DEVNULL)
        for command in (["scheduler", "--host", address, *local], worker, worker)
    ]
    try:
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield address, client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_bytes_also_when_a_worker_dies(sh, data, cluster):
    address, client, workers = cluster
    local = sh.ok(*FIT, "-o", "-").stdout
    assert sh.ok(*FIT, "-o", "-", "--scheduler", address).stdout == local
    blend = [*FIT, "--type", "blend", "--trees", 10, "-o", "-"]
    assert sh.ok(*blend, "--scheduler", address).stdout == sh.ok(*blend).stdout
    (sh.folder / "mine.py").write_text("import numpy as np\ndef width(curves):\n    return np.ptp(curves)\n")
    custom = [*FIT, "--cost", "mine.py:width", "--trees", 2, "--max-depth", 1, "--mtry", 1, "-o", "-"]
    assert sh.ok(*custom, "--scheduler", address).stdout == sh.ok(*custom).stdout

    def batches_done():
        return min(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = batches_done()
    assert before > 0, "both workers took part"
    fit = subprocess.Popen([*sh.command, *FIT, "-o", "m.json", "--scheduler", address], cwd=sh.folder)
    while batches_done() < before + 3 and fit.poll() is None:
        time.sleep(0.01)
    workers[0].kill()
    assert fit.wait(timeout=120) == 0
    assert (sh.folder / "m.json").read_text() == local


def test_an_unreachable_scheduler_is_named(sh, data):
    address = free_address()
    assert address in sh.refused(*FIT, "-o", "m.json", "--scheduler", address)
