"""Estimators and significance tests. The unit is the task, since trials of one task are not independent."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

from rubric.analysis.wilson import score_interval

ALPHA = 0.05
POWER = 0.8
MIN_TASKS = math.ceil(1 - math.log2(ALPHA))
"""A two-sided sign test on fewer differences than this cannot reach `ALPHA`."""
MIN_CORRELATED = 5
"""A rank correlation of fewer points cannot reach `ALPHA`: with four, the smallest two-sided p is 2/24."""

_Z = float(special.ndtri(1 - ALPHA / 2))
_Z_POWER = float(special.ndtri(POWER))
_RESAMPLES = 20_000
_MAX_EXACT_OPERATIONS = 30_000_000
_TOLERANCE = 1e-9

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class RateEstimate:
    value: float
    ci: tuple[float, float]
    se_naive: float | None
    se_clustered: float | None


@cache
def _t_critical(degrees: int) -> float:
    return float(special.stdtrit(degrees, 1 - ALPHA / 2))


def effective_clusters(sizes: Iterable[float]) -> float:
    """Kish's effective number of clusters, from the number of episodes in each."""
    counts = np.fromiter(sizes, dtype=float)
    return float(counts.sum() ** 2 / (counts @ counts))


def clustered_rate(clusters: Iterable[tuple[int, int]]) -> RateEstimate:
    """A rate from each cluster's passes and episodes, with a 95% interval.

    The standard error is the cluster-robust one (Liang and Zeger, 1986) with the factor G/(G-1). It gives an
    effective sample size, shrunk by (z/t)^2 as in Korn and Graubard (1998). We depart from them in putting
    that size into Wilson's interval, not Clopper and Pearson's, and in holding it between Kish's effective
    number of clusters and the number of episodes. At 0% and 100%, where the data say nothing of how alike
    trials are, the lower bound is used. With one trial a task this is Wilson's interval.
    """
    passes, sizes = np.array(list(clusters), dtype=float).T
    total, groups = float(sizes.sum()), len(sizes)
    rate = float(passes.sum()) / total
    variance = rate * (1 - rate)
    size = effective_clusters(sizes)
    naive = clustered = None
    if variance and groups > 1:
        residuals = passes - rate * sizes
        naive = math.sqrt(variance / (total - 1))
        clustered = math.sqrt(groups / (groups - 1) * float(residuals @ residuals)) / total
        effective = variance / clustered**2 if clustered > _TOLERANCE else total
        size = max(size, min(effective, total) * (_Z / _t_critical(groups - 1)) ** 2)
    return RateEstimate(rate, score_interval(rate * size, size), naive, clustered)


def clustered_mean_interval(clusters: Iterable[tuple[float, int]]) -> tuple[float, float]:
    """A 95% interval for the mean of scores from 0 to 1, from each cluster's total and episodes.

    It is built like `clustered_rate`'s, but scores can vary less than passes do, so the effective sample size
    may exceed the number of episodes. The variance includes one more cluster that varies as much as a rate
    can, so that a few equal scores do not give an interval of no width.
    """
    totals, sizes = np.array(list(clusters), dtype=float).T
    episodes, groups = float(sizes.sum()), len(sizes)
    mean = min(1.0, float(totals.sum()) / episodes)
    size = effective_clusters(sizes)
    if 0 < mean < 1 and groups > 1:
        residuals = totals - mean * sizes
        variance = groups / (groups - 1) * float(residuals @ residuals) / episodes**2
        effective = 1 / (variance / (mean * (1 - mean)) + 1 / size**2)
        size = max(size, effective * (_Z / _t_critical(groups - 1)) ** 2)
    return score_interval(mean * size, size)


def pass_hat_k(passes: int, trials: int, k: int) -> float:
    """The unbiased estimate of the probability that all k trials pass (tau-bench: Yao et al., 2024)."""
    return math.comb(passes, k) / math.comb(trials, k)


def pass_at_k(passes: int, trials: int, k: int) -> float:
    """The unbiased estimate of the probability that at least one of k trials passes (Chen et al., 2021)."""
    return 1 - pass_hat_k(trials - passes, trials, k)


def sign_flip_test(differences: Sequence[float]) -> float:
    """The two-sided p-value of Fisher's paired permutation test.

    Where the differences are all one size, as with one trial a task, this is the exact McNemar test. It is
    exact too where they are simple fractions. Otherwise it takes seeded resamples, and counts the observed
    one among them (Phipson and Smyth, 2010).
    """
    signed = _nonzero(differences)
    if not len(signed):
        return 1.0
    sizes = np.sort(np.abs(signed))
    if sizes[-1] - sizes[0] <= _TOLERANCE * sizes[-1]:
        fewer = min(int((signed > 0).sum()), int((signed < 0).sum()))
        return min(1.0, 2 * float(special.bdtr(fewer, len(signed), 0.5)))
    steps = _as_integers(signed / sizes[-1])
    return _resampled_p_value(sizes, abs(float(signed.sum()))) if steps is None else _exact_p_value(steps)


def _nonzero(differences: Sequence[float]) -> Floats:
    values = np.asarray(differences, dtype=float)
    kept: Floats = values[np.abs(values) > _TOLERANCE * np.abs(values).max(initial=0)]
    return kept


def _as_integers(shares: Floats) -> list[int] | None:
    """Scale the values to integers, or return None if that would make the exact test too slow."""
    scale = 1
    for share in np.unique(np.abs(shares).round(12)):
        fraction = Fraction(float(share)).limit_denominator(1000)
        scale = math.lcm(scale, fraction.denominator)
        if abs(fraction - float(share)) > _TOLERANCE or scale * len(shares) ** 2 > _MAX_EXACT_OPERATIONS:
            return None
    return [round(share * scale) for share in shares.tolist()]


def _exact_p_value(differences: list[int]) -> float:
    """The exact p-value. The distribution of the positive values' sum is built one sign flip at a time."""
    smaller_sum = min(
        sum(step for step in differences if step > 0), -sum(step for step in differences if step < 0)
    )
    probabilities = np.zeros(smaller_sum + 1)
    probabilities[0] = 1
    for step in map(abs, differences):
        probabilities[step:] += probabilities[:-step].copy()
        probabilities /= 2
    return min(1.0, 2 * float(probabilities.sum()))


def _resampled_p_value(sizes: Floats, observed: float) -> float:
    """The p-value from every sign assignment if there are few, and otherwise from a seeded sample of them."""
    threshold = observed - _TOLERANCE * float(sizes.sum())
    if 2 ** len(sizes) <= _RESAMPLES:
        kept = (np.arange(2 ** len(sizes))[:, None] >> np.arange(len(sizes))) & 1
        return float(np.mean(np.abs(2 * (kept @ sizes) - sizes.sum()) >= threshold))
    # Each random byte picks one of the 256 signed sums of eight differences.
    signs = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * 2.0 - 1
    random = np.random.default_rng(0)
    totals = np.zeros(_RESAMPLES)
    for block in np.pad(sizes, (0, -len(sizes) % 8)).reshape(-1, 8):
        totals += (signs @ block)[random.integers(256, size=_RESAMPLES, dtype=np.uint8)]
    return (1 + int((np.abs(totals) >= threshold).sum())) / (1 + _RESAMPLES)


@dataclass(frozen=True)
class PairedPrecision:
    """A difference's confidence interval, and the minimum detectable effect."""

    ci: tuple[float, float] | None
    detectable: float | None


def paired_precision(differences: Sequence[float], is_rate: bool) -> PairedPrecision:
    """A 95% interval for the mean difference, and the minimum effect detectable with 80% power.

    The interval is Bonett and Price's (2012) for paired proportions, which adds one task in each direction.
    We use t in place of z, and size those two tasks by the root mean square of the nonzero differences, so
    that it also works for several trials and for other metrics. The detectable effect is (t + z at the power)
    standard errors, and never less than is needed for `MIN_TASKS` tasks to differ.
    """
    changed, tasks = _nonzero(differences), len(differences)
    if tasks < 2 or not (len(changed) or is_rate):
        return PairedPrecision((-1.0, 1.0) if is_rate else None, None)
    step = math.sqrt(float(changed @ changed) / len(changed)) if len(changed) else 1.0
    padded = np.array([*differences, step, -step])
    error = float(padded.std()) / math.sqrt(len(padded))
    centre, observed = float(padded.mean()), math.fsum(differences) / tasks
    low = min(centre - _t_critical(tasks - 1) * error, observed)
    high = max(centre + _t_critical(tasks - 1) * error, observed)
    sign_test_minimum = float(special.gammaincinv(MIN_TASKS, POWER)) * step / tasks
    detectable = max((_t_critical(tasks - 1) + _Z_POWER) * error, sign_test_minimum)
    if is_rate:
        low, high, detectable = max(low, -1.0), min(high, 1.0), min(detectable, 1.0)
    return PairedPrecision((low, high), detectable if tasks >= MIN_TASKS else None)


def holm(p_values: Sequence[float]) -> list[float]:
    """The step-down adjustment of Holm (1979), in the order given."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def spearman(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Spearman's rho, with tied ranks averaged. None for fewer than three points or a constant input."""
    if len(first) < 3 or len(set(first)) < 2 or len(set(second)) < 2:
        return None
    return float(np.corrcoef(_ranks(first), _ranks(second))[0, 1])


def _ranks(values: Sequence[float]) -> Floats:
    # scipy.stats has this, but importing it takes longer than a small report does.
    _, indices, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((ties.cumsum() - (ties - 1) / 2)[indices], dtype=float)
