"""Decides which unread values may be a call or a reply, and adds them to the episode as possible events."""

from collections.abc import Collection, Iterator
from itertools import islice

from rubric.model.episode import Conversation, Episode, Event
from rubric.model.message import UNRECORDED_CALLS, UNRECORDED_TEXT, UnreadPart
from rubric.support.display import one_line
from rubric.transcripts.accounting.possible_events import KnownContent
from rubric.transcripts.accounting.unread_events import add_unread_events
from rubric.transcripts.layout import LeftOver
from rubric.transcripts.messages.candidates import (
    CallCandidate,
    Candidate,
    Likelihood,
    ReplyCandidate,
    find_candidates,
    possible_part,
)
from rubric.transcripts.read_warnings import ReadWarnings

# Beyond this many in one value, its candidates are replaced by events whose fields are all unknown.
_MAX_CANDIDATES = 50


def add_doubt(
    episode: Episode,
    left_over: list[LeftOver],
    read_warnings: ReadWarnings,
    mapped: Collection[str],
    can_be_mapped: bool,
) -> None:
    """Report the unread values, and add any possible calls and replies to the streams and the record.

    Args:
        episode: Built from the rest of the row.
        left_over: What the reader did not account for.
        read_warnings: Collects the paths and the warnings.
        mapped: The fields for which `--map` says where they are, so that they are not looked for elsewhere.
        can_be_mapped: `--map` could read the unread values. It cannot add to a producer's own format.
    """
    conversation, parts = episode.conversation, []
    doubts = Doubts(episode, mapped)
    for item in left_over:
        found = doubts.in_value(item)
        read_warnings.add_left_over(item.path, item.value, doubt=bool(found))
        # A weak candidate is most often a label. If it does change a check, that error names it.
        likely = [each for each in found if each.likelihood > Likelihood.WEAK]
        for warning in dict.fromkeys(_warning(item, candidate, can_be_mapped) for candidate in likely):
            read_warnings.add(warning)
        parts += _parts(item, found, episode.empty)
    if parts and conversation is not None:
        episode.record["messages"] = [
            *episode.record["messages"],
            {"role": "assistant", "content": None, "unread": parts},
        ]
        add_unread_events(
            parts,
            _last_step(conversation["replies"], conversation["calls"], conversation["user"]),
            conversation,
        )
        episode.empty = False


class Doubts:
    """Finds the candidates that are likely enough, given what an episode's conversation lacks.

    A conversation that has calls and ends in a reply looks complete, so only a value with the clear structure
    of a call or a reply counts. If the conversation has none, weaker candidates count too.
    """

    def __init__(self, episode: Episode, mapped: Collection[str] = ()) -> None:
        self._episode, self._mapped = episode, mapped
        self._known = episode.conversation and KnownContent(episode.conversation)

    def in_value(self, item: LeftOver) -> list[Candidate]:
        if item.place == "environment" or not isinstance(item.value, str | list | dict):
            return []
        return list(islice(self._new_candidates(item), _MAX_CANDIDATES + 1))

    def _new_candidates(self, item: LeftOver) -> Iterator[Candidate]:
        conversation, known = self._episode.conversation, self._known
        if not (conversation and known):
            return
        call_threshold, reply_threshold = (
            self._call_threshold(conversation),
            self._reply_threshold(conversation, item),
        )
        if item.place == "agent":
            call_threshold, reply_threshold = max(call_threshold, Likelihood.PLAUSIBLE), Likelihood.PLAUSIBLE
        for found in find_candidates(item.path, item.value):
            if isinstance(found, CallCandidate):
                is_new = found.likelihood >= call_threshold and "calls" not in self._mapped
                is_new = is_new and not known.has_call(found.name, found.args)
            else:
                holds = known.has_reply if found.likelihood is Likelihood.STRONG else known.has_text
                is_new = found.likelihood >= reply_threshold and self._reply_is_open(conversation)
                is_new = is_new and not holds(found.text)
            if is_new:
                yield found

    def _call_threshold(self, conversation: Conversation) -> Likelihood:
        if self._episode.empty:
            return Likelihood.STRONG
        return Likelihood.PLAUSIBLE if _last_step(conversation["calls"]) else Likelihood.WEAK

    def _reply_threshold(self, conversation: Conversation, item: LeftOver) -> Likelihood:
        last_call = next((call for call in reversed(conversation["calls"]) if call.doubt is None), None)
        # No reply is expected before the last call has its result.
        if last_call is None or "result" not in last_call.fields or _ends_in_a_reply(conversation):
            return Likelihood.STRONG
        is_nested = not isinstance(item.value, str)
        return Likelihood.PLAUSIBLE if is_nested or _last_step(conversation["replies"]) else Likelihood.WEAK

    def _reply_is_open(self, conversation: Conversation) -> bool:
        if "reply" in self._mapped or "replies" in self._episode.unrecorded:
            return False
        return "messages" not in self._mapped or not _ends_in_a_reply(conversation)


def _last_step(*streams: list[Event]) -> int:
    steps = (
        next((each.fields["step"] for each in reversed(events) if each.doubt is None), 0)
        for events in streams
    )
    return int(max(steps))


def _ends_in_a_reply(conversation: Conversation) -> bool:
    return _last_step(conversation["replies"]) > _last_step(conversation["calls"])


def _parts(item: LeftOver, found: list[Candidate], nothing_was_read: bool) -> list[UnreadPart]:
    # If the candidates are not the agent's, the episode is empty, and so must not pass any check.
    if len(found) > _MAX_CANDIDATES or (found and nothing_was_read):
        kinds = [UNRECORDED_TEXT if isinstance(each, ReplyCandidate) else UNRECORDED_CALLS for each in found]
        kinds = [UNRECORDED_TEXT, UNRECORDED_CALLS] if nothing_was_read or len(set(kinds)) > 1 else kinds[:1]
        return [{"type": kind, "content": one_line(item.path, 80)} for kind in kinds]
    return [possible_part(candidate) for candidate in found]


def _warning(item: LeftOver, candidate: Candidate, can_be_mapped: bool) -> str:
    what, field = ("a reply", "reply") if isinstance(candidate, ReplyCandidate) else ("calls", "calls")
    path = one_line(candidate.path, 80)
    advice = f"`--map {field}={path}` to read it, or " if can_be_mapped else ""
    return (
        f"`{path}` was not read and may contain {what}, so checks that depend on it are errors;"
        f" use {advice}`--map ignore={one_line(item.path, 80)}` to ignore it"
    )
