"""Chooses the results and checks that `rubric explain` shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from rubric.results.model import Result
from rubric.results.outcomes import Outcome, check_status, outcome_of, qualified_names
from rubric.results.reading import read_results
from rubric.support.display import escaped, one_line, plural
from rubric.support.errors import RubricError, suggest
from rubric.support.globs import matches_glob

_MAX_CANDIDATES = 5


class NameFilter:
    """The globs of one flag. It remembers the names that it saw, to report a glob that matched none."""

    def __init__(self, noun: str, globs: Sequence[str]) -> None:
        self.globs = globs
        self._noun = noun
        self._unmatched = dict.fromkeys(globs)
        self._seen: set[str] = set()

    def accepts(self, name: str, *other_names: str) -> bool:
        if not self.globs:
            return True
        self._seen.add(name)
        names = {name, *other_names}
        names |= set(map(escaped, names))
        matched = [glob for glob in self.globs if any(matches_glob(each, glob) for each in names)]
        for glob in matched:
            self._unmatched.pop(glob, None)
        return bool(matched)

    def require_matches(self, where: str) -> None:
        for glob in self._unmatched:
            raise RubricError(
                f"no {self._noun} matches `{one_line(glob)}` in {where}", suggest(glob, self._seen)
            )


class ResultSelection:
    """The results of a file, narrowed by `--check` and `--model`. A name that matches nothing is an error.

    Attributes:
        outcomes: After `not_passed`, the outcomes of the episodes that were searched.
        failing_checks: In how many of the episodes that it yielded each check did not pass.
        passed_with_errors: How many episodes it left out although they have a check in error.
    """

    def __init__(self, path: Path, checks: Sequence[str] = (), models: Sequence[str] = ()) -> None:
        self.path = path
        self.checks = NameFilter("check", checks)
        self.models = NameFilter("model", models)
        self.outcomes: Counter[Outcome] = Counter()
        self.failing_checks: Counter[str] = Counter()
        self.passed_with_errors = 0

    def narrowed(self, result: Result) -> Result:
        """The result with only the checks and thresholds that `--check` selects."""
        if not self.checks.globs:
            return result
        checks = [c for c in result.checks if self._accepts(c.rubric, c.template or c.name, c.name)]
        thresholds = [t for t in result.thresholds if self._accepts(t.rubric, f"pass if {t.rule}")]
        return result.model_copy(update={"checks": checks, "thresholds": thresholds})

    def _accepts(self, rubric: str, name: str, *filled_in: str) -> bool:
        return self.checks.accepts(name, *filled_in, *qualified_names(rubric, name))

    def with_id(self, wanted: str) -> list[Result]:
        """The results with this id or, if there is none, with the only id that starts with it.

        Failing both, those of the task with this id.
        """
        ids: set[str] = set()
        longer_ids: dict[str, None] = {}
        exact, escaped_exact, longer, of_task = [], [], [], []
        for result in self._results():
            ids.add(result.id)
            if result.id == wanted:
                exact.append(result)
            elif (shown := escaped(result.id)) == wanted:
                escaped_exact.append(result)
            elif wanted and (result.id.startswith(wanted) or shown.startswith(wanted)):
                longer_ids[result.id] = None
                longer += [result] * (len(longer_ids) == 1)
            elif result.task_id == wanted:
                of_task.append(result)
        if not (exact or escaped_exact) and len(longer_ids) > 1:
            listed = ", ".join(f"`{one_line(each, 200)}`" for each in list(longer_ids)[:_MAX_CANDIDATES])
            rest = len(longer_ids) - _MAX_CANDIDATES
            raise RubricError(
                f"{plural(len(longer_ids), 'episode id')} start with `{one_line(wanted)}`",
                f"type more of the id: {listed}" + f" and {rest:,} more" * (rest > 0),
            )
        if not (found := exact or escaped_exact or longer or of_task):
            raise RubricError(
                f"there is no episode `{one_line(wanted)}` in {self._scope}", suggest(wanted, ids)
            )
        with_checks = [
            result for result in found if not self.checks.globs or _statuses(self.narrowed(result))
        ]
        self.checks.require_matches(f"episode `{one_line(found[0].id)}`")
        return with_checks

    def not_passed(self) -> Iterator[Result]:
        """In file order, the episodes that did not pass or, with `--check`, in which that check did not."""
        for result in self._results():
            statuses = _statuses(self.narrowed(result))
            if self.checks.globs and not statuses:
                continue
            self.outcomes[outcome_of(result.status, result)] += 1
            failing = list(dict.fromkeys(name for name, status in statuses if status != "pass"))
            if failing if self.checks.globs else not result.passed:
                self.failing_checks.update(failing)
                yield result
            else:
                self.passed_with_errors += any(status == "error" for _, status in statuses)
        self.checks.require_matches(self._scope)

    @property
    def _scope(self) -> str:
        models = " or ".join(f"`{one_line(glob)}`" for glob in self.models.globs)
        return f"`{self.path}`" + f" for the model {models}" * bool(models)

    def _results(self) -> Iterator[Result]:
        is_empty = True
        for result in read_results(self.path):
            is_empty = False
            if self.models.accepts(result.model):
                yield result
        if is_empty:
            raise RubricError(f"`{self.path}` contains no results", "write them with `rubric score --out`")
        self.models.require_matches(f"`{self.path}`")


def _statuses(result: Result) -> list[tuple[str, str]]:
    """The name as written and the status of each threshold and check."""
    return [
        *((f"pass if {threshold.rule}", threshold.status) for threshold in result.thresholds),
        *((check.template or check.name, check_status(check, result)) for check in result.checks),
    ]
