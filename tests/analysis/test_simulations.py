"""Seeded simulations in which tasks differ in difficulty. `pytest -s` prints the measured rates."""

import numpy as np
import pytest

from rubric.analysis.comparison import compare
from rubric.analysis.ladder import build_ladder
from rubric.analysis.metrics import PASS_RATE
from rubric.analysis.statistics import (
    ALPHA,
    clustered_mean_interval,
    clustered_rate,
    paired_precision,
    sign_flip_test,
)
from rubric.analysis.variants import Variant
from tests.analysis.builders import dataset_of, result

pytestmark = pytest.mark.slow

SHAPES = [(10, 10), (20, 5), (50, 4), (60, 10), (200, 1)]


@pytest.mark.parametrize(("tasks", "trials"), SHAPES)
@pytest.mark.parametrize(("a", "b"), [(0.5, 0.7), (2, 2), (0.5, 4)])
def test_intervals_cover_the_true_rate(tasks, trials, a, b):
    rng = np.random.default_rng(1)
    runs = rng.binomial(trials, rng.beta(a, b, (1000, tasks))).tolist()
    intervals = [clustered_rate((passed, trials) for passed in run).ci for run in runs]
    covered = np.mean([low <= a / (a + b) <= high for low, high in intervals])
    print(f"coverage {covered:.3f}")
    assert 0.93 <= covered <= 0.99


def differences(rng, tasks, trials, gain):
    """Each task has a difficulty that the models share, and a random effect for each model."""
    shared = 0.1 + 0.65 * rng.beta(0.6, 0.6, tasks)
    a, b = (rng.binomial(trials, shared + lift + rng.uniform(-0.1, 0.1, tasks)) for lift in (0, gain))
    return ((b - a) / trials).tolist()


@pytest.mark.parametrize(("tasks", "trials"), SHAPES)
def test_equal_models_are_seldom_called_different(tasks, trials):
    rng = np.random.default_rng(2)
    alarms = np.mean([sign_flip_test(differences(rng, tasks, trials, 0)) < ALPHA for _ in range(1000)])
    print(f"false alarms {alarms:.3f}")
    assert alarms <= 0.055


@pytest.mark.parametrize(("tasks", "trials"), SHAPES)
def test_paired_intervals_cover_the_true_gain(tasks, trials):
    rng = np.random.default_rng(3)
    intervals = [paired_precision(differences(rng, tasks, trials, 0.1), True).ci for _ in range(1000)]
    covered = np.mean([low <= 0.1 <= high for low, high in intervals])
    print(f"paired coverage {covered:.3f}")
    assert 0.93 <= covered <= 0.99


def test_the_detectable_effect_is_found_about_four_times_in_five():
    rng = np.random.default_rng(4)
    gain = np.mean([paired_precision(differences(rng, 200, 1, 0), True).detectable for _ in range(50)])
    found = np.mean([sign_flip_test(differences(rng, 200, 1, gain)) < ALPHA for _ in range(1000)])
    print(f"power {found:.3f} at {gain:.3f}")
    assert 0.7 <= found <= 0.88


def simulated_dataset(rng, gains, tasks, trials):
    difficulty = 0.85 * rng.beta(0.6, 0.6, tasks)
    return dataset_of(
        result(task, rng.random() < rate + gain, f"m{model}", trial, checks=[])
        for model, gain in enumerate(gains)
        for task, rate in enumerate(difficulty)
        for trial in range(trials)
    )


def test_a_gain_of_fifteen_points_over_two_hundred_tasks_is_found():
    rng = np.random.default_rng(5)
    verdicts = []
    for _ in range(100):
        groups = simulated_dataset(rng, [0, 0.15], 200, 1).groups
        [found] = compare([(Variant("a", groups["m0"], 0), Variant("b", groups["m1"], 0))], PASS_RATE)
        verdicts.append(found.verdict)
    print(f"found {verdicts.count('better')} of 100")
    assert verdicts.count("better") >= 85
    assert "worse" not in verdicts


def test_a_ladder_of_equal_models_seldom_separates_any_pair():
    rng = np.random.default_rng(6)
    ladders = [build_ladder(simulated_dataset(rng, [0] * 5, 30, 3)) for _ in range(100)]
    alarms = sum(any(test.separated for test in tests) for _, tests in ladders)
    print(f"ladders with a false gap: {alarms} of 100")
    assert alarms <= 5


@pytest.mark.parametrize(("tasks", "trials"), SHAPES)
@pytest.mark.parametrize(("a", "b"), [(0.5, 0.7), (8, 4), (0.5, 4)])
def test_intervals_cover_the_true_mean_score(tasks, trials, a, b):
    """An episode's score is the share of ten checks that it passes."""
    rng = np.random.default_rng(7)
    runs = (rng.binomial(10 * trials, rng.beta(a, b, (500, tasks))) / 10).tolist()
    intervals = [clustered_mean_interval((total, trials) for total in run) for run in runs]
    covered = np.mean([low <= a / (a + b) <= high for low, high in intervals])
    print(f"score coverage {covered:.3f}")
    assert covered >= 0.93
