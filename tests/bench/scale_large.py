"""The commands of `scale` at 50,000 curves, which takes minutes."""

from tests.bench import scale


def run(bench):
    scale.run(bench, [50_000])
