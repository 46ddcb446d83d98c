"""`ftree compile`: fill the cache of kernels, so that no later run waits for the compiler."""

import logging

from ftree_cli import kernel_cache
from ftree_cli.commands.options import Run
from ftree_cli.errors import FtreeError
from ftree_cli.reports.console import progress

log = logging.getLogger(__name__)


def compile(*, run: Run) -> None:
    """Compile every kernel now, as for a container image, and not on its first use."""
    from ftree_cli.commands import rehearsal
    from ftree_cli.threads import map_in_order

    folder, preferred = kernel_cache.writable_folder(), kernel_cache.preferred_folder()
    if folder is None or folder.parent != preferred:
        raise FtreeError(
            f"Cannot keep compiled code in {preferred}. "
            "Set FTREE_CACHE_DIR to a folder that you can write to, and others cannot."
        )

    def play(scene: str) -> None:
        process = rehearsal.start_module(rehearsal.__name__, scene)
        messages = process.communicate()[1].strip()
        if process.returncode:
            cause = messages.rpartition("\n")[2] or f"Its exit status was {process.returncode}."
            raise FtreeError(f"Compiling for {scene} failed. {cause}")

    with progress("Compiling", len(rehearsal.SCENES)) as advance:
        for _ in map_in_order(play, rehearsal.SCENES, run.threads):
            advance(1)
    log.info("The kernels are in %s.", preferred)
