"""The limit on the size of a value that an expression builds."""

from rubric.language import limits
from rubric.model.unknown import Unknown

TOO_LARGE = Unknown(
    "too_large",
    f"the expression builds a value of over {limits.BUILT_ITEMS:,} items "
    f"or {limits.BUILT_CHARACTERS:,} characters",
)
NUMBER_TOO_LARGE = Unknown("too_large", "the expression builds a number of over 300 digits")


class SizeCounter:
    """Adds up the items and the characters of the values that go into one built value."""

    __slots__ = ("_characters", "_items")

    def __init__(self) -> None:
        self._items = self._characters = 0

    def fits(self, value: object) -> bool:
        """Count the value, at all its depths. Returns whether the total is still within the limits."""
        stack = [value]
        while stack:
            value = stack.pop()
            self._items += 1
            if isinstance(value, str):
                self._characters += len(value)
            elif type(value) is list:
                stack += value
            elif type(value) is dict:
                stack += value.values()
            if self._items > limits.BUILT_ITEMS or self._characters > limits.BUILT_CHARACTERS:
                return False
        return True
