"""`fit --scheduler`, on a real Dask scheduler with two worker processes on loopback."""

import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

from ftree_cli.__main__ import BLAS_THREAD_VARIABLES

distributed = pytest.importorskip("distributed")

FIT = ["fit", "x.csv", "y.csv", "--type", "randomforest", "--trees", "1500", "--min-bucket", "30", "-q"]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


def batches_done(client):
    return min(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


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
            yield address, client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_bytes_also_when_a_worker_dies(sh, data, cluster):
    address, client, (_, *workers) = cluster
    local = sh.ok(*FIT, "-o", "-").stdout
    assert sh.ok(*FIT, "-o", "-", "--scheduler", address).stdout == local
    blend = [*FIT, "--type", "blend", "--trees", 10, "-o", "-"]
    assert sh.ok(*blend, "--scheduler", address).stdout == sh.ok(*blend).stdout
    (sh.folder / "mine.py").write_text("import numpy as np\ndef width(curves):\n    return np.ptp(curves)\n")
    custom = [*FIT, "--cost", "mine.py:width", "--trees", 2, "--max-depth", 1, "--mtry", 1, "-o", "-"]
    assert sh.ok(*custom, "--scheduler", address).stdout == sh.ok(*custom).stdout

    before = batches_done(client)
    assert before > 0, "both workers took part"
    fit = subprocess.Popen([*sh.command, *FIT, "-o", "m.json", "--scheduler", address], cwd=sh.folder)
    while batches_done(client) < before + 3 and fit.poll() is None:
        time.sleep(0.01)
    workers[0].kill()
    assert fit.wait(timeout=120) == 0
    assert (sh.folder / "m.json").read_text() == local


def start_fit(sh, address, client, patience):
    """Return once the cluster has grown some of its trees."""
    script = (
        f"from ftree_cli.trees import cluster; cluster.REPLACEMENT_SECONDS = {patience};"
        "from ftree_cli.__main__ import main; main()"
    )
    one_thread = os.environ | dict.fromkeys(
        BLAS_THREAD_VARIABLES, "1"
    )  # the script loads NumPy before `main`
    command = [sys.executable, "-c", script, *FIT, "-o", "m.json", "--scheduler", address]
    fit = subprocess.Popen(command, cwd=sh.folder, env=one_thread, stderr=subprocess.PIPE, text=True)
    while batches_done(client) < 3 and fit.poll() is None:
        time.sleep(0.01)
    return fit


@pytest.mark.parametrize("lost", [slice(1, None), slice(1)], ids=["workers", "scheduler"])
def test_a_fit_fails_when_nothing_is_left_to_grow_it(sh, data, cluster, lost):
    address, client, processes = cluster
    with start_fit(sh, address, client, patience=2) as fit:
        try:
            for process in processes[lost]:
                process.kill()
            message = fit.communicate(timeout=120)[1]
        finally:
            fit.kill()
    assert fit.returncode == 1 and message.startswith(f"Error: The cluster at {address}")
    assert ("no worker left" in message) == (lost.start == 1) and message.count("\n") == 1
    assert not (sh.folder / "m.json").exists()


def test_a_new_worker_takes_over_from_the_last(sh, data, cluster):
    address, client, processes = cluster
    with start_fit(sh, address, client, patience=100) as fit:
        try:
            for process in processes[1:]:
                process.kill()
            processes.append(subprocess.Popen(processes[1].args, cwd=sh.folder, stderr=subprocess.DEVNULL))
            assert (fit.communicate(timeout=200)[1], fit.returncode) == ("", 0)
        finally:
            fit.kill()
    assert (sh.folder / "m.json").read_text() == sh.ok(*FIT, "-o", "-").stdout


def test_large_data_is_sent_without_a_warning(sh, cluster):
    sh.write("x.csv", a=range(2000))
    sh.write_curves("y.csv", np.random.default_rng(0).random((2000, 700)).round(2))  # Dask warns from 10 MB
    assert sh.ok(*FIT, "--trees", 4, "-o", "m.json", "--scheduler", cluster[0]).stderr == ""


def test_an_unreachable_scheduler_is_named(sh, data):
    with socket.socket() as deaf:  # holds the port, and never listens
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert address in sh.refused(*FIT, "-o", "m.json", "--scheduler", address)
