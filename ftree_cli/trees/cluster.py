"""Grows an ensemble's batches on a Dask cluster, with the code that threads run."""

import contextlib
import logging
import pickle
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

from ftree_cli import __version__
from ftree_cli.errors import FtreeError, setting
from ftree_cli.trees.batches import GrownTree
from ftree_cli.trees.ensemble import Executor, GrowthSetup, grow_bootstrapped

CONNECT_SECONDS = 10
REPLACEMENT_SECONDS = 30  # for a worker to come back, once the last has gone
MOST_SENDINGS = 3  # of the data, without a batch of trees in return


@contextlib.contextmanager
def on_cluster(address: str) -> Iterator[Executor]:
    """Connect at once, so that a wrong address fails before any work is done."""
    try:
        import distributed
    except ImportError as error:
        raise FtreeError(
            f"{setting('scheduler')} needs Dask: install ftree with its `cluster` extra."
        ) from error

    for name in ("distributed", "distributed.client"):  # Dask gives each a level of its own
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FtreeError(
            f"No Dask scheduler with a worker answers at {address}. "
            "Start them with `dask scheduler` and `dask worker`."
        ) from error

    def execute(setup: GrowthSetup, batches: Sequence[range]) -> Iterator[list[GrownTree]]:
        try:
            yield from _grow(client, distributed.protocol.pickle.dumps(setup), batches)
        except TimeoutError as error:
            raise FtreeError(
                f"The cluster at {address} has no worker left. Start one with `dask worker`, and fit again."
            ) from error
        except OSError as error:
            raise FtreeError(f"The cluster at {address} no longer answers: {error}.") from error
        except FtreeError:
            raise
        except Exception as error:
            raise FtreeError(
                f"The cluster at {address} failed: {error!r}. Each worker needs ftree {__version__}."
            ) from error

    with client:
        yield execute


def _grow(client: Any, pickled_setup: bytes, batches: Sequence[range]) -> Iterator[list[GrownTree]]:
    """The setup goes as data, which keeps the task graph small. If its worker dies it is sent again."""
    pending, sendings = deque(batches), 0
    while pending:
        client.wait_for_workers(1, timeout=REPLACEMENT_SECONDS)
        sendings += 1
        try:
            sent = client.scatter(pickled_setup, hash=False, timeout=REPLACEMENT_SECONDS)
            setup = client.submit(_unpack, sent, __version__, pure=False)
            for future in [client.submit(grow_bootstrapped, setup, batch, pure=False) for batch in pending]:
                yield _result(client, future)
                pending.popleft()
                sendings = 0
        except CancelledError:
            if sendings == MOST_SENDINGS:
                raise


def _result(client: Any, future: Any) -> list[GrownTree]:
    """A batch may take any time, but only while there is a worker to grow it."""
    while True:
        with contextlib.suppress(TimeoutError):
            return future.result(timeout=1)
        client.wait_for_workers(1, timeout=REPLACEMENT_SECONDS)


def _unpack(pickled: bytes, version: str) -> GrowthSetup:
    if version != __version__:
        raise FtreeError(f"A worker has ftree {__version__}, not {version}. Install the same on all.")
    return pickle.loads(pickled)
