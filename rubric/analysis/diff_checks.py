"""Keeps what `rubric diff` needs of a result's checks, and pairs the checks of two gradings."""

from collections.abc import Set
from functools import lru_cache
from typing import Literal, NamedTuple

from rubric.analysis.episode_pairing import Matcher
from rubric.language.mistakes import Mistake
from rubric.language.source import Source, Span
from rubric.language.tokens import tokenize
from rubric.model.result import CheckRecord, ResultRecord, Role, Status
from rubric.results.credit import credit_of
from rubric.support.display import one_line

CheckStatus = Status | Literal["skipped"]
CheckKey = tuple[str, str]
"""A check's rubric, and its name as written."""
CheckEdit = Literal["added", "removed", "renamed", "expression", "role", "weight", "hidden", "bucket"]

_REASON_LENGTH = 200


class QuestionOutcome(NamedTuple):
    question: str
    verdict: str | None
    level: int | None
    overridden: bool


class GradedCheck(NamedTuple):
    """A check's record, without its evidence and votes. Episodes share the equal ones."""

    key: CheckKey
    name: str
    expression: str
    role: Role
    weight: float
    hidden: bool
    bucket: str | None
    status: CheckStatus
    credit: float
    decides: bool
    """Whether the episode can pass only if this check does."""
    answers: tuple[QuestionOutcome, ...]
    reason: str


class CheckPair(NamedTuple):
    """One check in two gradings of an episode. A side that has no record of it is None."""

    old: GradedCheck | None
    new: GradedCheck | None

    @property
    def latest(self) -> GradedCheck:
        check = self.new or self.old
        assert check
        return check

    @property
    def outcome_changed(self) -> bool:
        old, new = self
        return not old or not new or (old.status, old.credit) != (new.status, new.credit)


def graded_checks(result: ResultRecord) -> list[GradedCheck]:
    # Where `--only` left no required check and no `pass if`, all the checks decide.
    all_decide = result.partial and not result.thresholds and all(c.role != "required" for c in result.checks)
    return [_graded_check(record, all_decide) for record in result.checks]


def _graded_check(record: CheckRecord, all_decide: bool) -> GradedCheck:
    return GradedCheck(
        (record.rubric, record.template or record.name),
        record.name,
        record.expression,
        record.role,
        record.weight,
        record.hidden,
        record.bucket,
        "skipped" if record.skipped else record.status,
        credit_of(record),
        all_decide or record.role == "required",
        tuple(
            QuestionOutcome(each.question, each.verdict, each.level, each.overridden)
            for each in record.judgements
            if each.question
        ),
        "" if record.status == "pass" else one_line(record.reason, _REASON_LENGTH),
    )


def pair_checks(
    old: tuple[GradedCheck, ...], new: tuple[GradedCheck, ...], one_sided: Set[CheckKey]
) -> list[CheckPair]:
    """Pair an episode's checks. Those in `one_sided`, which one side never has, may have been renamed."""
    if [(c.key, c.name, c.expression) for c in old] == [(c.key, c.name, c.expression) for c in new]:
        return list(map(CheckPair, old, new))
    matcher = Matcher(old, new)
    pairs = [
        *matcher.take(lambda c: (c.key, c.name, _tokens(c.expression))),
        *matcher.take(lambda c: (c.key, c.name)),
        *matcher.take(lambda c: c.key in one_sided and (c.key[1], c.name)),
        *matcher.take(lambda c: c.key in one_sided and _tokens(c.expression)),
    ]
    return [
        *(CheckPair(*pair) for pair in pairs),
        *(CheckPair(check, None) for check in matcher.old),
        *(CheckPair(None, check) for check in matcher.new),
    ]


def edits_of(pair: CheckPair, one_sided: Set[CheckKey]) -> list[CheckEdit]:
    """How the check itself differs, given that the rubric does."""
    old, new = pair
    if not old or not new:
        return ["added" if new else "removed"] if pair.latest.key in one_sided else []
    edits: dict[CheckEdit, bool] = {
        "renamed": old.key != new.key,
        "expression": expression_changed(old.expression, new.expression),
        "role": old.role != new.role,
        "weight": old.weight != new.weight,
        "hidden": old.hidden != new.hidden,
        "bucket": old.bucket != new.bucket,
    }
    return [edit for edit, is_made in edits.items() if is_made]


def expression_changed(old: str, new: str) -> bool:
    """Whether the recorded texts differ in more than layout. A result holds only the start of a long one."""
    if old == new or not old or not new:
        return False
    before, after = _tokens(old), _tokens(new)
    cut = [len(tokens) for text, tokens in ((old, before), (new, after)) if text.endswith("…")]
    end = min(cut, default=None)
    return before[:end] != after[:end]


@lru_cache(maxsize=4096)
def _tokens(expression: str) -> tuple[str, ...]:
    """The tokens without trailing commas, and without the one that a cut may have gone through."""
    text, mistakes = expression.removesuffix("…"), list[Mistake]()
    tokens = tokenize(Span(Source("", text), 0, len(text)), mistakes)
    if text != expression:
        end = mistakes[0].span.start if mistakes else len(text)
        tokens = [token for token in tokens if (token.start_pos or 0) < end][:-1]
    texts = [str(token) for token in tokens]
    return tuple(
        token
        for token, following in zip(texts, [*texts[1:], ")"], strict=False)
        if token != "," or following not in (")", "]", "}")
    )
