"""How far off the model was on rows that it had not seen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ftree_cli.data import Dataset
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.lookback import LookBack
from ftree_cli.models.model import HELD_OUT, LATER, Model, Scores
from ftree_cli.reports.page.markup import Section, joined, number, percent, table, tag

SUPPLIED = "supplied"


class Metric(NamedTuple):
    heading: str
    format: Callable[[float], str]
    meaning: str  # continues a sentence that starts with the heading


METRICS = {
    "mae": Metric("Typical miss", number, "is the mean absolute error, in the outcome's own unit"),
    "rmse": Metric("RMSE", number, "counts large misses more"),
    "r2": Metric(
        "Explained", percent, "is R\u00b2: 100% is perfect, and 0% is no better than those rows' average"
    ),
    "bias": Metric("Bias", number, "is the mean of forecast minus actual, so above 0 is too high"),
    "coverage": Metric("In the band", percent, "is the share of actual values inside the band"),
    "accuracy": Metric(
        "Called right", percent, "is the share of rows whose likeliest class was the true one"
    ),
    "base_rate": Metric(
        "Base rate", percent, "is how often always calling the commonest class would be right"
    ),
    "auc": Metric("AUC", number, "is 1 for a perfect ranking, and 0.5 for chance"),
    "log_loss": Metric("Log loss", number, "is lower when the probabilities are better"),
    "average_precision": Metric("Average precision", number, "is 1 when the positive rows all rank first"),
    "brier": Metric("Brier score", number, "is the mean squared error of the probabilities"),
    "deviance_explained": Metric(
        "Deviance explained", percent, "is 0% for a constant rate, and 100% at best"
    ),
    "concordance": Metric(
        "Concordance", number, "is 1 when higher hazards always fail first, and 0.5 for chance"
    ),
}


def measured_scores(forecaster: Forecaster, data: Dataset) -> Scores:
    return {found.response: found.metrics for found in LookBack.of(forecaster, data).scores()}


def accuracy_section(
    model: Model, measured: Scores, levels: Sequence[float], has_training_rows: bool
) -> Section:
    """`measured` has the scores of any supplied outcomes. They are optimistic if `has_training_rows`."""
    section, group = Section("How accurate it is"), model.schema.roles.group
    by_test = (model.errors.scores if model.errors else {}) | {SUPPLIED: measured}
    tests = {
        HELD_OUT: f"held-out groups by {group}" if group else "held-out rows",
        LATER: "later rows",
        SUPPLIED: "the supplied outcomes" + ", some seen in training" * has_training_rows,
    }
    found = {
        (response, test): scores[response]
        for response in model.schema.grids
        for test, scores in by_test.items()
        if scores.get(response)
    }
    if not found:
        section.findings.append("The model's accuracy has not been measured on rows that it did not see.")
        section.parts.append(tag("p", "The model holds no held-out errors. Supply rows with known outcomes."))
        return section
    text = "Held-out rows were forecast by fits that did not see them."
    if LATER in by_test:
        text += " Later rows were forecast from earlier rows alone, which is the fairer test for the future."
    metrics = [metric for metric in METRICS if any(metric in scores for scores in found.values())]
    rows = [
        [
            response,
            tests[test],
            *(METRICS[name].format(scores[name]) if name in scores else "" for name in metrics),
        ]
        for (response, test), scores in found.items()
    ]
    section.parts += [
        tag("p", text),
        table(
            ["Outcome", "Tested on", *(METRICS[metric].heading for metric in metrics)], rows, text_columns=2
        ),
        tag("p", " ".join(f"{METRICS[metric].heading} {METRICS[metric].meaning}." for metric in metrics)),
    ]
    if levels:
        section.parts.append(tag("p", _bands_text(model, levels, bool(measured) and not has_training_rows)))
    # Summarise each response by its last unbiased test, which is the closest to real use.
    fairest = {response: test for response, test in found if test != SUPPLIED or not has_training_rows}
    for response, test in fairest.items():
        section.findings.append(f"On {tests[test]}, {_verdict(response, found[response, test], levels)}.")
    return section


def _verdict(response: str, scores: dict[str, float], levels: Sequence[float]) -> str:
    if "accuracy" in scores:
        right, by_chance = percent(scores["accuracy"]), percent(scores["base_rate"])
        return f"{response} was called right {right} of the time, against a base rate of {by_chance}"
    if "concordance" in scores:
        return f"the higher hazard had the earlier event in {percent(scores['concordance'])} of pairs"
    text = f"forecasts of {response} typically missed by {number(scores['mae'])}"
    # R^2 would give the model the credit for the rows' exposures.
    explained = scores.get("deviance_explained", scores["r2"])
    if explained > 0:
        whole = "the deviance" if "deviance_explained" in scores else "the differences between rows"
        text += f", and explained {percent(explained)} of {whole}"
    elif explained <= 0:
        text += ", and did no better than those rows' own average"
    if "coverage" in scores:
        text += (
            f". The {percent(levels[-1] - levels[0])} band held {percent(scores['coverage'])} of the values"
        )
    return text


def _bands_text(model: Model, levels: Sequence[float], is_measured: bool) -> str:
    assert model.errors
    text = (
        f"Bands are set so that {percent(levels[-1] - levels[0])} of held-out values fall inside, with "
        f"{percent(levels[0])} below and {percent(1 - levels[-1])} above."
    )
    factors = {name: bands.pointwise.later_factor for name, bands in model.errors.bands.items()}
    if wider := [
        f"{factor:.2f} times as wide for {name}" for name, factor in factors.items() if factor > 1.005
    ]:
        text += f" To hold as many of the later rows' values, their bands are {joined(wider)}."
    return text if is_measured else text + " No new outcomes were supplied to check that on."
