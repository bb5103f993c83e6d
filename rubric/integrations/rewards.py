"""Helpers shared by the Inspect scorer and the TRL reward function."""

from collections.abc import Collection, Iterable
from os import PathLike
from typing import Literal, NamedTuple, get_args

from pydantic_core import to_jsonable_python

from rubric.api import Rubric, load
from rubric.api.arguments import PluginChoices, log_warnings
from rubric.evaluation.rulebook import Rulebook
from rubric.evaluation.values import MISSING_FACT, NOT_RECORDED
from rubric.judging import voter
from rubric.judging.chat.reply import BAD_QUOTE, UNREADABLE
from rubric.judging.counting import BATCH_PENDING, NO_MAJORITY, VOTE_MISSING
from rubric.judging.function_voter import RAISED
from rubric.judging.label_overrides import BAD_LABEL
from rubric.judging.transport.budget import CAP_REACHED
from rubric.language import syntax as ast
from rubric.language.field_paths import ANY_NAME, FieldPath
from rubric.language.mentions import Mentions
from rubric.language.reads import reach
from rubric.language.shapes import PRE_RUN_KEYS
from rubric.model.episode import Episode, UnreadableRow
from rubric.model.result import ResultRecord
from rubric.results.thresholds import NOTHING_TO_SCORE, UNDECIDED
from rubric.scoring.dead_paths import TypoFinder
from rubric.support.display import one_line, plural
from rubric.support.errors import RubricError, suggest
from rubric.support.jsontext import Json

RewardKind = Literal["pass", "score", "gated"]
ErrorPolicy = Literal["zero", "skip", "raise"]

# Errors of the judge, the dataset and the rubric. An agent can cause any other error, as with a malformed
# call or a reply that the judge refuses, and skipping it would let the agent avoid a low reward.
_SKIPPABLE_CODES = frozenset(
    {
        *(voter.BAD_KEY, voter.UNAVAILABLE, voter.UNKNOWN_MODEL, voter.UNREACHABLE, CAP_REACHED),
        *(UNREADABLE, RAISED, BAD_QUOTE, NO_MAJORITY, BAD_LABEL, VOTE_MISSING, BATCH_PENDING),
        *(NOTHING_TO_SCORE, "no_required_check"),
    }
)
_TASK = ("episode", "task")


class GradingError(NamedTuple):
    code: str | None
    reason: str | None
    subject: str = ""
    at: str = ""


class TypoLog:
    """Logs each name in a rubric that looks misspelt, once. A pickled copy does not log it again."""

    def __init__(self, rubric: Rubric, reported: Iterable[tuple[FieldPath, str]] = ()) -> None:
        self._rubric = rubric
        self._finder = TypoFinder(rubric._rulebook, reported)

    def __reduce__(self) -> tuple[object, ...]:
        return TypoLog, (self._rubric, self._finder.reported)

    def add(
        self,
        episodes: Iterable[Episode | UnreadableRow],
        results: Iterable[ResultRecord],
        offered_tools: Iterable[str],
    ) -> None:
        log_warnings(self._finder.new_warnings(episodes, results, offered_tools))


class RewardRule:
    """How the results of a rubric become rewards."""

    def __init__(self, rubric: Rubric, value: RewardKind, on_error: ErrorPolicy) -> None:
        for name, given, kind in (("value", value, RewardKind), ("on_error", on_error, ErrorPolicy)):
            if given not in get_args(kind):
                raise RubricError(f"unknown {name} `{given}`", suggest(str(given), get_args(kind)))
        self._value, self._on_error = value, on_error
        rulebook = rubric._rulebook
        self._facts_depend_on_agent = {
            check.node.span.at for check in rulebook.checks if _facts_depend_on_agent(check.node, rulebook)
        }

    def reward(self, result: ResultRecord, columns: Collection[str] | None = None) -> float | None:
        """The reward, or None to leave the episode out. What could not be graded earns nothing.

        `columns` names the dataset's columns, for the message about a missing fact.
        """
        if errors := self.errors(result):
            if self._on_error == "raise":
                hint = 'to continue after an error, pass `on_error="zero"` or `"skip"`'
                raise RubricError(f"an episode could not be graded: {describe_errors(errors, columns)}", hint)
            if self._on_error == "skip" and result.status != "fail" and all(map(self._is_skippable, errors)):
                return None
        if result.status == "pass":
            return 1.0 if self._value == "pass" else result.score
        return result.score if self._value == "score" and result.status == "fail" else 0.0

    def errors(self, result: ResultRecord) -> list[GradingError]:
        """The errors that the reward depends on."""
        uses_score = self._value == "score" or (self._value == "gated" and result.status == "pass")
        if result.status != "error" and not uses_score:
            return []
        errors = [
            GradingError(check.code, check.reason, check.name, check.at)
            for check in result.checks
            if check.status == "error" and check.role != "diagnostic" and not check.skipped
        ]
        errors += [
            GradingError(threshold.code, threshold.reason, f"`pass if {threshold.rule}`")
            for threshold in result.thresholds
            if threshold.status == "error" and threshold.code != UNDECIDED
        ]
        if result.status == "error" and result.code not in ("check_error", "threshold_error"):
            errors.insert(0, GradingError(result.code, result.error))
        return errors

    def _is_skippable(self, error: GradingError) -> bool:
        if error.code in (MISSING_FACT, NOT_RECORDED):
            return error.at not in self._facts_depend_on_agent
        return error.code in _SKIPPABLE_CODES


def _facts_depend_on_agent(check: ast.Node, rulebook: Rulebook) -> bool:
    """Whether the agent can make a fact go missing: one that its run produced, or whose key it chose."""
    reads = rulebook.reads
    keys = [node.key for node in reach(rulebook.program, check) if isinstance(node, ast.Access)]
    return bool(reads.of(check).episode_keys - PRE_RUN_KEYS) or any(
        # A variable with no collection is a function's parameter, and may be given anything.
        reads.depends_on_agent(key) or None in map(reads.collection, reads.of(key).variables)
        for key in keys
    )


def describe_errors(errors: list[GradingError], columns: Collection[str] | None = None) -> str:
    """States each cause once, with the first check that it affects. If a fact is missing, lists `columns`."""
    causes: dict[str, list[str]] = {}
    for error in errors:
        causes.setdefault(f"{error.reason or ''} ({error.code})", []).append(error.subject)
    parts = []
    for cause, (first, *others) in causes.items():
        subject = first + f" and {plural(len(others), 'other check')}" * bool(others)
        parts.append(f"{subject}: {cause}" if subject else cause)
    text = one_line("; ".join(parts), 500)
    if columns is None or all(error.code != MISSING_FACT for error in errors):
        return text
    return f"{text}; columns received: {one_line(', '.join(f'`{name}`' for name in columns), 500) or 'none'}"


def facts_read(rubric: Rubric) -> set[str]:
    """Each NAME that the rubrics read as `task.NAME`."""
    program = rubric._rulebook.program
    mentions = Mentions(program, rubric._rulebook.reads)
    nodes = (node for block in program.rubrics for node in ast.walk(block))
    statements = (node for node in nodes if not isinstance(node, ast.Expression))
    parts = (part for node in statements for part in ast.children(node) if isinstance(part, ast.Expression))
    return {each.name for part in parts for each in mentions.within(part) if _TASK in each.owners}


def as_rubric(path: str | PathLike[str] | Rubric, plugins: PluginChoices, failed_when: str | None) -> Rubric:
    if not isinstance(path, Rubric):
        return load(path, plugins, failed_when=failed_when)
    if plugins or failed_when is not None:
        message = "`plugins` and `failed_when` cannot be added to a rubric that is already loaded"
        raise RubricError(message, "pass them to `rubric.load`")
    return path


def depends_on_task_id(rubric: Rubric) -> bool:
    """Whether the task id affects grading. If so, a default id could silently skip required checks."""
    rulebook = rubric._rulebook
    has_globs = any(set(block.globs) - {"*"} for block in rulebook.program.rubrics)
    return has_globs or not rulebook.reads.of_program().episode_keys.isdisjoint({"task_id", ANY_NAME})


def to_json_data(value: object) -> Json:
    """JSON data, with null in place of an image or another object that JSON cannot hold."""
    return to_jsonable_python(
        value,
        exclude_none=True,
        bytes_mode="base64",
        fallback=lambda item: item.tolist() if hasattr(item, "tolist") else None,
    )
