"""Simulate a shale field and write the sample files beside this script: python sample_data/generate.py

No real well is described here. Rates follow Arps's hyperbolic decline after a short clean-up. Rock quality
and completion size set the peak, tight spacing steepens the decline, and the east is gassier.
"""

from pathlib import Path

import numpy as np
import pandas as pd

SEED = 2017
WELLS, NEW_WELLS, TABLE_WELLS, DAYS = 178, 6, 900, 600
BENCH_QUALITY = {"lower": 1.15, "middle": 1.0, "upper": 0.72}


def drill(random: np.random.Generator, prefix: str, count: int) -> pd.DataFrame:
    east, north = random.uniform(0, 40, count), random.uniform(0, 30, count)
    lateral = np.clip(random.normal(2300, 480, count), 1200, 3500)
    sweet_spot = np.exp(-(((east - 14) / 14) ** 2) - ((north - 18) / 12) ** 2)
    depth = 2500 + 22 * east + random.normal(0, 60, count)
    columns = {
        "id": [f"{prefix}{number:03}" for number in range(1, count + 1)],
        "east_km": east.round(2),
        "north_km": north.round(2),
        "depth_m": depth.round().astype(int),
        "bench": random.choice(list(BENCH_QUALITY), count, p=[0.4, 0.35, 0.25]),
        "thickness_m": (28 + 0.5 * north + random.normal(0, 5, count)).round(1),
        "porosity_pct": (6 + 4 * sweet_spot + random.normal(0, 0.6, count)).round(1),
        "toc_pct": (2.5 + 2.5 * sweet_spot + random.normal(0, 0.7, count)).clip(0.5).round(1),
        "pressure_mpa": (0.017 * depth + random.normal(0, 2.5, count)).round(1),
        "lateral_m": lateral.round(-1).astype(int),
        "stages": (lateral / random.uniform(50, 85, count)).round().astype(int),
        "proppant_t": (lateral * random.lognormal(1.05, 0.28, count)).round(-1).astype(int),
        "fluid_m3": (lateral * random.lognormal(3.0, 0.2, count)).round(-2).astype(int),
        "spacing_m": random.choice([150, 200, 250, 300, 400], count),
    }
    return pd.DataFrame(columns)


def produce(random: np.random.Generator, wells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Oil in bbl/day and gas in Mscf/day, as (days, wells)."""
    days, count = np.arange(1, DAYS + 1)[:, None], len(wells)
    rock = (wells.porosity_pct / 8) ** 1.3 * (wells.thickness_m / 35) ** 0.3 * wells.bench.map(BENCH_QUALITY)
    completion = (wells.proppant_t / 6500) ** 0.6 * (wells.stages / 35) ** 0.25
    peak = 1150 * (rock * completion).to_numpy() * random.lognormal(0, 0.09, count)
    decline = 0.008 * (250 / wells.spacing_m.to_numpy()) ** 0.9 * random.lognormal(0, 0.1, count)
    curvature = random.uniform(0.9, 1.2, count)
    clean_up = 1 - np.exp(-days / (wells.fluid_m3.to_numpy() / 5000))
    oil = peak * clean_up / (1 + curvature * decline * days) ** (1 / curvature)
    gas = oil * (0.6 + 0.035 * wells.east_km.to_numpy()) * (1 + days / 700)
    uptime = np.ones((DAYS, count))
    for well in random.integers(count, size=count):
        start = random.integers(30, DAYS)
        uptime[start : start + random.integers(1, 6), well] = 0.0
    noise = random.lognormal(0, 0.05, (2, DAYS, count))
    return oil * uptime * noise[0], gas * uptime * noise[1]


def save_curves(path: Path, wells: pd.DataFrame, rates: np.ndarray) -> None:
    days = pd.RangeIndex(1, DAYS + 1, name="t")
    pd.DataFrame(rates.round().astype(int), index=days, columns=wells.id.tolist()).to_csv(path)


def main(folder: Path) -> None:
    random = np.random.default_rng(SEED)
    wells, new_wells = drill(random, "W", WELLS), drill(random, "N", NEW_WELLS)
    oil, gas = produce(random, wells)
    wells.to_csv(folder / "predictors.csv", index=False)
    save_curves(folder / "oil.csv", wells, oil)
    save_curves(folder / "gas.csv", wells, gas)
    new_wells.to_csv(folder / "new_wells.csv", index=False)
    new_oil, new_gas = produce(random, new_wells)
    save_curves(folder / "new_oil.csv", new_wells, new_oil)
    save_curves(folder / "new_gas.csv", new_wells, new_gas)

    table = drill(random, "F", TABLE_WELLS)
    first_year = produce(random, table)[0][:365].sum(axis=0)
    cost_in_barrels = 60_000 + 18 * table.lateral_m + 6 * table.proppant_t
    pays_out = np.where(first_year > cost_in_barrels, "yes", "no")
    table = table.assign(first_year_oil=first_year.round(-1).astype(int), pays_out=pays_out)
    table.to_csv(folder / "wells.csv", index=False)


if __name__ == "__main__":
    main(Path(__file__).parent)
