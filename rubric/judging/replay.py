"""A judge that answers from a votes file. It imports no client, no model and no cache."""

from pathlib import Path

import msgspec

from rubric.judging.counting import VOTE_MISSING, deciding_votes
from rubric.judging.judgement import build_judgement, question_key
from rubric.judging.storage.votes_file import Header, damaged_file_error, read_header, read_rows
from rubric.judging.usage import Usage
from rubric.model.judgement import Judgement
from rubric.model.question import Question
from rubric.model.vote import Vote


class _ReplayRecord(msgspec.Struct, frozen=True, gc=False):
    """The keys of a `VotesRecord` that a replay needs. Skipping the evidence makes reading faster."""

    question: str
    votes: tuple[Vote, ...]
    quote: bool = False


class ReplayJudge:
    """With no `path` it has no votes: the cheapest judge for a run that asks nothing."""

    def __init__(self, path: Path | None = None, votes: int | None = None) -> None:
        header = read_header(path) if path else Header(judge="none", fingerprint="", votes=1)
        header = header.with_votes(votes)
        self.fingerprint = header.fingerprint
        self.usage = Usage()
        self._deterministic = header.deterministic
        self._default_votes = header.votes
        self._unquoted: dict[str, tuple[Vote, ...]] = {}
        self._quoted: dict[str, tuple[Vote, ...]] = {}
        if path:
            self._read(path)

    def _read(self, path: Path) -> None:
        for number, row in read_rows(path, _ReplayRecord):
            known = (self._quoted if row.quote else self._unquoted).setdefault(row.question, row.votes)
            if known is not row.votes and known != row.votes:
                raise damaged_file_error(path, number, "an earlier line has other votes on the same question")

    def asked(self, question: Question) -> int:
        return 1 if self._deterministic else question.votes or self._default_votes

    def recall(self, question: Question) -> Judgement:
        key = question_key(question)
        asked = self.asked(question)
        # Votes requested with `quote=true` can answer a question without it, but not the reverse.
        recorded = (None if question.quote else self._unquoted.get(key)) or self._quoted.get(key, ())
        if (votes := deciding_votes(recorded, asked, len(question.levels))) is None:
            return self._missing(question, key, recorded, asked)
        self.usage.replayed += 1
        return build_judgement(question, key, votes, asked)

    async def decide(self, question: Question) -> Judgement:
        return self.recall(question)

    def _missing(self, question: Question, key: str, recorded: tuple[Vote, ...], asked: int) -> Judgement:
        self.usage.missing += 1
        if recorded:
            reason = (
                f"vote missing: the votes file has too few votes on this question to decide a vote of {asked}"
            )
        elif key in self._unquoted:
            reason = "vote missing: the votes file has this question only without `quote=true`"
        else:
            reason = "vote missing: the votes file does not have this question"
        votes = [*recorded, Vote("error", reason, code=VOTE_MISSING)]
        return Judgement("error", reason, build_judgement(question, key, votes, asked).record, VOTE_MISSING)
