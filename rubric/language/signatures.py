"""Function signatures. The checker validates calls against them, and the editor shows them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from rubric.language.meanings import Meaning
from rubric.language.mistakes import Mistake
from rubric.language.shapes import TRUTH, Kind, Shape
from rubric.language.syntax import Call, Expression


class Takes(Enum):
    """The type of a parameter. Each value is how messages name it.

    The implementation gets a `list[Member]` for EVENTS, VALUES, COLLECTION and MAYBE, a `WindowBound` for
    BOUND, and plain JSON data for the others.
    """

    EVENTS = "events"
    VALUES = "events or their values"
    COLLECTION = "events or a list"
    TEXT = "text"
    SCALAR = "text, a number, or true or false"
    FLAG = "true or false"
    NUMBER = "a number"
    BOUND = "a duration or a number of steps"
    DATA = "a value"
    # Accepts what DATA does, but a missing field reaches the function, as a member that is absent or unknown.
    MAYBE = "a field or a value"


_MANY = {Kind.EVENTS, Kind.VALUES}
_ACCEPTED_KINDS = {
    Takes.EVENTS: {Kind.EVENT, *_MANY},
    Takes.VALUES: set(Kind) - {Kind.TRUTH, Kind.NULL, Kind.STEPS},
    Takes.COLLECTION: {Kind.LIST, Kind.MAP, *_MANY},
    Takes.TEXT: {Kind.TEXT},
    Takes.SCALAR: {Kind.TEXT, Kind.NUMBER, Kind.TRUTH, Kind.NULL},
    Takes.FLAG: {Kind.TRUTH},
    Takes.NUMBER: {Kind.NUMBER},
    Takes.BOUND: {Kind.NUMBER, Kind.STEPS},
    Takes.DATA: set(Kind) - {Kind.STEPS},
    Takes.MAYBE: set(Kind) - {Kind.STEPS},
}
TAKES_MANY = (Takes.EVENTS, Takes.VALUES, Takes.COLLECTION)


def accepts(takes: Takes, shape: Shape) -> bool:
    """Whether an argument of this shape can be given to such a parameter."""
    kind = (shape if takes in TAKES_MANY else shape.alone()).kind
    return kind is Kind.ANY or kind in _ACCEPTED_KINDS[takes]


@dataclass(frozen=True)
class Parameter:
    """A positional parameter or an option.

    Attributes:
        name: The name in messages, and an option's name in calls.
        takes: The type, and the form in which the implementation gets the argument.
        help: A sentence or two for the editor.
        optional: Whether a positional parameter may be left out. Only the last ones can be.
        kinds: If given, the only kinds that the checker accepts, of those that `takes` does.
        refuses_projection: Whether `XS.field` is an error, since it could mean the list or each value.
        validate: Finds the errors in an argument, which it gets as it is defined if a `let` names it.
    """

    name: str
    takes: Takes
    help: str = ""
    optional: bool = False
    kinds: tuple[Kind, ...] = ()
    refuses_projection: bool = False
    validate: Callable[[Expression], list[Mistake]] = field(default=lambda _: [])


def one(kind: Kind) -> Callable[[list[Shape]], Shape]:
    """A `Signature.returns` for one value that is computed from the first argument."""
    return lambda shapes: Shape(kind, stream=shapes[0].stream)


def several(kind: Kind) -> Callable[[list[Shape]], Shape]:
    """A `Signature.returns` for a `list[Member]` that is computed from the first argument."""
    return lambda shapes: one(kind)(shapes).many()


@dataclass(frozen=True)
class Signature:
    """All that is known about a function without running it.

    Attributes:
        name: The name that rubrics call it by.
        help: A sentence or two for the editor.
        parameters: The positional parameters.
        options: The named parameters.
        repeats: Whether the last positional parameter may be repeated.
        returns: The shape of the result, given those of the positional arguments.
        validate: Finds the errors in a call that its arguments' types do not show.
        asks_judge: Whether evaluating it may need the judge.
        meaning: What static analyses may assume about a call. By default, nothing.
        may_be_condition: Whether a call can be a condition whatever `returns` says, as a plugin's may.
    """

    name: str
    help: str
    parameters: tuple[Parameter, ...]
    options: tuple[Parameter, ...] = ()
    repeats: bool = False
    returns: Callable[[list[Shape]], Shape] = field(default=lambda _: TRUTH)
    validate: Callable[[Call, dict[Expression, Shape]], list[Mistake]] = field(default=lambda *_: [])
    asks_judge: bool = False
    meaning: Meaning | None = None
    may_be_condition: bool = False

    def parameter(self, position: int) -> Parameter:
        return self.parameters[min(position, len(self.parameters) - 1)]

    def option(self, name: str) -> Parameter | None:
        return next((option for option in self.options if option.name == name), None)

    def __str__(self) -> str:
        names = [each.name + "?" * each.optional for each in self.parameters] + ["…"] * self.repeats
        return f"{self.name}({', '.join(names + [f'{option.name}=' for option in self.options])})"
