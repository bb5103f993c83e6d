"""The JSON data that is embedded in the HTML report. `episodes.js` and `episode.js` unpack it.

To keep the HTML small, text is stored as an index into `PageData.texts`, and most records as arrays. The
scripts read those by position, so the order of their fields matters.
"""

from typing import Literal

import msgspec

TextId = int
"""An index into `PageData.texts`."""


class PackedHeader(msgspec.Struct, array_like=True):
    """What the list of episodes shows and filters by."""

    id: TextId
    group: TextId
    task_id: TextId
    status: TextId
    source: TextId
    stop_reason: TextId
    error: TextId
    error_cause: TextId
    flags: TextId
    model: TextId
    content_hash: TextId
    origin_hash: TextId
    trial: int
    score: float


class PackedOutcome(msgspec.Struct, array_like=True):
    """A check's outcome, shared by all episodes that have it. The last three fields are filter values."""

    name: TextId
    status: TextId
    """`pass`, `fail`, `error`, `skipped`, or `died` or `empty` for a failure in such an episode."""
    status_label: TextId
    role: TextId
    description: TextId
    check: TextId
    bucket: TextId
    flags: TextId


class PackedJudgement(msgspec.Struct, array_like=True):
    criterion: TextId
    overridden: int
    votes: list[tuple[TextId, TextId, TextId]]
    """Each vote's verdict, reason and quote."""
    evidence: list[tuple[TextId, TextId]]
    """Each passage's text and fields."""
    context: list[tuple[TextId, TextId]]


class PackedCheck(msgspec.Struct, array_like=True):
    reason: TextId
    at: TextId
    expression: TextId
    expected: TextId
    closest: TextId
    weight: TextId
    steps: list[int | float]
    found: list[TextId]
    judgements: list[PackedJudgement]


class PackedThreshold(msgspec.Struct, array_like=True):
    status: TextId
    rule: TextId
    reason: TextId
    losses: list[TextId]
    """Empty once the HTML report reaches its size limits."""


class PackedEvent(msgspec.Struct, array_like=True):
    stream: TextId
    step: float | None
    time: float | None
    name: TextId
    body: TextId
    result: TextId
    state: TextId


class PackedEpisode(msgspec.Struct, omit_defaults=True):
    """One episode. `checks`, `facts` and `transcript` are omitted once the HTML reaches its size limits."""

    header: PackedHeader = msgspec.field(name="about")
    outcomes: list[int]
    """Indices into `PageData.outcomes`."""
    tags: list[TextId]
    retraction: int | None = msgspec.field(default=None, name="withdrawn")
    """An index into `PageData.retractions`."""
    checks: list[PackedCheck | Literal[0]] | None = None
    """The details of each outcome, or 0 where they did not fit."""
    thresholds: list[PackedThreshold] = []
    facts: tuple[TextId, TextId] | None = None
    """The result's `meta` and `task`."""
    transcript: list[PackedEvent] | TextId | None = None
    """The events, or a sentence that says why there are none."""


class PageData(msgspec.Struct):
    episodes: list[PackedEpisode]
    outcomes: list[PackedOutcome]
    retractions: list[tuple[TextId, TextId]]
    """Each retraction's reason and replacement."""
    short_names: list[tuple[TextId, TextId]] = msgspec.field(name="shortNames")
    """Each group's name, and the form that narrow columns show."""
    max_text_length: int = msgspec.field(name="maxTextLength")
    size_limit_note: str = msgspec.field(name="noRoom")
    texts: list[str]
