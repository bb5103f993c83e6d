"""Closures that build, filter or index lists of members.

`source` is always the expression's source text, for messages.
"""

from rubric.evaluation.access import Missing, field_reader, project, read_key
from rubric.evaluation.closures.text_filter import TextTest
from rubric.evaluation.frame import Bind, Frame, MemberClosure, MembersClosure, TruthClosure, ValueClosure
from rubric.evaluation.sizes import TOO_LARGE, SizeCounter
from rubric.evaluation.text import as_text, is_blank
from rubric.evaluation.values import (
    ABSENT,
    ABSENT_MEMBERS,
    BLANK_TEXT,
    TYPE_MISMATCH,
    Member,
    Members,
    as_list,
    doubts_of,
    is_null,
    is_number,
    merge_unknowns,
    null_fault,
    step_of,
    type_mismatch,
)
from rubric.language import limits
from rubric.model.episode import Event
from rubric.model.unknown import NO_EVIDENCE, Unknown, merge
from rubric.support.cell import Cell, value_of


def filtered(
    base: MembersClosure, slot: int, condition: TruthClosure, leading: TextTest | None = None
) -> MembersClosure:
    """`XS where COND`. A member whose condition is unknown is kept, and marked as uncertain."""

    def evaluate(frame: Frame) -> Members:
        mark = len(frame.witnesses)
        members = base(frame)
        if isinstance(members, Unknown):
            return members
        kept, variables = [], frame.variables
        for member in members if leading is None else _possible_matches(members, *leading):
            variables[slot] = member
            truth = condition(frame)
            if truth is True:
                kept.append(member)
            elif truth is not False:
                kept.append(with_doubt(member, truth))
        del frame.witnesses[mark:]
        return kept if members else members

    return evaluate


def _possible_matches(members: list[Member], key: str, texts: frozenset[str]) -> list[Member]:
    possible = []
    for member in members:
        value = member.value
        fields = value.fields if type(value) is Event else value
        if type(fields) is not dict or type(text := fields.get(key)) is not str or text in texts:
            possible.append(member)
    return possible


def comprehension(base: MembersClosure, bind: Bind, body: MemberClosure, keeps_event: bool) -> MembersClosure:
    """`[BODY for x in XS]`. As in a projection, an absent value is skipped, and an unknown one is uncertain.

    With `keeps_event`, a value that has no event of its own takes that of `x`.
    """

    def evaluate(frame: Frame) -> Members:
        members = base(frame)
        if isinstance(members, Unknown):
            return members
        built, size = [], SizeCounter()
        for member in members:
            bind(frame, member)
            result = body(frame)
            value = result.value
            if value is ABSENT:
                continue
            if not size.fits(value):
                return TOO_LARGE
            # Content that could not be read may contain any number of values, which `count` must know.
            is_unread = member.event is not None and member.event.doubt is not None
            event = member.event if is_unread or (keeps_event and not result.event) else result.event
            item = Member(value, event, member.doubt)
            built.append(with_doubt(item, value) if type(value) is Unknown else item)
        return built if members else members

    return evaluate


def with_doubt(member: Member, doubt: Unknown) -> Member:
    return Member(member.value, member.event, doubt if member.doubt is None else merge((member.doubt, doubt)))


def concatenated(parts: list[MembersClosure]) -> MembersClosure:
    def evaluate(frame: Frame) -> Members:
        joined: list[Member] = []
        unknowns, absent = [], 0
        for part in parts:
            members = part(frame)
            absent += members is ABSENT_MEMBERS
            if isinstance(members, Unknown):
                unknowns.append(members)
            else:
                joined += members
                if len(joined) > limits.BUILT_ITEMS:
                    return TOO_LARGE
        if unknowns:
            return merge(unknowns)
        return ABSENT_MEMBERS if 0 < absent == len(parts) else joined

    return evaluate


def sorted_by_step(base: MembersClosure) -> MembersClosure:
    """Makes `last(replies + calls)` the latest of either. If a member has no step, the order is kept."""

    def evaluate(frame: Frame) -> Members:
        members = base(frame)
        if isinstance(members, Unknown) or any(step_of(member.event) is None for member in members):
            return members
        return sorted(members, key=lambda member: step_of(member.event) or 0) if members else members

    return evaluate


def projected_field(base: MembersClosure, name: str, missing: Missing) -> MembersClosure:
    """`XS.field`."""
    read = field_reader(name, missing)

    def evaluate(frame: Frame) -> Members:
        members = base(frame)
        return (
            members if isinstance(members, Unknown) or members is ABSENT_MEMBERS else project(members, read)
        )

    return evaluate


def projected(base: MembersClosure, key: ValueClosure, missing: Missing, source: str) -> MembersClosure:
    """`XS[key]`, where only evaluation shows whether the key is a field or a position."""

    def evaluate(frame: Frame) -> Members:
        members, field = base(frame), key(frame)
        if type(members) is Unknown or type(field) is Unknown:
            return merge_unknowns(members, field)
        if is_number(value_of(field)) and not any(type(member.value) is dict for member in members):
            member = _member_at(members, field, source)
            return member if isinstance(member, Unknown) else [member]
        if members is ABSENT_MEMBERS:
            return members
        if type(field) is Cell:
            return project(members, lambda owner: read_key(owner, field, missing))
        return [] if field is ABSENT else project(members, field_reader(as_text(field), missing))

    return evaluate


def named_effect(name: ValueClosure, source: str) -> MembersClosure:
    """`effects.NAME` or `effects[name]`."""

    def evaluate(frame: Frame) -> Members:
        text = name(frame)
        if isinstance(text, str):
            if is_blank(text):
                return Unknown(BLANK_TEXT, f"`{source}` is blank, but the name of an effect is needed")
            return frame.stream(f"effects.{text}")
        return text if type(text) is Unknown else type_mismatch(source, text, "the name of an effect")

    return evaluate


def collection_members(located: MemberClosure, source: str) -> MembersClosure:
    """The items of a list, or the keys of a map."""

    def evaluate(frame: Frame) -> Members:
        owner = located(frame)
        value = owner.value
        if type(value) is list or type(value) is dict:
            return [Member(item, owner.event) for item in value if item is not ABSENT]
        if value is ABSENT:
            return []
        return value if type(value) is Unknown else type_mismatch(source, value, "a list")

    return evaluate


def searched_values(located: MemberClosure, source: str, recorded: bool) -> MembersClosure:
    """The items of a list, or any other value as the only member."""

    def evaluate(frame: Frame) -> Members:
        owner = located(frame)
        value = owner.value
        if type(value) is list:
            return [Member(item, owner.event) for item in value if item is not ABSENT]
        if not recorded and is_null(value):
            return null_fault(source, value)
        if value is ABSENT or value is None or (type(value) is dict and not value):
            return []
        return value if type(value) is Unknown else [Member(value, owner.event)]

    return evaluate


def map_entries(data: ValueClosure, source: str, may_be_pairs: bool) -> MembersClosure:
    """One member for each entry of a map, or each item of a list of pairs. Its value is `[key, value]`."""

    def evaluate(frame: Frame) -> Members:
        value = data(frame)
        if type(value) is dict:
            return [Member([key, item]) for key, item in value.items()]
        if type(value) is list and may_be_pairs:
            return _as_pairs(list(map(Member, value)), source)
        if value is ABSENT:
            return []
        return value if type(value) is Unknown else type_mismatch(source, value, "a map")

    return evaluate


def pairs(base: MembersClosure, source: str) -> MembersClosure:
    """The members, each of which must be a list of two values."""
    return lambda frame: (
        members if isinstance(members := base(frame), Unknown) else _as_pairs(members, source)
    )


def _as_pairs(members: list[Member], source: str) -> Members:
    found = []
    for member in members:
        value = member.value
        if type(value) is Unknown:
            member = Member([value, value], member.event, member.doubt)
        elif type(value) is not list or len(value) != 2:
            return Unknown(TYPE_MISMATCH, f"`{source}` is a list, but a map or a list of pairs is needed")
        found.append(member)
    return found if members else members


def bind_one(slot: int) -> Bind:
    def bind(frame: Frame, member: Member) -> None:
        frame.variables[slot] = member

    return bind


def bind_pair(key_slot: int, value_slot: int) -> Bind:
    """Binds a member from `map_entries` or `pairs`."""

    def bind(frame: Frame, entry: Member) -> None:
        assert type(entry.value) is list
        key, value = entry.value
        frame.variables[key_slot], frame.variables[value_slot] = Member(key), Member(value)

    return bind


def only_member(base: MembersClosure, source: str) -> ValueClosure:
    """The value of a stream that has at most one member, such as `final.text`."""
    nothing = Unknown(NO_EVIDENCE, f"there is no `{source}`")

    def evaluate(frame: Frame) -> object:
        members = base(frame)
        if isinstance(members, Unknown):
            return members
        values = as_list(members)
        if isinstance(values, Unknown):
            return values
        frame.witnesses += members
        return values[0] if values else nothing

    return evaluate


def nth(base: MembersClosure, position: ValueClosure, source: str) -> MemberClosure:
    """`XS[0]` or `XS[-1]`."""

    def evaluate(frame: Frame) -> Member:
        members, index = base(frame), position(frame)
        if type(members) is Unknown or type(index) is Unknown:
            return Member(merge_unknowns(members, index))
        member = _member_at(members, index, source)
        if isinstance(member, Unknown):
            return Member(member)
        frame.witnesses.append(member)
        return member

    return evaluate


def _member_at(members: list[Member], index: object, source: str) -> Member | Unknown:
    index = value_of(index)
    if not is_number(index) or not -len(members) <= index < len(members) or index != int(index):
        return Unknown(NO_EVIDENCE, f"there is no `{source}`")
    doubts = doubts_of(members[: int(index) + 1] if index >= 0 else members[int(index) :])
    return merge(doubts) if doubts else members[int(index)]
