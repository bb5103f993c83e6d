"""Which of the calls that were made match which of the expected ones."""

import msgspec

from rubric.evaluation.functions.expected_calls import ExpectedCall
from rubric.evaluation.functions.match_rules import MatchRules
from rubric.evaluation.functions.match_values import MatchRows
from rubric.evaluation.functions.pairing import indexes
from rubric.evaluation.values import ABSENT, TYPE_MISMATCH, Member, kind_of
from rubric.model.episode import Event
from rubric.model.unknown import Unknown, merge
from rubric.support.jsontext import Json

_NO_ARGS = Unknown(TYPE_MISMATCH, "one of the calls to match has no `args`")


class MadeCall(msgspec.Struct, frozen=True):
    name: str | Unknown
    args: Json
    member: Member


def read_calls(members: list[Member]) -> list[MadeCall] | Unknown:
    """The calls, each event once. An effect or a map will do, if it has the fields of a call."""
    calls: list[MadeCall] = []
    position: dict[Event, int] = {}
    for member in members:
        value = member.value
        fields = value.fields if type(value) is Event else value
        if type(fields) is Unknown:
            fields = {"name": fields, "args": fields}
        if type(fields) is not dict:
            return Unknown(TYPE_MISMATCH, f"one of the calls to match is {kind_of(fields)}")
        name = fields.get("name", member.doubt)
        if not isinstance(name, (str, Unknown)):
            return Unknown(
                TYPE_MISMATCH, "one of the calls to match has a `name` that is missing or is not text"
            )
        # Two filters that are joined with `+` can both hold an event.
        at = position.setdefault(value, len(calls)) if type(value) is Event else len(calls)
        if at == len(calls):
            args = fields.get("args", _NO_ARGS if member.doubt is None else member.doubt)
            calls.append(MadeCall(name if isinstance(name, Unknown) else str(name), args, member))
        elif (doubt := calls[at].member.doubt) is not None:
            doubt = None if member.doubt is None else merge([doubt, member.doubt])
            calls[at] = MadeCall(calls[at].name, calls[at].args, Member(value, member.event, doubt))
    return calls


class CallTable:
    """A row for each expected call, in the form that `pairing` takes.

    Attributes:
        made: The calls that were certainly made.
        unread: Placeholders for unread content. Each may contain any number of calls, at any position.
        certain: The rows of calls that were certainly made and certainly match.
        possible: The rows of calls that may have been made and may match.
        doubts: Why it is unknown whether some calls match.
    """

    def __init__(self, calls: list[MadeCall], expected: list[ExpectedCall], rules: MatchRules) -> None:
        self.calls, self.expected, self.rules = calls, expected, rules
        self.made = self.unread = unnamed = 0
        self.certain: list[int] = []
        self.possible: list[int] = []
        self.doubts: list[Unknown] = []
        by_name: dict[str, int] = {}
        for at, call in enumerate(calls):
            name, member = call.name, call.member
            if isinstance(name, Unknown):
                unnamed |= 1 << at
            else:
                by_name[name] = by_name.get(name, 0) | 1 << at
            if member.doubt is None:
                self.made |= 1 << at
            elif member.event and member.event.doubt is not None:
                self.unread |= 1 << at

        rows, candidates = MatchRows([call.args for call in calls], rules), 0
        for wanted in expected:
            named = 0
            for name in wanted.names:
                named |= by_name.get(name, 0)
            certain, possible = named & self.made, named | unnamed
            if possible and wanted.args is not ABSENT:
                row = rows.row(rules.accepted(wanted.args), among=possible)
                certain, possible = certain & row.certain, row.possible
                if row.doubt is not None:
                    self.doubts.append(row.doubt)
            self.certain.append(certain)
            self.possible.append(possible)
            candidates |= possible
        for at in indexes(candidates & (unnamed | ~self.made)):
            causes = (calls[at].member.doubt, calls[at].name)
            self.doubts += [cause for cause in causes if isinstance(cause, Unknown)]
