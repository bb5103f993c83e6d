"""Summarizes a votes file, or compares two."""

from collections import Counter
from typing import get_args

import msgspec

from rubric.analysis.calibration.statistics import Interval, agreement, proportion
from rubric.judging.storage.votes_file import VotesFile, VotesRecord
from rubric.model.vote import Verdict, Vote


class ListedVote(msgspec.Struct, frozen=True, omit_defaults=True):
    verdict: Verdict
    reason: str
    code: str | None = None
    model: str | None = None
    level: int | None = None


class ListedQuestion(msgspec.Struct, frozen=True, omit_defaults=True):
    """A question and its votes, as `rubric votes` lists them."""

    question: str
    criterion: str
    evidence: list[str]
    verdict: Verdict
    votes: list[ListedVote]
    levels: tuple[str, ...] = ()
    level: int | None = None


class VotesSummary(msgspec.Struct, frozen=True):
    """What `rubric votes --json` prints for one file."""

    judge: str
    questions: int
    votes: int
    verdicts: dict[Verdict, int]
    split: list[ListedQuestion]
    failed: list[ListedQuestion]
    no_evidence: list[ListedQuestion]


class VerdictChange(msgspec.Struct, frozen=True):
    first: ListedQuestion
    second: ListedQuestion


class VotesComparison(msgspec.Struct, frozen=True, omit_defaults=True):
    """What `rubric votes --json` prints for two files. `n` counts the questions that are in both.

    `kappa` leaves out the questions with levels, whose answers cannot agree with a verdict by chance.
    """

    judges: tuple[str, str]
    n: int
    only_in_first: int
    only_in_second: int
    agreement: float | None
    agreement_ci: Interval | None
    kappa: float | None
    kappa_ci: Interval | None
    pass_to_fail: int
    fail_to_pass: int
    other_changes: int
    errors: int
    changes: list[VerdictChange]
    with_levels: int = 0
    level_raised: int = 0
    level_lowered: int = 0


def summarize_votes(file: VotesFile) -> VotesSummary:
    """Count the verdicts, and list the questions with split votes, a failed vote or no evidence."""
    with_votes = [(record, set(map(_answer, record.votes))) for record in file.records]
    verdicts = Counter(record.verdict for record in file.records)
    return VotesSummary(
        judge=file.header.judge,
        questions=len(file.records),
        votes=sum(len(record.votes) for record in file.records),
        verdicts={
            verdict: verdicts[verdict]
            for verdict in get_args(Verdict)
            if verdict != "level" or verdicts[verdict]
        },
        split=[_listed(record) for record, votes in with_votes if len(votes - {"error"}) > 1],
        failed=[_listed(record) for record, votes in with_votes if "error" in votes],
        no_evidence=[_listed(record) for record in file.records if record.verdict == "no_evidence"],
    )


def compare_votes(first: VotesFile, second: VotesFile) -> VotesComparison:
    """Compare the verdicts on the questions that both files hold."""
    in_first, in_second = ({(r.question, r.quote): r for r in file.records} for file in (first, second))
    shared = [(record, in_second[key]) for key, record in in_first.items() if key in in_second]
    agreed = proportion(sum(_answer(one) == _answer(other) != "error" for one, other in shared), len(shared))
    _, kappa = agreement((one.verdict, other.verdict) for one, other in shared if not one.levels)
    changed = [(one, other) for one, other in shared if _answer(one) != _answer(other)]
    raised = [other.level > one.level for one, other in changed if one.level and other.level]
    transitions = Counter((one.verdict, other.verdict) for one, other in changed)
    pass_to_fail, fail_to_pass = transitions["pass", "fail"], transitions["fail", "pass"]
    return VotesComparison(
        judges=(first.header.judge, second.header.judge),
        n=len(shared),
        only_in_first=len(in_first) - len(shared),
        only_in_second=len(in_second) - len(shared),
        agreement=agreed.value,
        agreement_ci=agreed.interval,
        kappa=kappa.value,
        kappa_ci=kappa.interval,
        pass_to_fail=pass_to_fail,
        fail_to_pass=fail_to_pass,
        other_changes=len(changed) - pass_to_fail - fail_to_pass - len(raised),
        errors=sum("error" in (one.verdict, other.verdict) for one, other in shared),
        changes=[VerdictChange(_listed(one), _listed(other)) for one, other in changed],
        with_levels=sum(bool(one.levels) for one, _ in shared),
        level_raised=raised.count(True),
        level_lowered=raised.count(False),
    )


def _answer(source: Vote | VotesRecord) -> str | int:
    return source.level or source.verdict


def _listed(record: VotesRecord) -> ListedQuestion:
    votes = [ListedVote(v.verdict, v.reason, v.code or None, v.model or None, v.level) for v in record.votes]
    evidence = [passage.text for passage in record.evidence]
    return ListedQuestion(
        record.question, record.criterion, evidence, record.verdict, votes, record.levels, record.level
    )
