"""What a function can declare about itself, in `Signature.meaning`.

The audit, the dead-path warning, the explainer, mutation testing and calibration analyse calls. They look
at this declaration and never at the function's name, which a plugin may have taken over. A function that
declares nothing is opaque: they assume only that equal arguments give equal results.

Declare a meaning only if it is exactly true, because the audit proves contradictions from it.
"""

from collections.abc import Iterable
from typing import Literal

import msgspec


class Meaning(msgspec.Struct, frozen=True):
    """The base class of the declarations."""

    def holds_with(self, options: Iterable[str]) -> bool:
        """Whether it is true of a call that is given these options. If not, the call is opaque."""
        return True


class NonEmpty(Meaning, frozen=True):
    """True if and only if the first argument has a member."""


class PresenceTest(Meaning, frozen=True):
    """Tests whether the first argument has a value, whatever that value is."""


class RequiresMembers(Meaning, frozen=True):
    """False unless every positional argument has a member. Nothing else is known about it."""


class MemberCount(Meaning, frozen=True):
    """Returns the number of members of the first argument."""


class SelectsMember(Meaning, frozen=True):
    """Returns one member of the first argument.

    The implementation returns the `Member` itself, not its value, so that the value keeps its event.
    """


class Pairs(Meaning, frozen=True):
    """Returns lists that each hold one member of every positional argument, in their order."""


class ValueSearch(Meaning, frozen=True):
    """True if and only if a scalar at any depth of the first argument matches the second argument.

    Options may only make the search stricter.

    Attributes:
        by: How a scalar is matched. `equality` and `substring` ignore case; `pattern` is an RE2 search.
    """

    by: Literal["equality", "substring", "pattern"]


class SubsetMatch(Meaning, frozen=True):
    """True if and only if the first argument has every key of the second, at any depth, with its value.

    Attributes:
        allowed_options: The options that change only how lists compare. Any other makes a call opaque.
    """

    allowed_options: tuple[str, ...] = ()

    def holds_with(self, options: Iterable[str]) -> bool:
        return all(option in self.allowed_options for option in options)


class ExpectedCalls(Meaning, frozen=True):
    """Looks in the first argument for the calls that the second lists, as names or `{name, args}` maps.

    Names and keys are compared exactly. Nothing else is known about it.

    Attributes:
        optional_keys: The name of the option with which a call may lack an expected key.
    """

    optional_keys: str


class JudgedCriterion(Meaning, frozen=True):
    """True if and only if the judge finds that the first argument meets the criterion in the second."""


class JudgedLevel(Meaning, frozen=True):
    """Returns how well the judge finds that the first argument meets the criterion in the second."""


class Magnitude(Meaning, frozen=True):
    """Returns the first argument without its sign."""


class FormTest(Meaning, frozen=True):
    """Tests the form of the first argument. The others describe that form, and hold no expected value."""


class EventWindow(Meaning, frozen=True):
    """True if and only if an event of the first argument lies within inclusive bounds of time or steps.

    Attributes:
        earliest: The name of the option that holds the lower bound.
        latest: The name of the option that holds the upper bound.
        anchor: The name of the option that holds the events to count from, instead of the episode's start.
    """

    earliest: str
    latest: str
    anchor: str
