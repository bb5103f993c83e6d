"""The votes file: a header line, then one line a question, sorted."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from rubric.judging.storage.keys import cache_key
from rubric.model.judgement import StoredPassage
from rubric.model.vote import Verdict, Vote
from rubric.support import jsontext
from rubric.support.errors import RubricError
from rubric.support.files import replacing
from rubric.support.redaction import redact, redact_strings, scrub
from rubric.support.versions import FORMAT_VERSIONS, check_format_version

FORMAT = FORMAT_VERSIONS["votes"]
KIND = "rubric-votes"


class Header(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: str = KIND
    judge: str
    fingerprint: str
    votes: int
    """How many votes a check without `votes=` asked for."""
    deterministic: bool = False
    settings: jsontext.JsonObject = {}
    """The voter's `identity()`. Its keys depend on the kind of judge, and on the release that wrote them."""
    later_prompts: tuple[str, ...] = ()
    """Hashes of other prompts, with which the file was topped up."""

    @classmethod
    def of(cls, judge: str, identity: Mapping[str, object], votes: int, deterministic: bool) -> Self:
        """The settings take the form that they have when read back, so that headers can be compared."""
        return cls(
            judge=judge,
            fingerprint=_fingerprint(identity, votes),
            votes=votes,
            deterministic=deterministic,
            settings=jsontext.loads(jsontext.dumps(scrub(msgspec.to_builtins(identity)))),
        )

    @property
    def is_embedded(self) -> bool:
        return self.settings.get("kind") == "entailment"

    def with_votes(self, votes: int | None) -> Self:
        """The header that the same judge has under `--votes`."""
        if votes in (None, self.votes) or self.deterministic:
            return self
        assert votes is not None
        return msgspec.structs.replace(self, votes=votes, fingerprint=_fingerprint(self.settings, votes))

    def is_same_judge(self, other: "Header") -> bool:
        """The number of votes may differ, since it does not change any one vote."""
        return self.fingerprint == other.fingerprint or not self.changed_settings(other)

    def changed_settings(self, other: "Header") -> list[str]:
        mine, theirs = ({"judge": redact(each.judge), **each.settings} for each in (self, other))
        return [name for name in mine | theirs if mine.get(name) != theirs.get(name)]

    def difference(self, other: "Header") -> str:
        """How this judge differs from another, for a message."""
        changed = self.changed_settings(other)
        if "judge" in changed:
            return f"`{self.judge}`, not `{other.judge}`"
        return f"`{self.judge}` with " + ("another prompt" if changed == ["prompt"] else "other settings")


def _fingerprint(identity: Mapping[str, object], votes: int) -> str:
    return cache_key(identity, votes)[:12]


class VotesRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A question has two records if it was asked both with `quote=true` and without."""

    criterion: str
    template: str = ""
    question: str
    """`question_key` of the real text. The text stored here has had credentials removed."""
    levels: tuple[str, ...] = ()
    verdict: Verdict
    level: int | None = None
    asked: int
    quote: bool = False
    votes: tuple[Vote, ...]
    evidence: tuple[StoredPassage, ...]
    context: tuple[StoredPassage, ...] = ()
    superseded: tuple[Vote, ...] = ()
    """Valid votes that were repeated, as on a machine with another cache. They are kept but not counted."""


@dataclass(frozen=True, slots=True)
class VotesFile:
    header: Header
    records: list[VotesRecord]


RecordType = TypeVar("RecordType", bound=msgspec.Struct)


class MergeConflictError(RubricError):
    """The votes file has git's conflict markers in it."""


def read_votes(path: Path) -> VotesFile:
    return VotesFile(read_header(path), [record for _, record in read_rows(path, VotesRecord)])


def is_votes_file(path: Path) -> bool:
    return _header_fields(next(_lines(path), (1, b""))[1]) is not None


def _header_fields(line: bytes) -> jsontext.JsonObject | None:
    try:
        fields = jsontext.loads(line)
    except ValueError:
        return None
    return fields if isinstance(fields, dict) and fields.get("kind") == KIND else None


def read_header(path: Path) -> Header:
    number, line = next(_lines(path), (1, b""))
    if (fields := _header_fields(line)) is None:
        _refuse_conflict_marker(path, number, line)
        raise RubricError(
            f"`{path}` is not a votes file: it does not start with a header", "`--record FILE` writes one"
        )
    check_format_version("votes", fields.get("format"), f"`{path}`")
    header = _decode_leniently(path, number, line, Header)
    if header.votes < 1 or header.votes % 2 == 0:
        raise damaged_file_error(path, number, "`votes` must be an odd number")
    return header


def read_rows(path: Path, record_type: type[RecordType]) -> Iterator[tuple[int, RecordType]]:
    """Each record with its line number. Keys that `record_type` does not name are skipped, which is fast."""
    decode = msgspec.json.Decoder(record_type).decode
    lines = _lines(path)
    next(lines, None)
    for number, line in lines:
        try:
            row = decode(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            row = _decode_leniently(path, number, line, record_type)
        yield number, row


def write_votes(path: Path, header: Header, records: Iterable[VotesRecord]) -> None:
    """Write the file, redacted. It is sorted by criterion, so that editing one changes adjacent lines."""
    ordered = sorted(records, key=lambda record: (redact(record.criterion), record.question, record.quote))
    fields = msgspec.to_builtins(header)
    if not header.later_prompts:
        del fields["later_prompts"]
    with replacing(path) as stream:
        stream.write(jsontext.dumps(scrub(fields)) + b"\n")
        for record in ordered:
            row = msgspec.to_builtins(record) | {"votes": [vote.compact() for vote in record.votes]}
            if record.superseded:
                row["superseded"] = [vote.compact() for vote in record.superseded]
            stream.write(jsontext.dumps(redact_strings(row)) + b"\n")
        # Otherwise a power cut could leave an empty file in place of the old one. A device cannot be synced.
        stream.flush()
        with suppress(OSError):
            os.fsync(stream.fileno())


def damaged_file_error(path: Path, number: int, why: str) -> RubricError:
    return RubricError(
        f"the votes file `{path}` is damaged at line {number}: {why}",
        "restore it, or move it away and write it again with `--record`; cached votes cost nothing",
    )


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb", buffering=1 << 16) as stream:
            for number, line in enumerate(stream, 1):
                if number == 1:
                    line = line.removeprefix(b"\xef\xbb\xbf")
                if not line.isspace():
                    yield number, line
    except OSError as error:
        raise RubricError(f"cannot read the votes file `{path}`: {error.strerror}") from None


def _decode_leniently(path: Path, number: int, line: bytes, record_type: type[RecordType]) -> RecordType:
    """Decode what the fast decoder rejects, such as a lone surrogate, or raise an error for the user."""
    try:
        return msgspec.convert(jsontext.loads(line), record_type)
    except msgspec.ValidationError as error:
        raise damaged_file_error(path, number, str(error)[:1].lower() + str(error)[1:]) from None
    except ValueError:
        _refuse_conflict_marker(path, number, line)
        raise damaged_file_error(path, number, "it is not JSON") from None


def _refuse_conflict_marker(path: Path, number: int, line: bytes) -> None:
    if line.startswith((b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")):
        raise MergeConflictError(
            f"the votes file `{path}` has an unresolved git conflict at line {number}",
            f"run `git checkout --ours {path}`, save the other branch's version as theirs.jsonl, "
            f"then run `rubric votes theirs.jsonl --merge {path}`",
        ) from None
