"""Hints for syntax that is borrowed from other languages, with the form to write instead."""

from lark import Token

from rubric.language.mistakes import Mistake
from rubric.language.source import Source
from rubric.language.tokens import span_of

_UNITS = ("ms", "s", "m", "h", "d", "sec", "seconds", "min", "minute", "minutes", "hour", "hours")
_OPTION_HINTS = {
    "bucket": 'write `bucket content`, or put it in quotes: `bucket "side-effect"`, `bucket f"{task.topic}"`',
    "weight": "write `weight 2`, `weight 0.5` or `weight -1`, or use brackets: `weight (task.points)`",
}


def mistake_with_hint(
    source: Source, tokens: list[Token], index: int, opener: Token | None
) -> Mistake | None:
    """The error for an unexpected `tokens[index]`, if a hint fits. `opener` is the innermost open bracket."""
    if not 0 < index < len(tokens):
        return None
    hint = _hint(tokens[index], tokens[index - 1], tokens[max(0, index - 2)], opener)
    token = tokens[index]
    return Mistake(f"unexpected `{token[:40]}`", span_of(source, token), hint) if hint else None


def _hint(token: Token, previous: Token, earlier: Token, opener: Token | None) -> str | None:
    match token.type:
        case "NAME" if token == "is":
            return "compare with `==` or `!=`; `has(x)` says that `x` is there and not null"
        case "NAME" if previous.type == "NUMBER" and token in _UNITS:
            return "a duration has no space and a short unit: `90s`, `15m`, `2h`"
        case "LPAR" if previous.type == "FIELD":
            return "values have no methods; use a function such as `field_contains`, `regex` or `has`"
        case "STRING" if previous in ("rf", "fr"):
            return 'text is `f"…"` or `r"…"`, not both; join the two with `+`'
        case "IF" if opener == "[":
            return "filter with `where`, as in `[c.name for c in calls where .ok]`"
        case "IF" if opener == "(":
            return "filter with `where`, as in `all(c.ok for c in calls where .step > 3)`"
        case "FOR" if opener == "[":
            return "a list takes one `for`, as in `[x.id for x in XS]`"
        case "STAR" if previous.type == "STAR":
            return "the arithmetic operators are `+ - * / %`"
        case _ if previous.type == "PERCENT" and earlier.type == "NUMBER":
            return "`%` is the remainder of a division; write 70% as `0.7`"
        case "FIELD" | "LSQB" | "STAR" | "SLASH" | "PLUS" if earlier in _OPTION_HINTS:
            return _OPTION_HINTS[earlier]
        case "FOR" if opener == "(":
            return "each `for` needs its own `all` or `any`, as in `all(all(… for y in YS) for x in XS)`"
        case "HIDDEN" if previous.type in ("REQUIRED", "SCORED", "DIAGNOSTIC"):
            return f"write `hidden {previous}`"
        case "MINUS" if earlier == "bucket":
            return _OPTION_HINTS["bucket"]
    if earlier.type == "STRING" and token.type != "LPAR":
        return _OPTION_HINTS.get(previous)
    return None
