"""The gates `--fail-under`, `--fail-under-score` and `--fail-under-check`."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rubric.results.outcomes import qualified_names
from rubric.scoring.gate_failure import GateFailure
from rubric.scoring.grading import Grader
from rubric.scoring.tally import MEAN_ROUNDING, RunTally
from rubric.support.display import one_line
from rubric.support.errors import RubricError, suggest
from rubric.support.globs import matches_glob


class CheckGate(NamedTuple):
    """A minimum for the checks of one name as written, which may be given as `RUBRIC: NAME`."""

    name: str
    minimum: float

    @classmethod
    def parse(cls, text: str) -> "CheckGate":
        name, _, number = text.rpartition("=")
        try:
            gate = cls(name.strip(), float(number))
        except ValueError:
            gate = None
        if gate is None or not gate.name:
            raise RubricError(
                f"`--fail-under-check` takes NAME=RATE, not `{one_line(text)}`", 'for example "is clear=0.8"'
            )
        _check_range("--fail-under-check", "rate", gate.minimum)
        return gate

    def covers(self, rubric: str, name: str) -> bool:
        return self.name in (name, *qualified_names(rubric, name))

    def failure(self, tally: RunTally) -> GateFailure | None:
        keys = [key for key in tally.checks if self.covers(key.rubric, key.name)]
        if not keys:
            return GateFailure(f"the check `{one_line(self.name)}` applied to no episode")
        mean = sum(map(tally.credit, keys)) / sum(tally.checks[key].total() for key in keys)
        if mean + MEAN_ROUNDING >= self.minimum:
            return None
        if any(map(tally.is_numeric, keys)) or len({key.role == "penalty" for key in keys}) > 1:
            measure = "mean credit of"
        else:
            measure = "rate of avoiding" if keys[0].role == "penalty" else "pass rate of"
        # `explain --check` reads the name as a glob, which must not select other checks too.
        others = (key for key in tally.checks if not self.covers(key.rubric, key.name))
        is_ambiguous = any(matches_glob(key.name, self.name) for key in others)
        return GateFailure(
            _is_under(f"the {measure} `{one_line(self.name)}`", mean, self.minimum),
            tally.first_failing_checks(keys),
            check=glob.escape(self.name) if is_ambiguous else self.name,
        )


@dataclass(frozen=True)
class Gates:
    pass_rate: float | None = None
    mean_score: float | None = None
    checks: tuple[CheckGate, ...] = ()

    def __post_init__(self) -> None:
        _check_range("--fail-under", "rate", self.pass_rate)
        _check_range("--fail-under-score", "score", self.mean_score)

    def __bool__(self) -> bool:
        return self.pass_rate is not None or self.mean_score is not None or bool(self.checks)

    def check_usage(self, grader: Grader) -> None:
        """Raise `RubricError` for a gate that cannot be decided from this grader's results."""
        for flag, minimum in (("--fail-under", self.pass_rate), ("--fail-under-score", self.mean_score)):
            if grader.partial and minimum is not None:
                raise RubricError(
                    f"`{flag}` needs every check, but `--only` leaves checks out", "remove `--only`"
                )
        checks = grader.rulebook.checks
        for gate in self.checks:
            named = [check for check in checks if gate.covers(check.rubric.name, check.node.template)]
            if not named:
                hint = suggest(gate.name, [check.node.template for check in checks])
                raise RubricError(f"unknown check `{one_line(gate.name)}` in `--fail-under-check`", hint)
            if any(check not in grader.blank_records for check in named):
                raise RubricError(
                    f"`--only` leaves out the gated check `{one_line(gate.name)}`",
                    "add another `--only` for it",
                )

    def failures(self, tally: RunTally) -> Iterator[GateFailure]:
        """Each gate that the run does not meet."""
        if self.pass_rate is not None and tally.pass_rate < self.pass_rate:
            yield GateFailure(
                _is_under("the pass rate", tally.pass_rate, self.pass_rate), tally.first_failing()
            )
        mean = tally.mean_scores(tally.models)["mean_score"]
        if self.mean_score is not None and mean + MEAN_ROUNDING < self.mean_score:
            message = _is_under("the mean score", mean, self.mean_score)
            yield GateFailure(message, tally.lowest_scoring(under=self.mean_score))
        yield from filter(None, (gate.failure(tally) for gate in self.checks))


def _is_under(measure: str, value: float, minimum: float) -> str:
    """Shows enough digits that the value does not round up to the minimum."""
    digits = next((n for n in range(4, 17) if float(f"{value:.{n}g}") < minimum), 17)
    return f"{measure}, {value:.{digits}g}, is under {minimum:.15g}"


def _check_range(flag: str, noun: str, minimum: float | None) -> None:
    if minimum is not None and not 0 <= minimum <= 1:
        raise RubricError(f"`{flag}` takes a {noun} from 0 to 1, not `{minimum}`", "write 80% as 0.8")
