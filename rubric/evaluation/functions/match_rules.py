"""The options that `matches` and `matches_calls` share."""

import msgspec

from rubric.evaluation.values import ABSENT
from rubric.language.signatures import Parameter, Takes
from rubric.support.jsontext import Json

MATCH_OPTIONS = (
    Parameter("unordered", Takes.FLAG, "Lists of scalars may be in any order."),
    Parameter("unordered_maps", Takes.FLAG, "Lists of maps may be in any order."),
    Parameter("exact_keys", Takes.FLAG, "A map must not have keys other than the expected ones."),
    Parameter("alternatives", Takes.FLAG, 'A list gives the accepted values: `{"unit": ["km", "mi"]}`.'),
    Parameter(
        "missing", Takes.DATA, "A key may be omitted if this value, such as `null`, is accepted for it."
    ),
    Parameter("case", Takes.FLAG, "Letter case must match, unless this is `false`."),
    Parameter("ignore", Takes.TEXT, 'Characters to remove from both texts first, such as `" -"`.'),
)


class MatchRules(msgspec.Struct, frozen=True):
    """The values of `MATCH_OPTIONS` in one call."""

    unordered: bool = False
    unordered_maps: bool = False
    exact_keys: bool = False
    alternatives: bool = False
    missing: Json = ABSENT
    case: bool = True
    ignore: str = ""

    @property
    def folds_text(self) -> bool:
        return not self.case or bool(self.ignore)

    def folded(self, text: str) -> str:
        """The text as it is compared."""
        text, ignored = (str(text), self.ignore) if self.case else (text.casefold(), self.ignore.casefold())
        for character in ignored:
            text = text.replace(character, "")
        return text

    def accepted(self, expected: Json) -> list[Json]:
        """The values that are accepted for a key, or for the whole."""
        return expected if self.alternatives and type(expected) is list else [expected]
