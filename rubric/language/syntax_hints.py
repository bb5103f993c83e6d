"""Hints for syntax that is borrowed from other languages, with the form to write instead."""

import re
from itertools import accumulate
from typing import NamedTuple

from lark import Token

from rubric.language.mistakes import Mistake
from rubric.language.source import Source, Span


class _Hint(NamedTuple):
    """Advice for a statement that has a syntax error.

    Attributes:
        pattern: Searched for in the statement's tokens, which are joined by spaces. Every string is `""`, and
            `‸` comes before the token that was rejected. That token is underlined, or else the group `at`.
        help: What to write instead.
        inside: If given, the innermost open bracket must be one of these.
        message: Replaces "unexpected …".
    """

    pattern: str
    help: str
    inside: str = ""
    message: str = ""


NO_CONDITIONAL = 'use `and` and `or`, or look a value up in a map: `{"a": 1, "b": 2}[key]`'
ARITHMETIC = "the arithmetic operators are `+ - * / %`"
PATTERN_IS_TEXT = 'a pattern is text, as in `r"\\d+"`'
PASS_IF = "write it as `pass if score >= 0.7`"
_FUNCTION = "write a function as `let name(a, b) = EXPR`"
_NO_LAMBDA = "write `[EXPR for x in XS]` or `XS where CONDITION`, or define `let name(x) = EXPR`"
_WEIGHT = "write `weight 2`, `weight 0.5` or `weight -1`, or use brackets: `weight (task.points)`"
_BUCKET = 'write `bucket content`, or put it in quotes: `bucket "side-effect"`, `bucket f"{task.topic}"`'

_ROLE = "(required|scored|diagnostic)"
_HEADER = rf'^(hidden )?{_ROLE} ""[^:]*'
_AFTER_OPTION = r"(‸|- ‸|(\w+|[\d.]+|\( [^()]* \)) ‸ [-+*/%.(\[]\w*)"
_PARAMETERS = r"\( [\w, ]*\)"
_FOR = r"for \w+( , \w+)? in"

# The first that matches is used.
_HINTS = (
    # Checks.
    _Hint(rf"{_ROLE} ‸ hidden", "`hidden` goes first, as in `hidden required`"),
    _Hint(rf"{_ROLE} ‸ (\w+ \.\w+|\()", 'a name is text in quotes; from data, write `f"{c.text}"`'),
    _Hint(rf"{_HEADER} weight {_AFTER_OPTION}", _WEIGHT, inside="{"),
    _Hint(rf"{_HEADER} bucket {_AFTER_OPTION}", _BUCKET, inside="{"),
    _Hint(rf"{_HEADER} ‸ [,(] (weight|bucket|goal)", 'options follow the name: `scored "name" weight 2: …`'),
    # Thresholds.
    _Hint(r"‸ (pass_if|fail if|threshold)", PASS_IF),
    _Hint(r"^pass if( score( \S+){0,2}| \( .* \))? ‸ ([:{]|[<>=]=?|else)", PASS_IF),
    # Functions.
    _Hint(r"‸ (def|function|func|fn) \w+", _FUNCTION),
    _Hint(rf"‸ \w+ {_PARAMETERS} =", _FUNCTION),
    _Hint(r"‸ (const|var) \w+ =", "write `let name = value`, or `let name(a, b) = EXPR`"),
    _Hint(r"‸ \w+ [-+*/] =", "a variable cannot be reassigned; to add up, write `sum([EXPR for x in XS])`"),
    _Hint(rf"let \w+ {_PARAMETERS} (?P<at>(= ‸|‸ -) >)", _FUNCTION),
    _Hint(rf"let \w+ {_PARAMETERS} = (?P<at>{{)[^:]* ‸ \S+", _FUNCTION),
    _Hint(rf"let \w+ {_PARAMETERS} ‸", _FUNCTION),
    _Hint(
        rf"let (?P<at>\w+) {_PARAMETERS} = ‸$",
        "a body is one expression, with no `let` inside it",
        message="this function has no body",
    ),
    _Hint(r"let \w+ \([^)]* ‸", "parameters are plain names, as in `let name(a, b) = EXPR`"),
    _Hint(r"let \w+ ‸ (\w+|[,:])", "write `let name = value`, or `let name(a, b) = EXPR`"),
    _Hint(r"(?P<at>return) ‸", "a function's body is one expression, with no `return`"),
    _Hint(r"(?P<at>lambda) ‸", _NO_LAMBDA),
    _Hint(rf"(?P<at>function) {_PARAMETERS} ‸", _NO_LAMBDA),
    _Hint(rf"[=(,] (\w+|{_PARAMETERS}) (?P<at>(‸ =|= ‸) >)", _NO_LAMBDA),
    # Calls.
    _Hint(r"\.(items|entries) ‸ \(", "write `for key, value in MAP`"),
    _Hint(r"\.(map|filter) ‸ \(", "write `[EXPR for x in XS]` or `XS where CONDITION`"),
    _Hint(r"\.\w+ ‸ \(", 'values have no methods; call a function, as in `starts_with(lower(text), "a")`'),
    _Hint(r"[(,] \w+ ‸ :", "write an option as `name=value`", inside="("),
    _Hint(r"[(,] ‸ /", PATTERN_IS_TEXT),
    _Hint(r"[(,] ‸ \*", "give the list itself, as in `max(XS)`"),
    # Conditionals and loops.
    *(
        _Hint(pattern, NO_CONDITIONAL, message="`if` cannot choose between values")
        for pattern in (r"(?P<at>‸ if) [^{:]* (then|else)", r"(?P<at>if) [^{:]* ‸ else", r"[:=] ‸ if .* else")
    ),
    _Hint(r"‸ if", "filter with `where`, as in `[c.name for c in calls where .ok]`", inside="["),
    _Hint(r"‸ if", "filter with `where`, as in `all(c.ok for c in calls where .step > 3)`", inside="("),
    _Hint(
        rf"^(?P<at>{_FOR}) [^{{]*[\w\")\]] ‸( }})*$",
        "statements go in braces, `for x in XS where … { … }`, and values in brackets, `[EXPR for x in XS]`",
        inside="{",
        message="this `for` has no brackets or braces",
    ),
    _Hint(r"^(for|if) [^{]* ‸ :", "its statements go in braces: `{ … }`", inside="{"),
    _Hint(
        r"for \w+ , \w+ ‸ ,", "`for` takes one or two variables; read the items of a longer list as `x[2]`"
    ),
    _Hint(r"(for \w+( ,| , \w+)? ‸|for ‸ ([(\[]|in))", "write it as `for x in XS` or `for a, b in XS`"),
    _Hint(r"\[ ‸ for", "the value goes first, as in `[x.id for x in XS]`"),
    _Hint(rf"{_FOR} .* ‸ for", "a list takes one `for`, as in `[x.id for x in XS]`", inside="["),
    _Hint(
        rf"{_FOR} .* ‸ for",
        "each `for` needs its own `all` or `any`, as in `all(all(… for y in YS) for x in XS)`",
        inside="(",
    ),
    _Hint(rf"{_FOR} [^()\[\]]* ‸ ,", "the bracket must close after `for x in XS`", inside="(["),
    _Hint(r"‸ for", "one value goes before `for`; for two, write `[[a, b] for x in XS]`", inside="["),
    _Hint(r"‸ for", "`for` builds only lists, in square brackets: `[EXPR for x in XS]`", inside="({"),
    # Lists.
    _Hint(
        r'(?!(and|or|not|in|where) )\S*[\w")\]] ‸ ,', "a list goes in square brackets: `[a, b]`", inside="("
    ),
    _Hint(
        r"(\[|[\w.]+) ‸ :", "there are no slices; use `where` on a list, and `extract` on text", inside="["
    ),
    _Hint(r"\[ ‸ (\* )?\]", "`XS.field` reads the field of every item, with no brackets"),
    _Hint(r"(?P<at>\. \. ‸ \.\w*)", "join lists with `+`"),
    # Operators and literals.
    _Hint(r"‸ is", "compare with `==` or `!=`; `has(x)` tests that `x` is present and not null"),
    _Hint(r"(?P<at>‸ = [<>]|[=!]= ‸ =|< ‸ >)", "the comparisons are `== != < <= > >=`"),
    _Hint(r"(?P<at>\* ‸ \*|‸ (mod|div))", ARITHMETIC),
    _Hint(r"\d\S* ‸ \(", "multiply with `*`"),
    _Hint(r"(?P<at>\d\S* %) ‸", "`%` is the remainder of a division; write 70% as `0.7`"),
    _Hint(r"(?P<at>\. ‸ \d+)", "a number starts with a digit, as in `0.5`"),
    _Hint(r"\d+ ‸ , \d{3}", "a number has no commas: `1000`"),
    _Hint(
        r"\d\S* ‸ (ms|[smhd]|sec|seconds|min|minutes?|hours?)",
        "a duration has no space and a short unit: `90s`, `15m`, `2h`",
    ),
    _Hint(r'(rf|fr) ‸ ""', 'text is `f"…"` or `r"…"`, not both; join the two with `+`'),
)


def mistake_with_hint(
    source: Source, before: list[Token], after: list[Token], opener: Token | None
) -> Mistake | None:
    """The error for a statement whose tokens are rejected from `after` on, if a hint fits.

    `opener` is the innermost open bracket. `after` is empty if the statement ends too early.
    """
    tokens = [*before, None, *after]
    words = ["‸" if token is None else '""' if token.type == "STRING" else token[:40] for token in tokens]
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    by_offset = {start: token for start, token in zip(starts, tokens, strict=False) if token}
    text = " ".join(words)
    for hint in _HINTS:
        if hint.inside and (opener is None or opener not in hint.inside):
            continue
        if not (match := re.search(rf"(?<!\S)(?:{hint.pattern})(?!\S)", text)):
            continue
        marked = after[:1]
        if "at" in match.re.groupindex:
            marked = [token for start, token in by_offset.items() if start in range(*match.span("at"))]
        if marked:
            span = Span(source, marked[0].start_pos or 0, marked[-1].end_pos or 0)
            return Mistake(hint.message or f"unexpected `{span.text[:40]}`", span, hint.help)
    return None
