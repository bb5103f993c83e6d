"""`--replay F --record F`: the votes of the file are used, and only the missing ones are requested."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from rubric.judging.counting import VOTE_MISSING
from rubric.judging.judgement import question_key
from rubric.judging.options import JudgeOptions
from rubric.judging.replay import ReplayJudge
from rubric.judging.storage.merging import merge_records
from rubric.judging.storage.recorder import Coverage, Recorder
from rubric.judging.storage.votes_file import Header, VotesFile
from rubric.model.judgement import Judgement
from rubric.model.question import Question
from rubric.model.vote import Vote
from rubric.support.errors import RubricError


class RecordedVotes:
    def __init__(self, file: VotesFile | None) -> None:
        self._records = merge_records(file.records if file else ())

    def on(self, question: Question) -> tuple[Vote, ...]:
        """The votes that a replay would use, failed ones included."""
        if not self._records:
            return ()
        key = question_key(question)
        record = self._records.get((key, question.quote)) or self._records.get((key, True))
        return record.votes if record else ()

    def vote(self, question: Question, index: int) -> Vote | None:
        votes = self.on(question)
        return votes[index] if index < len(votes) else None


def top_up_header(path: Path, recorded: Header, judge: Header) -> Header:
    """The file's own header. As in a replay, the prompt may differ. No other setting may."""
    if recorded.is_same_judge(judge):
        return recorded
    if recorded.changed_settings(judge) != ["prompt"]:
        raise RubricError(
            f"`{path}` cannot be topped up by another judge: {recorded.difference(judge)}",
            "name the judge that recorded it, or remove `--replay` to have this one vote on everything",
        )
    return replace(recorded, later_prompts=(str(judge.settings["prompt"]),))


class TopUpWithoutJudge(ReplayJudge):
    """Replays, and can prune. A file has no address, so it never chooses where transcripts are sent."""

    def __init__(self, options: JudgeOptions, file: VotesFile, notify: Callable[[str], None]) -> None:
        assert options.record is not None
        super().__init__(options.record, options.votes)
        header = file.header.with_votes(options.votes)
        self._recorder = Recorder(options.record, file, header, options.prune, notify)
        self._judge = header.judge

    @property
    def stopped(self) -> str | None:
        if not self.usage.missing:
            return None
        return f"some votes are missing, and no judge was given\n  = help: add `--judge` for `{self._judge}`"

    def recall(self, question: Question) -> Judgement:
        judgement = super().recall(question)
        if judgement.code != VOTE_MISSING:
            self._recorder.add(question, judgement, self.asked(question))
        return judgement

    def save(self, coverage: Coverage) -> None:
        self._recorder.save(coverage)
