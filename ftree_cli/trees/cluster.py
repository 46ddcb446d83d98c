"""Grows an ensemble's batches on a Dask cluster, with the code that threads run."""

import contextlib
import logging
import pickle
from collections.abc import Iterator, Sequence

from ftree_cli import __version__
from ftree_cli.errors import FtreeError, setting
from ftree_cli.trees.ensemble import Executor, Grown, GrowthSetup, grow_bootstrapped

CONNECT_SECONDS = 10


@contextlib.contextmanager
def on_cluster(address: str) -> Iterator[Executor]:
    """Connect at once, so that a wrong address fails before any work is done."""
    try:
        import distributed
    except ImportError as error:
        raise FtreeError(
            f"{setting('scheduler')} needs Dask: install ftree with its `cluster` extra."
        ) from error

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FtreeError(
            f"No Dask scheduler with a worker answers at {address}. "
            "Start them with `dask scheduler` and `dask worker`."
        ) from error

    def execute(setup: GrowthSetup, batches: Sequence[range]) -> Iterator[list[Grown]]:
        try:
            # As a task, unlike scattered data, the setup outlives any worker. Each fetches it once.
            shared = client.submit(_unpack, distributed.protocol.pickle.dumps(setup), __version__, pure=False)
            futures = [client.submit(grow_bootstrapped, shared, batch, pure=False) for batch in batches]
            for future in futures:
                yield future.result()
        except FtreeError:
            raise
        except Exception as error:
            raise FtreeError(
                f"The cluster at {address} failed: {error!r}. Each worker needs ftree {__version__}."
            ) from error

    with client:
        yield execute


def _unpack(pickled: bytes, version: str) -> GrowthSetup:
    if version != __version__:
        raise FtreeError(f"A worker has ftree {__version__}, not {version}. Install the same on all.")
    return pickle.loads(pickled)
