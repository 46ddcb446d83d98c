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
FIELD_PADS, PLANNED_PADS, PUMPS = 44, 6, 1500
FIRST_MONTH, LAST_MONTH = np.datetime64("2020-01"), np.datetime64("2024-12")
OPERATOR_SKILL = {"Alder": 1.08, "Birch": 1.0, "Cedar": 0.88}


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


def drill_pads(random: np.random.Generator, prefix: str, months: np.ndarray) -> pd.DataFrame:
    """A pad of three to five wells comes online in each month. They share a site, operator and design."""
    pad = np.repeat(np.arange(len(months)), random.integers(3, 6, len(months)))
    sites, count = drill(random, prefix, len(months)).iloc[pad].reset_index(drop=True), len(pad)
    lateral = sites.lateral_m * random.lognormal(0, 0.08, count)
    columns = {
        "well": sites.id + "-" + (sites.groupby("id").cumcount() + 1).astype(str),
        "pad": sites.id,
        "operator": random.choice(list(OPERATOR_SKILL), len(months))[pad],
        "online": months[pad].astype("datetime64[D]").astype(str),
        "bench": random.choice(list(BENCH_QUALITY), count),
        "porosity_pct": (sites.porosity_pct + random.normal(0, 0.5, count)).round(1),
        "lateral_m": lateral.round(-1).astype(int),
        "stages": (lateral / random.uniform(55, 75, count)).round().astype(int),
        "proppant_t": (lateral * random.lognormal(1.05, 0.13, count)).round(-1).astype(int),
        "spacing_m": sites.spacing_m,
    }
    return pd.DataFrame(columns)


def produce_monthly(random: np.random.Generator, wells: pd.DataFrame) -> pd.DataFrame:
    """Mean daily rates in each month up to the last. A pad's wells share some luck that no column shows."""
    count, pad = len(wells), pd.factorize(wells["pad"])[0]
    ages = np.arange((LAST_MONTH - FIRST_MONTH).astype(int) + 1)[:, None]
    rock = (wells.porosity_pct / 8) ** 1.3 * wells.bench.map(BENCH_QUALITY)
    completion = (wells.proppant_t / 6500) ** 0.55 * (wells.stages / 35) ** 0.35
    luck = random.lognormal(0, 0.09, pad.max() + 1)[pad] * random.lognormal(0, 0.07, count)
    peak = 950 * (rock * completion * wells.operator.map(OPERATOR_SKILL)).to_numpy() * luck
    decline = 0.17 * (250 / wells.spacing_m.to_numpy()) ** 0.6 * random.lognormal(0, 0.12, count)
    curvature = random.uniform(0.8, 1.1, count)
    oil = peak / (1 + curvature * decline * ages) ** (1 / curvature) * np.where(ages == 0, 0.6, 1.0)
    oil *= np.where(random.random(oil.shape) < 0.03, random.uniform(0.4, 0.9, oil.shape), 1.0)  # downtime
    gas = oil * random.lognormal(0.2, 0.07, count) * (1 + ages / 60)
    months = wells.online.to_numpy(str).astype("datetime64[M]") + ages
    well, age = np.nonzero((months <= LAST_MONTH).T)
    rates = np.array([oil, gas])[:, age, well] * random.lognormal(0, 0.05, (2, len(age)))
    records = {
        "well": wells.well.to_numpy()[well],
        "date": months[age, well].astype("datetime64[D]").astype(str),
    }
    return pd.DataFrame(records | dict(zip(("oil", "gas"), rates.round().astype(int), strict=True)))


def save_field(folder: Path) -> None:
    """A producing field with wells of all ages, and next year's plan."""
    random = np.random.default_rng(SEED + 1)
    span = (LAST_MONTH - FIRST_MONTH).astype(int) - 2
    wells = drill_pads(random, "P", FIRST_MONTH + np.linspace(0, span, FIELD_PADS).astype(int))
    wells.to_csv(folder / "field_wells.csv", index=False)
    produce_monthly(random, wells).to_csv(folder / "field_production.csv", index=False)
    planned = drill_pads(random, "Q", LAST_MONTH + 2 * np.arange(1, PLANNED_PADS + 1))
    planned["programme"] = np.where(pd.factorize(planned["pad"])[0] % 2, "south", "north")
    planned.to_csv(folder / "field_plan.csv", index=False)


def save_pumps(path: Path) -> None:
    """Sand wears pumps out, and so does gas in deep wells. Sandy wells are the younger ones."""
    random = np.random.default_rng(SEED + 2)
    depth, sand = random.normal(2900, 300, PUMPS).round(-1), random.random(PUMPS) < 0.25
    gas, maker = random.beta(2, 5, PUMPS).round(2), random.choice(list("ABC"), PUMPS)
    rate = 0.3 * 2.5**sand * 2.0 ** ((gas > 0.3) & (depth > 3000)) * 1.4 ** (maker == "C")
    years = random.uniform(0.2, np.where(sand, 2, 6)).round(1)
    failures = random.poisson(rate * years)
    first_failure = years * (1 - random.random(PUMPS) ** (1 / np.maximum(failures, 1)))
    columns = {
        "id": [f"E{number:04}" for number in range(1, PUMPS + 1)],
        "depth_m": depth.astype(int),
        "sand": sand.astype(int),
        "gas_share": gas,
        "maker": maker,
        "years": years,
        "failures": failures,
        "repair_cost": random.gamma(3 * failures, 8 * depth).round(-2).astype(int),
        "run_days": np.ceil(365 * np.where(failures > 0, first_failure, years)).astype(int),
        "failed": (failures > 0).astype(int),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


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
    save_field(folder)
    save_pumps(folder / "pumps.csv")


if __name__ == "__main__":
    main(Path(__file__).parent)
