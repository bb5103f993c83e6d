"""Packs episodes, check details and transcripts into the HTML report's data, within size limits."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rubric.analysis.dataset import Dataset
from rubric.analysis.fields import field_value, to_label
from rubric.analysis.report import Report
from rubric.analysis.rows import CheckOutcome, ResultRow
from rubric.analysis.slices import rows_by_value
from rubric.analysis.taxonomy import bucket_of
from rubric.analysis.validity import error_cause
from rubric.model.episode import Episode, Event
from rubric.reports.page.details import CheckDetails, CheckDetailsStore, JudgementDetails
from rubric.reports.page.fingerprints import Fingerprint, fingerprints
from rubric.reports.page.payload import (
    PackedCheck,
    PackedEpisode,
    PackedEvent,
    PackedHeader,
    PackedJudgement,
    PackedOutcome,
    PackedThreshold,
    PageData,
    TextId,
)
from rubric.reports.page.sanitizing import json_text, page_text
from rubric.reports.page.short_names import short_names
from rubric.reports.page.transcripts import find_transcripts
from rubric.results.outcomes import PENALTY_LABELS
from rubric.support.secrets.hiding import Secrets
from rubric.transcripts.episode_secrets import episode_secrets
from rubric.transcripts.options import ReadOptions

# In characters. A larger page is slow to open and hard to share.
CHECKS_BUDGET = 12_000_000
LOSSES_BUDGET = 2_000_000
TRANSCRIPTS_BUDGET = 20_000_000
MAX_TEXT_LENGTH = 100_000

OVER_BUDGET = "It was left out to keep the report small. Select fewer episodes with --where to see it."
NOT_REQUESTED = "The report was written without transcripts."
UNREADABLE = "The row could not be read."
_CHARACTERS_PER_ID = 5


class _TextTable:
    """Stores each distinct text once, sanitized, and estimates the characters that the HTML's data takes."""

    def __init__(self) -> None:
        self.texts: list[str] = [""]
        self.size = 0
        self._ids: dict[str, TextId] = {"": 0}

    def add(self, text: str | None) -> TextId:
        self.size += _CHARACTERS_PER_ID
        text = text or ""
        text_id = self._ids.get(text)
        if text_id is None:
            text_id = self._ids[text] = len(self.texts)
            self.texts.append(_truncated(page_text(text)))
            self.size += len(self.texts[-1])
        return text_id


def _truncated(text: str) -> str:
    extra = len(text) - MAX_TEXT_LENGTH
    return text if extra <= 0 else f"{text[:MAX_TEXT_LENGTH]}\n[{extra:,} more characters are not shown]"


def pack_page_data(
    report: Report, dataset: Dataset, details: CheckDetailsStore, read_options: ReadOptions | None
) -> PageData:
    """Pack every episode, and the details and transcripts that fit. Transcripts need `read_options`."""
    rows = [*dataset.rows, *dataset.unplaced, *dataset.retracted]
    texts, tags = _TextTable(), _tags(report, dataset)
    outcome_ids: dict[CheckOutcome, int] = {}
    episodes = {
        row: PackedEpisode(
            _pack_header(row, fingerprint, texts),
            [outcome_ids.setdefault(outcome, len(outcome_ids)) for outcome in _all_outcomes(row)],
            [texts.add(tag) for tag in tags.get(row, [])],
        )
        for row, fingerprint in fingerprints(rows).items()
    }
    retractions = dataset.selection.retractions
    retraction_ids = {id(retraction): index for index, retraction in enumerate(retractions)}
    for row, retraction in dataset.retracted.items():
        episodes[row].retraction = retraction_ids[id(retraction)]
    ordered = _by_priority(rows)
    _add_thresholds(episodes, ordered, details, texts)
    _add_checks(episodes, ordered, details, texts)
    for row, transcript in _pack_transcripts(ordered, texts, read_options):
        episodes[row].transcript = transcript
    return PageData(
        episodes=list(episodes.values()),
        outcomes=[_pack_outcome(each, report.taxonomy.by == "bucket", texts) for each in outcome_ids],
        retractions=[(texts.add(r.reason), texts.add(r.replaced_by)) for r in retractions],
        short_names=[
            (texts.add(name), texts.add(short))
            for name, short in short_names(map(page_text, {row.group: row for row in rows})).items()
        ],
        max_text_length=MAX_TEXT_LENGTH,
        size_limit_note=OVER_BUDGET,
        texts=texts.texts,
    )


def _all_outcomes(row: ResultRow) -> tuple[CheckOutcome, ...]:
    return row.outcomes + row.skipped


def _tags(report: Report, dataset: Dataset) -> dict[ResultRow, list[str]]:
    """Each row's slices and trend levels as `FIELD=VALUE`, which the tables' links filter by."""
    tags: dict[ResultRow, list[str]] = {}
    rows = dataset.rows
    for field in dict.fromkeys(part.field for part in report.slices):
        for value, tagged in rows_by_value(rows, field).items():
            for row in tagged:
                tags.setdefault(row, []).append(f"{field}={value}")
    for trend in report.trends:
        for row in rows:
            tags.setdefault(row, []).append(f"{trend.field}={to_label(field_value(row, trend.field))}")
    return tags


def _pack_header(row: ResultRow, fingerprint: Fingerprint, texts: _TextTable) -> PackedHeader:
    result = row.result
    return PackedHeader(
        id=texts.add(result.id),
        group=texts.add(row.group),
        task_id=texts.add(result.task_id),
        status=texts.add(row.outcome),
        source=texts.add(result.source),
        stop_reason=texts.add(result.stop_reason),
        error=texts.add(result.error),
        error_cause=texts.add(error_cause(row)),
        flags=texts.add(" ".join(sorted(row.flags))),
        model=texts.add(result.model),
        content_hash=texts.add(fingerprint.content),
        origin_hash=texts.add(fingerprint.origin),
        trial=result.trial,
        score=round(result.score, 4),
    )


def _pack_outcome(outcome: CheckOutcome, has_buckets: bool, texts: _TextTable) -> PackedOutcome:
    check = outcome.check
    bucket = bucket_of(check, has_buckets)
    role = "hidden " * check.hidden + ("penalty" if check.penalty else check.role)
    flags = {"judged": outcome.judged, "unjudged": outcome.unjudged, "split": outcome.split}
    return PackedOutcome(
        name=texts.add(outcome.filled_name),
        status=texts.add(outcome.outcome),
        status_label=texts.add(_status_label(outcome)),
        role=texts.add(check.role),
        description=texts.add(f"{role} · {check.bucket}" if check.bucket else role),
        check=texts.add(f"{check.rubric}: {check.name}"),
        bucket=texts.add(f"{bucket.name} ({bucket.role})"),
        flags=texts.add(" ".join(flag for flag, is_set in flags.items() if is_set)),
    )


def _status_label(outcome: CheckOutcome) -> str:
    if outcome.outcome == "fail" and outcome.credit > 0:
        return "partly charged" if outcome.check.penalty else "partial"
    return PENALTY_LABELS.get(outcome.outcome, outcome.outcome) if outcome.check.penalty else outcome.outcome


def _by_priority(rows: Sequence[ResultRow]) -> list[ResultRow]:
    """One episode of each group, task and status before a second of any, and failures before passes."""
    seen: Counter[tuple[str, str, str]] = Counter()
    priorities = {}
    for row in rows:
        key = row.group, row.result.task_id, row.result.status
        priorities[row] = seen[key], row.passed
        seen[key] += 1
    return sorted(rows, key=priorities.__getitem__)


def _until_full(rows: Sequence[ResultRow], texts: _TextTable, limit: int) -> Iterator[ResultRow]:
    for row in rows:
        if texts.size >= limit:
            return
        yield row


def _add_thresholds(
    episodes: dict[ResultRow, PackedEpisode],
    ordered: list[ResultRow],
    details: CheckDetailsStore,
    texts: _TextTable,
) -> None:
    limit = texts.size + LOSSES_BUDGET
    for row in ordered:
        for status, rule, reason, losses in details.thresholds.get(row, ()):
            shown = [texts.add(loss) for loss in losses] if texts.size < limit else []
            episodes[row].thresholds.append(
                PackedThreshold(texts.add(status), texts.add(rule), texts.add(reason), shown)
            )


def _add_checks(
    episodes: dict[ResultRow, PackedEpisode],
    ordered: list[ResultRow],
    details: CheckDetailsStore,
    texts: _TextTable,
) -> None:
    """Add the details of every episode's failed checks first, then those of passed checks."""
    limit = texts.size + CHECKS_BUDGET
    for passed in (False, True):
        for row in _until_full(ordered, texts, limit):
            episode = episodes[row]
            if episode.checks is None:
                episode.checks = [0] * len(details[row])
            for index, (outcome, check) in enumerate(zip(_all_outcomes(row), details[row], strict=True)):
                if (outcome.status == "pass") == passed:
                    episode.checks[index] = _pack_check(check, texts)
            if passed:
                episode.facts = texts.add(json_text(row.result.meta)), texts.add(json_text(row.task))


def _pack_check(check: CheckDetails, texts: _TextTable) -> PackedCheck:
    judgements = [_pack_judgement(judgement, texts) for judgement in check.judgements]
    return PackedCheck(
        reason=texts.add(check.reason),
        at=texts.add(check.at),
        expression=texts.add(check.expression),
        expected=texts.add(check.expected),
        closest=texts.add(check.closest),
        weight=texts.add(check.weight),
        steps=check.steps,
        found=[texts.add(excerpt) for excerpt in check.found],
        judgements=judgements,
    )


def _pack_judgement(judgement: JudgementDetails, texts: _TextTable) -> PackedJudgement:
    add = texts.add
    return PackedJudgement(
        criterion=add(judgement.criterion),
        overridden=int(judgement.overridden),
        votes=[(add(verdict), add(reason), add(quote)) for verdict, reason, quote in judgement.votes],
        evidence=[(add(text), add(fields)) for text, fields in judgement.evidence],
        context=[(add(text), add(fields)) for text, fields in judgement.context],
    )


def _pack_transcripts(
    rows: list[ResultRow], texts: _TextTable, read_options: ReadOptions | None
) -> Iterator[tuple[ResultRow, list[PackedEvent] | TextId]]:
    """Yield rows with their events, or with the reason why they have none."""
    if read_options is None:
        yield from ((row, texts.add(NOT_REQUESTED)) for row in rows)
        return
    yield from ((row, texts.add(UNREADABLE)) for row in rows if "unreadable" in row.flags)
    episodes = dict(find_transcripts([row for row in rows if "unreadable" not in row.flags], read_options))
    yield from ((row, texts.add(reason)) for row, reason in episodes.items() if isinstance(reason, str))
    for row in _until_full(rows, texts, texts.size + TRANSCRIPTS_BUDGET):
        if isinstance(episode := episodes.get(row), Episode):
            secrets = episode_secrets(episode)
            yield row, [_pack_event(event, secrets, texts) for event in _events_in_order(episode)]


def _number(event: Event, field: str) -> float | None:
    value = event.fields.get(field)
    return value if type(value) in (int, float) else None


def _events_in_order(episode: Episode) -> list[Event]:
    """Sort events by step. Effects with no step come last, in the file's order."""
    streams = [*(episode.conversation or {}).values(), *(episode.effects or {}).values()]
    events = (event for stream in streams for event in stream)
    return sorted(events, key=lambda event: ((step := _number(event, "step")) is None, step or 0))


def _pack_event(event: Event, secrets: Secrets, texts: _TextTable) -> PackedEvent:
    fields = {key: value for key, value in event.fields.items() if key not in ("step", "time")}
    if event.stream == "calls":
        parts = (fields.get("name"), fields.get("raw_args", fields.get("args")), fields.get("result"))
    elif event.stream.startswith("effects."):
        parts = (event.stream.removeprefix("effects."), fields, None)
    else:
        parts = ("", fields.get("text"), None)
    return PackedEvent(
        texts.add(event.stream),
        _number(event, "step"),
        _number(event, "time"),
        *(texts.add(json_text(secrets.hide_in(part))) for part in (*parts, _state(event))),
    )


def _state(event: Event) -> str:
    """The badge that the HTML report puts on an event."""
    if event.doubt is not None:
        return "not read"
    if event.stream != "calls" or event.fields["ok"] is True:
        return ""
    if event.fields["ok"] is not False:
        return "outcome unknown"
    return "failed" if "result" in event.fields else "no result"
