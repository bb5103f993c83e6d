"""The text output of `rubric votes`."""

from rubric.analysis.calibration.votes import ListedQuestion, ListedVote, VotesComparison, VotesSummary
from rubric.model.vote import describe_answer
from rubric.reports.formatting import estimate_texts
from rubric.support.display import one_line, plural
from rubric.support.tables import table

_COUNTED_AS = {"no_evidence": "no evidence", "level": "with a level"}


def render_votes_summary(summary: VotesSummary, limit: int) -> str:
    """Render one file's summary, with at most `limit` questions in each list."""
    verdicts = ", ".join(
        f"{count:,} {_COUNTED_AS.get(name, name)}" for name, count in summary.verdicts.items()
    )
    counts = f"{plural(summary.votes, 'vote')} on {plural(summary.questions, 'question')}"
    lines = [f"{one_line(summary.judge)}: {counts}: {verdicts}"]
    lists = {
        "with split votes": summary.split,
        "with a failed vote": summary.failed,
        "with no evidence": summary.no_evidence,
    }
    for title, questions in lists.items():
        lines += _heading(len(questions), title, limit)
        for question in questions[:limit]:
            lines += _question_lines(question, _answer(question, question))
            lines += [_vote_line(vote.model or "vote", vote, question) for vote in question.votes]
    return "\n".join(lines)


def render_votes_comparison(comparison: VotesComparison, limit: int) -> str:
    """Render the comparison of two files, with at most `limit` changed verdicts."""
    level_counts = {"level raised": comparison.level_raised, "level lowered": comparison.level_lowered}
    kappa = "kappa, without levels" if comparison.with_levels else "kappa"
    counts = {
        "pass to fail": comparison.pass_to_fail,
        "fail to pass": comparison.fail_to_pass,
        **(level_counts if comparison.with_levels else {}),
        "other changes": comparison.other_changes,
        "errors": comparison.errors,
        "only in first": comparison.only_in_first,
        "only in second": comparison.only_in_second,
    }
    rows = [
        ["agreement", *estimate_texts(comparison.agreement, comparison.agreement_ci)],
        [kappa, *estimate_texts(comparison.kappa, comparison.kappa_ci, ".2f")],
        *([name, f"{count:,}", ""] for name, count in counts.items()),
    ]
    lines = [
        "first: {}; second: {}".format(*map(one_line, comparison.judges)),
        "",
        table([f"{plural(comparison.n, 'question')} in both", "value", "95% interval"], rows),
        *_heading(len(comparison.changes), "with a different verdict", limit),
    ]
    for change in comparison.changes[:limit]:
        before, after = (_answer(question, question) for question in (change.first, change.second))
        lines += _question_lines(change.first, f"{before} to {after}")
        for file, question in (("first", change.first), ("second", change.second)):
            deciding = [
                vote
                for vote in question.votes
                if (vote.verdict, vote.level) == (question.verdict, question.level)
            ]
            lines += [_vote_line(file, vote, question) for vote in deciding[:1]]
    return "\n".join(lines)


def _heading(count: int, title: str, limit: int) -> list[str]:
    more = f" (showing the first {limit}; raise `--limit` for more)" if count > limit else ""
    return ["", f"{plural(count, 'question')} {title}{more}"]


def _question_lines(question: ListedQuestion, outcome: str) -> list[str]:
    return [
        f"  {one_line(question.question)}: {outcome}",
        f"    criterion: {one_line(question.criterion)}",
        f"    evidence:  {one_line(' | '.join(question.evidence))}",
    ]


def _answer(source: ListedQuestion | ListedVote, question: ListedQuestion) -> str:
    return one_line(describe_answer(source.verdict, source.level, question.levels))


def _vote_line(voter: str, vote: ListedVote, question: ListedQuestion) -> str:
    return f"    {one_line(voter) + ':':<10} {_answer(vote, question)}: {one_line(vote.reason)}"
