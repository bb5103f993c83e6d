"""Type checks for comparisons and arithmetic."""

from rubric.language import syntax as ast
from rubric.language.mistakes import Mistake
from rubric.language.shapes import Kind, Shape

_SCALARS = (Kind.TEXT, Kind.NUMBER, Kind.TRUTH)
_LISTS = (Kind.LIST, Kind.VALUES, Kind.EVENTS)
_FREE_TEXT_FIELDS = ("text", "result", "message", "content", "body")
_F_STRING_HINT = 'to build text, use an f-string: `f"{…}"`'
_PICK_ONE_HINT = "pick one with `first(…)` or `last(…)`, or test each with `where`"


def comparison_mistakes(node: ast.Compare, left: Shape, right: Shape) -> list[Mistake]:
    left, right = left.alone(), right.alone()
    streams = {side.stream for side in (left, right) if Kind.EVENT in (side.kind, side.one().kind)}
    if "transcript" in streams and len(streams) > 1:
        message = "an event of `transcript` never equals one of another stream"
        return [Mistake(message, node.span, "compare their `.step`")]
    if node.operator.endswith("in"):
        return _membership_mistakes(node, left, right)
    ordering = node.operator not in ("==", "!=")
    for side, shape, other in ((node.left, left, right), (node.right, right, left)):
        if shape.is_many and (ordering or other.kind in (*_SCALARS, Kind.NULL, Kind.MAP)):
            message = f"`{node.operator}` needs one value here, found {shape.kind.value}"
            return [Mistake(message, side.span, _PICK_ONE_HINT)]
        if ordering and shape.kind not in (Kind.NUMBER, Kind.TEXT, Kind.ANY):
            message = f"`{node.operator}` needs numbers or text, found {shape.kind.value}"
            return [Mistake(message, side.span, "compare one of its fields, or its `count(…)`")]
    known = Kind.ANY not in (left.kind, right.kind)
    differ = known and left.kind is not right.kind
    event_with_scalar = {left.kind, right.kind} & {Kind.EVENT} and {left.kind, right.kind} & set(_SCALARS)
    # `"1" != 1` is allowed, but `.name == 1` can only be a bug.
    reads_event = left.is_recorded or right.is_recorded
    mismatched = reads_event and left.kind in _SCALARS and right.kind in (*_SCALARS, Kind.LIST)
    if differ and (event_with_scalar or mismatched):
        hint = (
            "to test against a list, write `in`"
            if right.kind is Kind.LIST
            else "compare values of the same type"
        )
        hint = "compare one of its fields, such as `.text`" if event_with_scalar else hint
        return [Mistake(f"this compares {left.kind.value} with {right.kind.value}", node.span, hint)]
    kinds = {
        Kind.LIST if kind in _LISTS else Kind.MAP if kind is Kind.EVENT else kind
        for kind in (left.kind, right.kind)
    }
    if known and reads_event and len(kinds) > 1 and Kind.NULL not in kinds:
        message = f"{left.kind.value} is never equal to {right.kind.value}"
        return [Mistake(message, node.span, "compare values of the same type", "warning")]
    return []


def _membership_mistakes(node: ast.Compare, left: Shape, right: Shape) -> list[Mistake]:
    if left.is_many:
        return [
            Mistake(
                f"`in` needs one value on its left, found {left.kind.value}", node.left.span, _PICK_ONE_HINT
            )
        ]
    if right.kind in (Kind.NUMBER, Kind.TRUTH, Kind.NULL):
        message = f"`in` needs a list, a map or text, found {right.kind.value}"
        return [Mistake(message, node.right.span, "to compare, write `==`")]
    if right.kind is Kind.EVENTS and left.kind in _SCALARS:
        hint = "name a field, as in `calls.name`, or use `field_contains`"
        return [Mistake(f"{left.kind.value} can never equal one of these events", node.right.span, hint)]
    if (
        right.is_many
        and isinstance(node.right, ast.Access)
        and ast.constant_key(node.right) in _FREE_TEXT_FIELDS
    ):
        hint = "to search inside them, use `field_contains`"
        return [
            Mistake(
                "`in` compares whole texts here, and does not search inside them", node.span, hint, "warning"
            )
        ]
    return []


def sum_mistakes(node: ast.Sum, shapes: list[Shape]) -> list[Mistake]:
    allowed = (Kind.NUMBER,) if "-" in node.operators else (Kind.NUMBER, Kind.TEXT, *_LISTS)
    concatenates = _is_concatenation(shapes)
    first: Kind | None = None
    for operand, shape in zip(node.operands, shapes, strict=True):
        kind = (shape if concatenates else shape.alone()).kind
        if kind is Kind.ANY and not (concatenates and Kind.EVENTS in [other.kind for other in shapes]):
            continue
        if kind not in allowed:
            verb = "subtract" if "-" in node.operators else "add"
            return [Mistake(f"cannot {verb} {kind.value} here", operand.span, "use numbers, text or lists")]
        kind = Kind.LIST if kind is Kind.VALUES else kind
        if first not in (None, kind):
            return [Mistake("the two sides of `+` have different types", node.span, _F_STRING_HINT)]
        first = kind
    return []


def product_mistakes(node: ast.Product, shapes: list[Shape]) -> list[Mistake]:
    for operand, operator, shape in zip(
        node.operands, node.operators[:1] + node.operators, shapes, strict=True
    ):
        if (kind := shape.alone().kind) not in (Kind.NUMBER, Kind.ANY):
            hint = "read it with `number(…)`" if kind is Kind.TEXT else "use one number, such as a `count(…)`"
            if isinstance(operand, ast.Literal) and kind is Kind.TEXT:
                hint = _F_STRING_HINT
            return [Mistake(f"`{operator}` needs a number, found {kind.value}", operand.span, hint)]
    return []


def product_shape(shapes: list[Shape]) -> Shape:
    return Shape(Kind.NUMBER, stream=_common_stream(shapes), inexact=any(shape.inexact for shape in shapes))


def _common_stream(shapes: list[Shape]) -> str | None:
    streams = {shape.stream for shape in shapes}
    # A mix of streams is typed like effects, whose events may have any field.
    return None if None in streams else streams.pop() if len(streams) == 1 else "effects"


def sum_shape(shapes: list[Shape]) -> Shape:
    stream = _common_stream(shapes)
    if _is_concatenation(shapes):
        kinds = {shape.one().kind for shape in shapes}
        return Shape(kinds.pop() if len(kinds) == 1 else Kind.ANY, stream=stream).many()
    kind = next((shape.alone().kind for shape in shapes if shape.alone().kind is not Kind.ANY), Kind.ANY)
    return Shape(kind, stream=stream, inexact=any(shape.inexact for shape in shapes))


def _is_concatenation(shapes: list[Shape]) -> bool:
    return any(shape.kind is Kind.EVENTS or (shape.is_many and not shape.single) for shape in shapes)
