"""The state that compiled expressions work on, and the types of those expressions."""

from collections import defaultdict
from collections.abc import Callable
from typing import cast

from rubric.evaluation.redaction import redacted_as_unknown
from rubric.evaluation.transcript import transcript_members, unrecorded_stream
from rubric.evaluation.values import NOT_RECORDED, Member, Members, Truth
from rubric.model.episode import ConversationStream, Episode, Event
from rubric.model.judgement import Judgement
from rubric.model.question import Question
from rubric.model.unknown import Unknown
from rubric.transcripts.reasoning import reasoning_events

Answers = dict[Question, Judgement]
# Empty until the `let` is first used, then its value and witnesses. Forks share an outer `let`'s cell.
LetCell = list[tuple[Member, list[Member]]]
# State that closures keep between calls. Each closure uses itself as the key.
ClosureState = dict[object, object]

UNBOUND = Member(Unknown("unbound_variable", "the variable has no value"))
_NO_REASONING = Unknown(NOT_RECORDED, "the dump records no reasoning for this episode")


class _InheritedLets(dict[int, LetCell]):
    """The cells of a fork: its own, and otherwise those of the frame that it was forked from."""

    __slots__ = ("_outer",)

    def __init__(self, outer: dict[int, LetCell]) -> None:
        self._outer = outer

    def __missing__(self, slot: int) -> LetCell:
        cell = self[slot] = self._outer[slot]
        return cell


def _unbound() -> Member:
    return UNBOUND


class Frame:
    """One episode, with the variables of one iteration of a rubric's `for` loops.

    It holds only what has been used, so its size does not depend on how many other rubrics there are.

    Attributes:
        variables: The current member of each loop, quantifier and `where`, by `Compiler.slot`.
        lets: The cached value of each `let`, by `Compiler.slot`.
        witnesses: The members that made conditions true. They become the steps of a result.
        answers: What the judge has answered for the check that is being evaluated.
        progress: If set, where that check's loops keep their state between answers.
        indexes: The sorted events that a `where` inside a loop searches.
        notes: What closures found in their latest run, so that an explanation need not run them again.
        plugin_results: The result of each call of a plugin in this episode.
    """

    __slots__ = (
        "_meta",
        "_streams",
        "answers",
        "episode",
        "indexes",
        "lets",
        "notes",
        "plugin_results",
        "progress",
        "variables",
        "witnesses",
    )

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self.variables: defaultdict[int, Member] = defaultdict(_unbound)
        self.lets: dict[int, LetCell] = defaultdict(list)
        self.witnesses: list[Member] = []
        self.answers: Answers = {}
        self.progress: ClosureState | None = None
        self.indexes: ClosureState = {}
        self.notes: ClosureState = {}
        self.plugin_results: ClosureState = {}
        self._meta: object = None
        self._streams: dict[str, Members] = {}

    def fork(self) -> "Frame":
        """A frame on the same episode whose variables can be bound independently."""
        inner = Frame(self.episode)
        inner.variables.update(self.variables)
        inner.lets = _InheritedLets(self.lets)
        inner._streams, inner._meta, inner.plugin_results = self._streams, self._meta, self.plugin_results
        return inner

    def meta(self) -> object:
        if self._meta is None:
            self._meta = redacted_as_unknown(self.episode.record["meta"])
        return self._meta

    def stream(self, name: str) -> Members:
        """The members of a built-in stream, of `effects.NAME`, or of all `effects`."""
        members = self._streams.get(name)
        if members is None:
            members = self._streams[name] = self._read_stream(name)
        return members

    def _read_stream(self, name: str) -> Members:
        conversation, effects = self.episode.conversation, self.episode.effects
        if name.startswith("effects"):
            if effects is None:
                return Unknown(NOT_RECORDED, "the dump does not record `effects`")
            if name == "effects":
                return [member for events in effects.values() for member in _as_members(events)]
            return _as_members(effects.get(name.removeprefix("effects."), []))
        stream = cast(ConversationStream, "replies" if name == "final" else name)
        if conversation is None:
            return Unknown(NOT_RECORDED, f"the dump records no messages, so `{name}` is not known")
        if name == "transcript":
            return transcript_members(self.episode, conversation)
        if name == "reasoning":
            thoughts = reasoning_events(self.episode)
            return _NO_REASONING if thoughts is None else _as_members(thoughts)
        if stream in self.episode.unrecorded:
            return unrecorded_stream(stream)
        if name == "final":
            return _final_reply(conversation["replies"])
        return _as_members(conversation[stream])


def _as_members(events: list[Event]) -> list[Member]:
    return [Member(event, event, event.doubt) for event in events]


def _final_reply(replies: list[Event]) -> list[Member]:
    """The last reply. If that one is uncertain, every reply back to the last certain one is a candidate."""
    candidates = []
    for event in reversed(replies):
        candidates.append(Member(event, event, replies[-1].doubt))
        if event.doubt is None:
            break
    return candidates[::-1]


# Compiled expressions, by what they return. Any value may be an `Unknown`.
ValueClosure = Callable[[Frame], object]
TextClosure = Callable[[Frame], str | Unknown]
TruthClosure = Callable[[Frame], Truth]
MemberClosure = Callable[[Frame], Member]
MembersClosure = Callable[[Frame], Members]
# Assigns a member to a loop's variables.
Bind = Callable[[Frame, Member], None]
