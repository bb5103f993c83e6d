"""Merges the records of one judge. A valid vote is never dropped, nor replaced by a failed one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

from msgspec.structs import replace

from rubric.judging.counting import deciding_votes, majority, median_level
from rubric.judging.storage.votes_file import VotesFile, VotesRecord, read_votes, write_votes
from rubric.model.vote import Vote
from rubric.support.errors import RubricError
from rubric.support.files import folder_lock

# A question's key, and whether it was asked with `quote=true`.
RecordKey = tuple[str, bool]


def record_key(record: VotesRecord) -> RecordKey:
    return record.question, record.quote


def merge_records(records: Iterable[VotesRecord]) -> dict[RecordKey, VotesRecord]:
    """One record for each question. `records` go from the oldest to the newest."""
    merged: dict[RecordKey, VotesRecord] = {}
    for record in records:
        older = merged.get(key := record_key(record))
        merged[key] = record if older is None else _merge(older, record)
    return merged


def merge_files(sources: Sequence[Path], target: Path) -> VotesFile:
    """Merge votes files into `target`, which keeps its own votes. The first file gives the header."""
    with folder_lock(target):
        paths = [target, *sources] if has_content(target) else sources
        files = [read_votes(path) for path in paths]
        header = files[0].header
        for path, file in zip(paths, files, strict=True):
            if not header.is_same_judge(file.header):
                raise RubricError(
                    f"`{path}` and `{paths[0]}` are from different judges: {file.header.difference(header)}",
                    "only the files of one judge can be merged",
                )
        prompts = {prompt for file in files for prompt in file.header.later_prompts}
        header = replace(header, later_prompts=tuple(sorted(prompts)))
        records = merge_records(record for file in reversed(files) for record in file.records)
        write_votes(target, header, records.values())
    return VotesFile(header, list(records.values()))


def has_content(path: Path) -> bool:
    """False for a device such as /dev/stdout too, which can be written but not read back."""
    return path.is_file() and path.stat().st_size > 0


def valid_votes(record: VotesRecord) -> Counter[Vote]:
    return Counter(vote for vote in (*record.votes, *record.superseded) if vote.verdict != "error")


def _merge(older: VotesRecord, newer: VotesRecord) -> VotesRecord:
    """Votes are matched by index. If both are valid, the record with the higher `_strength` wins."""
    main, other = (older, newer) if _strength(older) > _strength(newer) else (newer, older)
    votes = [
        _first_valid(preferred, fallback)
        or (preferred or fallback if main is newer else fallback or preferred)
        for preferred, fallback in zip_longest(main.votes, other.votes)
    ]
    most_asked, top = max(older.asked, newer.asked), len(newer.levels)
    needed = len(deciding_votes(votes, most_asked, top) or votes)
    while len(votes) > needed and votes[-1].verdict == "error":
        votes.pop()
    asked = (
        main.asked
        if majority(votes, main.asked, top) and not majority(votes, most_asked, top)
        else most_asked
    )
    superseded = (valid_votes(older) | valid_votes(newer)) - Counter(votes)
    return replace(
        newer,
        template=newer.template or older.template,
        verdict=majority(votes, asked, top) or "error",
        level=median_level(votes, asked, top),
        asked=asked,
        votes=tuple(votes),
        superseded=tuple(sorted(superseded.elements(), key=repr)),
    )


def _strength(record: VotesRecord) -> tuple[int, int]:
    """The largest vote count that the record can decide, and then its number of valid votes."""
    if majority(record.votes, record.asked, len(record.levels)):
        return record.asked, 0
    return 0, sum(vote.verdict != "error" for vote in record.votes)


def _first_valid(*votes: Vote | None) -> Vote | None:
    return next((vote for vote in votes if vote and vote.verdict != "error"), None)
