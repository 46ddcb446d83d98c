"""The `ftree` command."""

import gc
import os
import sys

BLAS_THREAD_VARIABLES = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def main() -> None:
    # BLAS results vary with its thread count, which it reads once, when NumPy loads.
    os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))
    # Imports and model nodes make many objects and little garbage, so the collector can rest.
    gc.set_threshold(500_000)
    from ftree_cli.commands.process import prepare_process

    prepare_process()
    from ftree_cli.commands.app import build_app

    try:
        build_app(*sys.argv[1:2])(prog_name="ftree")
    finally:
        gc.freeze()  # nor need it sweep them all on the way out


if __name__ == "__main__":
    main()
