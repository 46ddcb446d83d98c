"""The solvers against their optimality conditions, scikit-learn and brute force."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Lasso, LogisticRegression, MultiTaskLasso, TweedieRegressor
from statsmodels.duration.hazard_regression import PHReg

from ftree_cli.rules.bitsets import pack, unpack
from ftree_cli.rules.cox import Cox
from ftree_cli.rules.descent import Penalty
from ftree_cli.rules.design import Design, Fit
from ftree_cli.rules.forward import LEAST_GAIN, ForwardSelection
from ftree_cli.rules.gaps import GappyComponents, GappyPoints
from ftree_cli.rules.lasso import Convergence, solve, strength_of_first_entry
from ftree_cli.rules.losses import Binomial, Loss, Multinomial, Tweedie
from ftree_cli.rules.problems import Gram, problem_for

EXACT = Convergence(1e-6, 500)
FAMILIES = ["number", "curve", "binomial", "multinomial", "poisson", "tweedie", "gamma", "gaps"]


def overlapping_design(rows=333, rules=80):
    """A design, its plain matrix, and three signals."""
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(4, rows))
    first, second = (x[rng.integers(4, size=rules)] < rng.normal(0.3, 0.6, (rules, 1)) for _ in range(2))
    dense, flags = np.vstack([np.ones(rows), 0.4 * x]), first & second
    signals = np.array([x[0] * (x[1] > 0), np.abs(x[2]) - x[0] / 2, 1.0 * flags[3]])
    return (
        Design(dense, pack(flags)),
        np.vstack([dense, flags]).T,
        signals + rng.normal(0, 0.3, signals.shape),
    )


def even_penalty(design, strength, signs=None):
    prices = np.r_[0.0, np.full(len(design) - 1, strength)]
    return Penalty(prices, np.zeros(len(design)) if signs is None else signs)


def solved(design, loss, penalty):
    """Weights for all terms."""
    fit = solve(problem_for(loss, Gram(design)), Fit.constant(loss.baseline()), penalty, EXACT)
    weights = np.zeros((len(fit.weights), len(design)))
    weights[:, fit.terms] = fit.weights
    return weights


def loss_of(family, signals):
    rng = np.random.default_rng(0)
    if family == "gaps":
        basis = np.linalg.qr(rng.normal(size=(7, 3)))[0].T.copy()
        return GappyComponents.of(signals, signals.T @ basis, rng.random((signals.shape[1], 7)) < 0.7, basis)
    means, offsets = np.exp(signals[:1]), rng.normal(0, 0.5, signals.shape[1])
    return {
        "number": Loss(signals[:1]),
        "curve": Loss(signals),
        "binomial": Binomial(1.0 * (signals[:1] > 0)),
        "multinomial": Multinomial(np.eye(3)[:, signals.argmax(axis=0)].copy()),
        "poisson": Tweedie(1.0 * rng.poisson(means * np.exp(offsets)), 1.0, offsets),
        "tweedie": Tweedie(rng.gamma(rng.poisson(means)), 1.5, offsets),
        "gamma": Tweedie(means * rng.gamma(3, 1 / 3, means.shape), 2.0, offsets),
        "cox": Cox(1.0 * (rng.random(means.shape) < 0.7), np.ceil(4 * rng.exponential(1 / means[0]))),
    }[family]


@pytest.mark.parametrize("rows", [5, 64, 333, 2500])
def test_bitset_products_equal_plain_ones(rows):
    design, matrix, signals = overlapping_design(rows)
    terms, weights = np.array([0, 2, 7, 30, 84]), np.arange(10.0).reshape(2, 5)
    np.testing.assert_allclose(design.products(signals), signals @ matrix / rows, atol=1e-12)
    gram = Gram(design)
    slots = gram.slots(terms)
    np.testing.assert_allclose(gram.table[slots], matrix[:, terms].T @ matrix / rows, atol=1e-12)
    np.testing.assert_allclose(design.squares(), (matrix**2).mean(axis=0))
    np.testing.assert_allclose(design.scores(Fit(terms, weights)), weights @ matrix[:, terms].T)
    weighted = matrix.T * signals[0] ** 2 @ matrix / rows
    np.testing.assert_allclose(design.hessian(signals[0] ** 2), weighted, atol=1e-5)


@pytest.mark.parametrize("strength", [0.05, 0.003])
@pytest.mark.parametrize("family", FAMILIES)
def test_optimality_conditions_hold(family, strength):
    design, matrix, signals = overlapping_design()
    loss = loss_of(family, signals)
    weights = solved(design, loss, even_penalty(design, strength))
    nudges = 1e-5 * np.eye(len(weights))[:, :, None]  # differentiate the loss itself, numerically
    scores = weights @ matrix.T
    slopes = np.array([loss.errors(scores - h) - loss.errors(scores + h) for h in nudges]) @ matrix
    slopes /= 2e-5 * len(matrix)
    lengths = np.linalg.norm(weights[:, 1:], axis=0)
    used = lengths > 0
    assert used.any() and not used.all()
    np.testing.assert_allclose(slopes[:, 0], 0, atol=1e-6)
    paid = strength * weights[:, 1:][:, used] / lengths[used]
    np.testing.assert_allclose(slopes[:, 1:][:, used], paid, atol=1e-3 * strength)
    assert np.linalg.norm(slopes[:, 1:], axis=0).max() <= 1.001 * strength


@pytest.mark.parametrize("family", FAMILIES)
def test_a_row_weight_equals_repeating_the_row(family):
    design, _, signals = overlapping_design()
    loss, copies = loss_of(family, signals), np.random.default_rng(0).integers(1, 5, design.rows)
    rows, row_weights = np.arange(design.rows).repeat(copies), copies / copies.mean()
    repeated = Design(design.dense[:, rows], pack(unpack(design.bits, design.rows)[:, rows]))
    design, penalty = replace(design, row_weights=row_weights), even_penalty(design, 0.01)
    np.testing.assert_allclose(design.squares(), repeated.squares())
    found = solved(design, replace(loss, row_weights=row_weights), penalty)
    expected, terms = solved(repeated, loss.take(rows), penalty), np.arange(len(design))
    np.testing.assert_allclose(
        design.scores(Fit(terms, found)), design.scores(Fit(terms, expected)), atol=1e-3
    )
    chosen = [
        ForwardSelection(Gram(each), targets, penalty.signs, 10).grow_to(8, swaps=True).tolist()
        for each, targets in ((design, signals), (repeated, signals[:, rows]))
    ]
    assert chosen[0] == chosen[1]


@pytest.mark.parametrize("family", FAMILIES)
def test_outcomes_that_move_toward_a_forecast_lose_that_share_of_their_residuals(family):
    loss = loss_of(family, overlapping_design()[2])
    scores = np.random.default_rng(0).normal(size=loss.targets.shape)
    found = loss.shrunk_toward(scores, 0.25).residuals(scores)
    np.testing.assert_allclose(found, 0.75 * loss.residuals(scores), atol=1e-9)


def test_the_weighted_lasso_agrees_with_scikit_learn():
    design, matrix, signals = overlapping_design()
    sample_weight = np.random.default_rng(0).lognormal(size=design.rows)
    row_weights = sample_weight / sample_weight.mean()
    loss = Loss(signals[:1], row_weights=row_weights)
    weights = solved(replace(design, row_weights=row_weights), loss, even_penalty(design, 0.004))
    peer = Lasso(0.004, tol=1e-12, max_iter=10**5).fit(matrix[:, 1:], signals[0], sample_weight)
    np.testing.assert_allclose(matrix @ weights[0], peer.predict(matrix[:, 1:]), atol=1e-5)


def test_only_observed_points_count():
    rng = np.random.default_rng(0)
    curves, basis, scores = rng.normal(size=(50, 11)), rng.normal(size=(3, 11)), rng.normal(size=(3, 20))
    observed, rows = rng.random((50, 11)) < 0.8, np.arange(10, 50, 2)
    expected = np.square((curves[rows] - scores.T @ basis) * observed[rows]).sum(axis=1) / 2
    by_component = GappyComponents.of(np.zeros((3, 50)), curves, observed, basis)
    np.testing.assert_allclose(by_component.take(rows).errors(scores), expected)
    np.testing.assert_allclose(
        GappyPoints(curves.T, observed.T).take(rows).errors(basis.T @ scores), expected
    )


@pytest.mark.parametrize("positive", [False, True])
def test_the_lasso_agrees_with_scikit_learn(positive):
    design, matrix, signals = overlapping_design()
    weights = solved(
        design, Loss(signals[:1]), even_penalty(design, 0.004, np.full(len(design), 1.0 * positive))
    )
    peer = Lasso(0.004, positive=positive, tol=1e-12, max_iter=10**5).fit(matrix[:, 1:], signals[0])
    np.testing.assert_allclose(matrix @ weights[0], peer.predict(matrix[:, 1:]), atol=1e-5)


def test_the_group_lasso_agrees_with_scikit_learn():
    design, matrix, signals = overlapping_design()
    weights = solved(design, Loss(signals), even_penalty(design, 0.006))
    peer = MultiTaskLasso(0.006, tol=1e-12, max_iter=10**5).fit(matrix[:, 1:], signals.T)
    np.testing.assert_allclose(matrix @ weights.T, peer.predict(matrix[:, 1:]), atol=1e-5)


def test_the_logistic_lasso_agrees_with_scikit_learn():
    design, matrix, signals = overlapping_design()
    loss = loss_of("binomial", signals)
    weights = solved(design, loss, even_penalty(design, 0.01))
    peer = LogisticRegression(alpha=0.01 * len(matrix), l1_ratio=1, solver="saga", tol=1e-9, max_iter=10**5)
    peer.fit(matrix[:, 1:], loss.targets[0])
    np.testing.assert_allclose(matrix @ weights[0], peer.decision_function(matrix[:, 1:]), atol=1e-3)


@pytest.mark.parametrize("family", ["poisson", "tweedie", "gamma"])
def test_the_log_link_families_agree_with_scikit_learn(family):
    """It has no offsets, so it fits the rates, with the weights that give the same deviance."""
    design, matrix, signals = overlapping_design(rules=8)
    loss = loss_of(family, signals)
    weights, exposures = solved(design, loss, even_penalty(design, 1e-9)), np.exp(loss.offsets)
    peer = TweedieRegressor(power=loss.power, alpha=0, link="log", solver="newton-cholesky", tol=1e-12)
    peer.fit(matrix[:, 1:], loss.targets[0] / exposures, exposures ** (2 - loss.power))
    np.testing.assert_allclose(np.exp(matrix @ weights[0]), peer.predict(matrix[:, 1:]), rtol=1e-4)


def test_cox_agrees_with_statsmodels_on_tied_times():
    design, matrix, signals = overlapping_design(rules=8)
    loss = loss_of("cox", signals)
    peer = PHReg(loss.times, matrix[:, 1:], loss.targets[0], ties="efron")
    assert len(np.unique(loss.times)) < len(matrix) / 5
    weights = solved(design, loss, even_penalty(design, 1e-9))[0, 1:]
    np.testing.assert_allclose(weights, peer.fit().params, atol=1e-4)
    assert -loss.errors((matrix[:, 1:] @ weights)[None]).sum() == pytest.approx(peer.loglike(weights))
    weights = solved(design, loss, even_penalty(design, 0.01))[0, 1:]
    slopes, used = peer.score(weights) / len(matrix), weights != 0
    np.testing.assert_allclose(slopes[used], 0.01 * np.sign(weights[used]), atol=1e-5)
    assert not used.all() and np.abs(slopes).max() < 0.01001


def test_without_ties_a_cox_weight_counts_as_breslow_counts_repeated_rows():
    design, matrix, signals = overlapping_design(rules=8)
    rng, rows = np.random.default_rng(0), design.rows
    times, events, copies = (
        rng.exponential(np.exp(-signals[0])),
        rng.random(rows) < 0.7,
        rng.integers(1, 4, rows),
    )
    loss = Cox(1.0 * events[None], times, row_weights=copies / copies.mean())
    weights = solved(replace(design, row_weights=loss.row_weights), loss, even_penalty(design, 1e-9))[0, 1:]
    peer = PHReg(*(each.repeat(copies, axis=0) for each in (times, matrix[:, 1:], events)), ties="breslow")
    np.testing.assert_allclose(weights, peer.fit().params, atol=1e-4)


def test_the_first_term_enters_where_the_path_starts():
    design, _, signals = overlapping_design()
    loss = Loss(signals)
    problem, constant = problem_for(loss, Gram(design)), Fit.constant(loss.baseline())
    first = strength_of_first_entry(problem, constant, even_penalty(design, 1.0))
    sizes = [solve(problem, constant, even_penalty(design, first * f), EXACT).size for f in (1.001, 0.999)]
    assert sizes == [0, 1]


@pytest.mark.parametrize("columns", [1, 3])
def test_forward_selection_is_greedy_and_no_swap_improves_it(columns):
    design, matrix, signals = overlapping_design(rules=30)
    targets = signals[:columns]

    def error(terms):
        used = matrix[:, list(terms)]
        return np.square(targets.T - used @ np.linalg.lstsq(used, targets.T)[0]).sum()

    selection, greedy = ForwardSelection(Gram(design), targets, np.zeros(len(design)), 10), [0]
    for size in range(1, 5):
        greedy.append(min(range(len(design)), key=lambda term: error([*greedy, term])))
        assert selection.grow_to(size, swaps=False).tolist() == sorted(greedy)
    for size in (4, 7, 10):
        chosen = set(selection.grow_to(size, swaps=True).tolist())
        swaps = itertools.product(chosen - {0}, range(len(design)))
        assert len(chosen) == size + 1
        assert min(error(chosen - {out} | {new}) for out, new in swaps) >= (1 - LEAST_GAIN) * error(chosen)
