"""Collects the votes that a run uses, and merges them into the file of `--record`."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from rubric.judging.judgement import hide_in_passage, hide_in_vote, secrets_in
from rubric.judging.storage.merging import RecordKey, has_content, merge_records, record_key, valid_votes
from rubric.judging.storage.votes_file import (
    Header,
    MergeConflictError,
    VotesFile,
    VotesRecord,
    read_votes,
    write_votes,
)
from rubric.model.judgement import Judgement
from rubric.model.question import Question
from rubric.support.display import plural
from rubric.support.errors import RubricError
from rubric.support.files import check_writable, folder_lock

# How much of its work a run did. It is `unknown` for a judge that is called through the Python API.
Coverage = Literal["complete", "partial", "unknown"]


class Recorder:
    """`earlier` is the file as it was at the start. Nothing that others add to it later is ever removed."""

    def __init__(
        self,
        path: Path,
        earlier: VotesFile | None,
        header: Header,
        prune: bool,
        notify: Callable[[str], None],
    ) -> None:
        check_writable(path)
        self._path = path
        self._header = header
        self._prune = prune
        self._notify = notify
        self._earlier = {record_key(record): record.votes for record in earlier.records} if earlier else {}
        self._lock = threading.Lock()
        self._records: dict[tuple[RecordKey, int], VotesRecord] = {}
        self._questions: dict[RecordKey, Question] = {}
        if earlier and self._is_foreign(earlier):
            notify(
                f"note: `{path}` is from another judge ({earlier.header.difference(header)}), "
                "so only a complete run without errors replaces it"
            )

    @property
    def has_votes(self) -> bool:
        return any(map(valid_votes, self._records.values()))

    def add(self, question: Question, judgement: Judgement, asked: int) -> None:
        stored = judgement.record
        assert stored.question is not None
        record = VotesRecord(
            criterion=stored.criterion,
            template=stored.template,
            question=stored.question,
            levels=tuple(stored.levels),
            verdict=judgement.verdict,
            level=stored.level,
            asked=asked,
            quote=question.quote,
            votes=tuple(stored.votes),
            evidence=tuple(stored.evidence),
            context=tuple(stored.context),
        )
        key = record_key(record)
        with self._lock:
            known, before = self._records.get((key, asked)), self._questions.setdefault(key, question)
            if before.secrets != question.secrets:
                # Episodes that ask the same question may name different secrets in it.
                self._questions[key] = before._replace(secrets=before.secrets | question.secrets)
                known, record = known and self._redacted(known), self._redacted(record)
            if known and known.template > record.template:
                # Two templates can give one criterion. Which is kept must not depend on the order of asking.
                record = replace(record, template=known.template)
            if known is None or (known.votes, known.template) != (record.votes, record.template):
                self._records[key, asked] = merge_records([known, record])[key] if known else record

    def save(self, coverage: Coverage) -> Path:
        """Return the path that has the votes. It differs from `--record` if that file had to be kept."""
        with self._lock, folder_lock(self._path):
            try:
                present = read_if_present(self._path)
            except RubricError as error:
                return self._save_beside(error.message)
            if present and not self._records:
                return self._path
            is_clean = self._is_clean(coverage)
            if present and self._is_foreign(present):
                if not (is_clean and all(map(self._is_unchanged, present.records))):
                    return self._save_beside(f"`{self._path}` is from another judge, so it was not changed")
                self._notify(f"note: replaced the votes of `{present.header.judge}` in `{self._path}`")
                present = None
            self._write(self._path, present, is_clean)
            if self._prune and not is_clean:
                self._notify("warning: nothing was pruned, because the run was incomplete or had errors")
            return self._path

    def _is_clean(self, coverage: Coverage) -> bool:
        if any(record.verdict == "error" for record in self._records.values()):
            return False
        if coverage == "unknown":
            return self._prune or self._earlier.keys() <= self._questions.keys()
        return coverage == "complete"

    def _is_foreign(self, file: VotesFile) -> bool:
        return not self._header.is_same_judge(file.header) and any(map(valid_votes, file.records))

    def _is_unchanged(self, record: VotesRecord) -> bool:
        return self._earlier.get(record_key(record)) == record.votes

    def _has_new_votes(self, record: VotesRecord) -> bool:
        return bool(valid_votes(record) - Counter(self._earlier.get(record_key(record), ())))

    def _save_beside(self, why: str) -> Path:
        if not self.has_votes:
            self._notify(f"warning: {why}; this run has no valid vote to record")
            return self._path
        target = self._path.resolve() if self._path.is_symlink() else self._path
        path = target.with_name(f"{target.stem}.{self._header.fingerprint}{target.suffix}")
        present = read_if_present(path)
        if present and self._is_foreign(present):
            raise RubricError(f"{why}, and `{path}` is from another judge too", "give `--record` a new name")
        self._write(path, present, is_clean=False)
        self._notify(f"warning: {why}; this run's votes are in `{path}`")
        return path

    def _write(self, path: Path, present: VotesFile | None, is_clean: bool) -> None:
        header, kept = self._header, []
        if present and header.is_same_judge(present.header):
            kept = self._pruned(present.records) if self._prune and is_clean else present.records
            header = self._merged_header(present.header, kept, is_clean)
        # By size of vote, since a merge keeps only the failed votes that its larger count needs.
        used = sorted(map(self._redacted, self._records.values()), key=lambda record: record.asked)
        records = merge_records([*map(self._redacted, kept), *used])
        write_votes(path, header, records.values())
        if changed := sum(records[record_key(each)].votes[: len(each.votes)] != each.votes for each in used):
            self._notify(
                f"note: `{path}` keeps earlier votes on {plural(changed, 'question')}, "
                "so a replay will differ from this run on them"
            )

    def _pruned(self, records: list[VotesRecord]) -> list[VotesRecord]:
        kept = [
            each for each in records if record_key(each) in self._questions or not self._is_unchanged(each)
        ]
        if dropped := len(records) - len(kept):
            self._notify(f"note: pruned {plural(dropped, 'question')} from `{self._path}`")
        return kept

    def _merged_header(self, present: Header, kept: Iterable[VotesRecord], is_clean: bool) -> Header:
        """Only a clean run changes the number of votes that a replay asks for."""
        own = self._header
        prompts = present.later_prompts
        added = set(own.later_prompts).difference(prompts)
        if added and any(map(self._has_new_votes, self._records.values())):
            prompts = tuple(sorted({*prompts, *added}))
            self._notify("note: the new votes used a different prompt from the file's other votes")
        if own.votes != present.votes:
            answered = [record for record in kept if valid_votes(record)]
            if answered and not is_clean:
                self._notify(f"note: to replay this run, add `--votes {own.votes}`")
                return replace(present, later_prompts=prompts)
            if any(record_key(record) not in self._questions for record in answered):
                self._notify(f"note: to replay the earlier runs in the file, add `--votes {present.votes}`")
        return replace(own, later_prompts=prompts)

    def _redacted(self, record: VotesRecord) -> VotesRecord:
        """An earlier release, or another episode, may have stored a secret that this run knows of."""
        question = self._questions.get(record_key(record))
        if question is None or not (secrets := secrets_in(question)):
            return record
        return replace(
            record,
            criterion=secrets.hide(record.criterion),
            template=secrets.hide(record.template),
            levels=tuple(map(secrets.hide, record.levels)),
            votes=tuple(hide_in_vote(vote, secrets) for vote in record.votes),
            superseded=tuple(hide_in_vote(vote, secrets) for vote in record.superseded),
            evidence=tuple(hide_in_passage(passage, secrets) for passage in record.evidence),
            context=tuple(hide_in_passage(passage, secrets) for passage in record.context),
        )


def read_if_present(path: Path) -> VotesFile | None:
    """The file that `--record` will merge into. Raises RubricError if it is not a votes file."""
    if not has_content(path):
        return None
    try:
        return read_votes(path)
    except MergeConflictError:
        raise
    except RubricError as error:
        raise RubricError(
            f"{error.message}, so `--record` will not change it",
            "repair or move it, or record to another file",
        ) from None
