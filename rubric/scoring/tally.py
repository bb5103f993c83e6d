"""The running counts behind a run's summary. Their size does not grow with the number of episodes."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from typing import NamedTuple

from rubric.judging.counting import VOTE_MISSING
from rubric.judging.usage import Usage
from rubric.model.result import ResultRecord
from rubric.results.credit import credit_of
from rubric.results.outcomes import Outcome, check_status, outcome_of, tally_outcomes
from rubric.scoring.run_summary import CheckCounts, MeanScores, ModelCounts, RunSummary, StatusCounts
from rubric.scoring.verdict import THRESHOLD_ERROR, is_broken

# Scores are added as whole numbers, so that their sum does not depend on how the work was divided.
_SCORE_UNIT = 10**9
# A mean of such numbers is no further than this from the true one.
MEAN_ROUNDING = 0.5 / _SCORE_UNIT

_Counts = Counter[tuple[str, Outcome]]
"""Counts by stored status and outcome."""

_EpisodeRef = tuple[float, int, str, str]
"""An episode's sort key (0 or its score), position in the input, id and model."""
_MAX_NAMED = 3


class CheckKey(NamedTuple):
    """`name` is as written, before f-strings are filled. `role` is `penalty` if the weight is negative."""

    at: str
    rubric: str
    name: str
    role: str


class NamedEpisode(NamedTuple):
    """An episode that a failed gate names. `score` is set only where episodes are chosen by their score."""

    id: str
    model: str
    score: float | None = None


class RunTally:
    """Each worker keeps its own, and the main process merges them.

    It also keeps a few episodes for a failed gate to name. They are chosen by their position in the input, so
    they do not depend on how the work was divided, or on the order in which the judge answered.
    """

    def __init__(self) -> None:
        self.models: defaultdict[str, _Counts] = defaultdict(Counter)
        self.checks: dict[CheckKey, _Counts] = {}
        self.thresholds: defaultdict[CheckKey, _Counts] = defaultdict(Counter)
        self.faults: Counter[str] = Counter()
        # The questions that a votes file answered, and those that it lacked.
        self.replayed = Usage()
        self._scores: Counter[str] = Counter()
        self._raw_scores: Counter[str] = Counter()
        # The credit of numeric records and of penalties. That of the others is their number of passes.
        self._credit: Counter[tuple[str, ...]] = Counter()
        self._numeric_passes: Counter[tuple[str, ...]] = Counter()
        self._fault_examples: dict[str, str] = {}
        self._first_failing: list[_EpisodeRef] = []
        self._first_failing_check: defaultdict[tuple[str, ...], list[_EpisodeRef]] = defaultdict(list)
        self._lowest_scoring: list[_EpisodeRef] = []

    def add(self, result: ResultRecord, position: int) -> None:
        """Count a result. `position` is the number of episodes that come before it in this tally's input."""
        episode = (0.0, position, result.id, result.model)
        if result.status != "pass":
            _keep_smallest(self._first_failing, episode)
        if result.score < 1:
            _keep_smallest(self._lowest_scoring, (result.score, position, result.id, result.model))
        self.models[result.model][result.status, outcome_of(result.status, result)] += 1
        self._scores[result.model] += round(result.score * _SCORE_UNIT)
        self._raw_scores[result.model] += round(result.raw_score * _SCORE_UNIT)
        for check in result.checks:
            role = "penalty" if check.weight < 0 else check.role
            # A plain tuple finds the same entry as a `CheckKey`, and is much faster to build.
            key = (check.at, check.rubric, check.template or check.name, role)
            statuses = self.checks.get(key)  # type: ignore[call-overload]
            if statuses is None:
                statuses = self.checks[CheckKey(*key)] = Counter()
            if (status := check_status(check, result)) != "pass":
                _keep_smallest(self._first_failing_check[key], episode)
                if check.skipped:
                    statuses["skipped", "skipped"] += 1
                    continue
            statuses[check.status, outcome_of(status, result)] += 1
            if check.value is not None:
                self._credit[key] += round(credit_of(check) * _SCORE_UNIT)
                self._numeric_passes[key] += check.status == "pass"
            elif check.charged is False:
                self._credit[key] += _SCORE_UNIT
            for judgement in check.judgements:
                is_missing = any(vote.code == VOTE_MISSING for vote in judgement.votes)
                self.replayed.missing += is_missing
                self.replayed.replayed += not is_missing
            if check.status == "error":
                reason = check.reason
                if check.code == VOTE_MISSING:
                    # `closest` is the episode's own text, which would read as the nearest recorded question.
                    reason = reason.removesuffix(f"; closest {check.closest}")
                self._add_fault(check.code or "", result, f", {check.at}: {reason}")
        for threshold in result.thresholds:
            name = f"pass if {threshold.rule}"
            self.thresholds[CheckKey(threshold.at, threshold.rubric, name, "threshold")][
                threshold.status, outcome_of(threshold.status, result)
            ] += 1
            # An error that checks caused has been counted with them.
            if is_broken(threshold) or (
                threshold.status == "error" and all(check.status != "error" for check in result.checks)
            ):
                self._add_fault(threshold.code or "", result, f", {threshold.at}: {threshold.reason}")
        if result.code is not None and result.code not in ("check_error", THRESHOLD_ERROR):
            self._add_fault(result.code, result, f": {result.error}")

    def _add_fault(self, code: str, result: ResultRecord, detail: str) -> None:
        self.faults[code] += 1
        # A default id counts rows and a source counts lines, so one episode's source can be another's id.
        self._fault_examples.setdefault(code, f"episode `{result.id}` (read from {result.source}){detail}")

    def merge(self, other: "RunTally", offset: int) -> None:
        """Add another tally's counts. `offset` is the position of its first episode in this tally's input."""
        for kept, episodes in (
            (self._first_failing, other._first_failing),
            (self._lowest_scoring, other._lowest_scoring),
            *((self._first_failing_check[key], each) for key, each in other._first_failing_check.items()),
        ):
            for rank, position, episode_id, model in episodes:
                _keep_smallest(kept, (rank, offset + position, episode_id, model))
        for model, statuses in other.models.items():
            self.models[model].update(statuses)
        for key, statuses in other.checks.items():
            self.checks.setdefault(key, Counter()).update(statuses)
        for key, statuses in other.thresholds.items():
            self.thresholds[key].update(statuses)
        self._scores.update(other._scores)
        self._raw_scores.update(other._raw_scores)
        self._credit.update(other._credit)
        self._numeric_passes.update(other._numeric_passes)
        self.faults.update(other.faults)
        self.replayed += other.replayed
        self._fault_examples = other._fault_examples | self._fault_examples

    def first_failing(self) -> list[NamedEpisode]:
        """The first few episodes that did not pass."""
        return [NamedEpisode(episode_id, model) for _, _, episode_id, model in self._first_failing]

    def first_failing_checks(self, keys: Iterable[CheckKey]) -> list[NamedEpisode]:
        """The first few episodes in which one of these checks did not pass."""
        episodes = sorted({each for key in keys for each in self._first_failing_check.get(key, ())})
        return [NamedEpisode(episode_id, model) for _, _, episode_id, model in episodes[:_MAX_NAMED]]

    def lowest_scoring(self, under: float) -> list[NamedEpisode]:
        """The few episodes with the lowest scores, of those that score less than `under`."""
        return [
            NamedEpisode(name, model, score)
            for score, _, name, model in self._lowest_scoring
            if score < under
        ]

    @property
    def pass_rate(self) -> float:
        return _status_counts(self._all_episodes())["pass_rate"]

    def mean_scores(self, models: Iterable[str]) -> MeanScores:
        models = list(models)
        episodes = sum(self.models[model].total() for model in models) or 1
        return {
            "mean_score": sum(self._scores[model] for model in models) / _SCORE_UNIT / episodes,
            "mean_raw_score": sum(self._raw_scores[model] for model in models) / _SCORE_UNIT / episodes,
        }

    def credit(self, key: CheckKey) -> float:
        """The sum of `credit_of` over a check's records."""
        passes = 0 if key.role == "penalty" else self.checks[key]["pass", "pass"] - self._numeric_passes[key]
        return passes + self._credit[key] / _SCORE_UNIT

    def is_numeric(self, key: CheckKey) -> bool:
        return key in self._numeric_passes

    def summary(self) -> RunSummary:
        episodes = self._all_episodes()
        return {
            "episodes": episodes.total(),
            **_status_counts(episodes),
            **self.mean_scores(self.models),
            "models": sorted(map(self._model_counts, sorted(self.models)), key=lambda row: -row["pass_rate"]),
            "checks": self._check_counts(self.checks),
            "thresholds": self._check_counts(self.thresholds),
            "faults": [
                {"code": code, "count": count, "example": self._fault_examples[code]}
                for code, count in self.faults.most_common()
            ],
        }

    def _all_episodes(self) -> _Counts:
        return sum(self.models.values(), Counter())

    def _model_counts(self, model: str) -> ModelCounts:
        statuses = self.models[model]
        return {
            "model": model,
            "episodes": statuses.total(),
            **_status_counts(statuses),
            **self.mean_scores([model]),
        }

    def _check_counts(self, counts: dict[CheckKey, _Counts]) -> list[CheckCounts]:
        return [self._row(key, counts[key]) for key in sorted(counts, key=_file_and_line)]

    def _row(self, key: CheckKey, statuses: _Counts) -> CheckCounts:
        skipped = statuses["skipped", "skipped"]
        graded = statuses.total() - skipped
        return {
            "at": key.at,
            "rubric": key.rubric,
            "name": key.name,
            "role": key.role,
            "applied": statuses.total(),
            "skipped": skipped,
            **_status_counts(statuses),
            "mean_credit": self.credit(key) / graded if self.is_numeric(key) else None,
        }


def _keep_smallest(kept: list[_EpisodeRef], episode: _EpisodeRef) -> None:
    if (len(kept) < _MAX_NAMED or episode < kept[-1]) and episode not in kept:
        insort(kept, episode)
        del kept[_MAX_NAMED:]


def _status_counts(counts: _Counts) -> StatusCounts:
    statuses, outcomes = Counter[str](), Counter[Outcome]()
    for (status, outcome), times in counts.items():
        statuses[status] += times
        outcomes[outcome] += times
    return {
        "passed": statuses["pass"],
        "failed": statuses["fail"],
        "errors": statuses["error"],
        "pass_rate": statuses["pass"] / ((statuses.total() - statuses["skipped"]) or 1),
        "outcomes": asdict(tally_outcomes(outcomes)),
    }


def _file_and_line(key: CheckKey) -> tuple[str, int, bool]:
    file, _, line = key.at.rpartition(":")
    return file, int(line), key.role == "penalty"
