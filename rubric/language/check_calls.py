"""Checks a call against its function's signature."""

from collections.abc import Callable, Mapping

from rubric.language import syntax as ast
from rubric.language.meanings import MemberCount
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape
from rubric.language.signatures import TAKES_MANY, Parameter, Signature, Takes, accepts
from rubric.support.display import plural
from rubric.support.errors import nearest, suggest

TEXT_LENGTH_HINT = "to measure a text, write `length(final.text)` or `count(words(final.text))`"
_FROM_OTHER_LANGUAGES = {
    "len": "length",
    "size": "length",
    "contains": "field_contains",
    "search": "regex",
    "findall": "extract",
    "strip": "trim",
    "int": "number",
    "float": "number",
    "set": "unique",
}
_WRITTEN_AS = {
    "map": "write `[EXPR for x in XS]`",
    "filter": "write `XS where CONDITION`",
    "enumerate": "an event's position is its `.step`, and `zip` pairs two lists",
}
_Resolve = Callable[[ast.Expression], ast.Expression]


def unknown_function(word: ast.Word, signatures: Mapping[str, Signature]) -> Mistake:
    name = word.text
    if name in ("all", "any"):
        return Mistake(f"`{name}` needs a `for`", word.span, f"write it as `{name}(CONDITION for x in XS)`")
    if name in _WRITTEN_AS:
        return Mistake(f"unknown function `{name}`", word.span, _WRITTEN_AS[name])
    suggestion = _FROM_OTHER_LANGUAGES.get(name) or nearest(name, signatures)
    hint = f"the functions are {', '.join(sorted(signatures))}; add your own with `--plugin`"
    return Mistake(
        f"unknown function `{name}`", word.span, f"did you mean `{suggestion}`?" if suggestion else hint
    )


def call_mistakes(
    call: ast.Call,
    signature: Signature,
    shapes: dict[ast.Expression, Shape],
    resolve: _Resolve,
) -> list[Mistake]:
    mistakes = []
    given: list[tuple[Parameter, ast.Expression]] = []
    most, count = len(signature.parameters), len(call.arguments)
    least = sum(not parameter.optional for parameter in signature.parameters)
    if count < least or (count > most and not signature.repeats):
        prefix = "at least " if signature.repeats else f"{least} to " if least < most else ""
        amount = prefix + plural(most, "argument")
        message = f"`{signature.name}` takes {amount}, found {count}"
        mistakes.append(Mistake(message, call.span, f"write it as `{signature}`"))
    else:
        given += [(signature.parameter(index), argument) for index, argument in enumerate(call.arguments)]
    seen = set()
    for option in call.options:
        name = option.name.text
        if not (parameter := signature.option(name)):
            hint = (
                suggest(name, [known.name for known in signature.options])
                or "this function has no options; to compare values, write `==`"
            )
            mistakes.append(
                Mistake(f"unknown option `{name}` for `{signature.name}`", option.name.span, hint)
            )
        elif name in seen:
            mistakes.append(Mistake(f"`{name}` is given twice", option.name.span, "remove one"))
        else:
            given.append((parameter, option.value))
        seen.add(name)
    for parameter, argument in given:
        shape = shapes[argument]
        if not _is_valid_argument(parameter, argument, shape, call):
            found = "fixed text" if _is_string_literal(argument) else shape.kind.value
            needed = " or ".join(kind.value for kind in parameter.kinds[:3]) or parameter.takes.value
            message = f"`{signature.name}` needs {needed} as `{parameter.name}`, found {found}"
            mistakes.append(Mistake(message, argument.span, _hint(call, signature, argument, shape)))
        elif parameter.refuses_projection and _is_projection(argument, shapes, resolve):
            message = f"`{signature.name}` of several values could mean each of them or all together"
            hint = f"write `{_for_each(call)}` for each, or `count(…)` for how many there are"
            mistakes.append(Mistake(message, argument.span, hint))
    return mistakes or [
        *signature.validate(call, shapes),
        *(mistake for parameter, argument in given for mistake in parameter.validate(resolve(argument))),
    ]


def _hint(call: ast.Call, signature: Signature, argument: ast.Expression, shape: Shape) -> str:
    if isinstance(signature.meaning, MemberCount) and shape.kind is Kind.TEXT:
        return TEXT_LENGTH_HINT
    if call.arguments and argument is call.arguments[0] and signature.parameters[0].takes not in TAKES_MANY:
        if shape.alone().kind is Kind.VALUES:
            return f"it takes one value; for each of several, write `{_for_each(call)}`"
        if shape.one().kind is Kind.EVENT:
            return "name a field of one event, as in `final.text` or `last(calls).args`"
    return f"write it as `{signature}`"


def _for_each(call: ast.Call) -> str:
    return f"[{call.function.text}(t{', …' * (len(call.arguments) > 1)}) for t in …]"


def _is_projection(node: ast.Expression, shapes: dict[ast.Expression, Shape], resolve: _Resolve) -> bool:
    node = resolve(node)
    if shapes[node].alone().kind is not Kind.VALUES:
        return False
    match node:
        case ast.Filter(base=base):
            return _is_projection(base, shapes, resolve)
        case ast.Sum(operands=parts):
            return any(_is_projection(part, shapes, resolve) for part in parts)
    return isinstance(node, ast.Access)


def _is_valid_argument(parameter: Parameter, argument: ast.Expression, shape: Shape, call: ast.Call) -> bool:
    is_first = bool(call.arguments) and argument is call.arguments[0]
    # Searching a literal, as in `field_contains("replies", …)`, means swapped arguments or stray quotes.
    if (
        is_first
        and parameter.takes is Takes.VALUES
        and (_is_string_literal(argument) or shape.kind is Kind.NUMBER)
    ):
        return shape.is_recorded
    kind = (shape if parameter.takes in TAKES_MANY else shape.alone()).kind
    return accepts(parameter.takes, shape) and (not parameter.kinds or kind in (Kind.ANY, *parameter.kinds))


def _is_string_literal(node: ast.Expression) -> bool:
    return isinstance(node, ast.Literal) and isinstance(node.value, str)
