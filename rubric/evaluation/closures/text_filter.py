"""Finds the test that most `where`s start with, as in `calls where .name == "refund" and .ok`.

Most members fail it, and `lists.filtered` drops those without evaluating the condition.
"""

from typing import NamedTuple

from rubric.language import syntax as ast
from rubric.language.program import Program


class TextTest(NamedTuple):
    """The condition is false for a member whose field `key` is plain text that is none of `texts`."""

    key: str
    texts: frozenset[str]


def leading_text_test(node: ast.Filter, program: Program) -> TextTest | None:
    """None unless the condition starts with `.key == "text"` or `.key in ["text", …]`."""
    match node.condition.operands[0] if isinstance(node.condition, ast.And) else node.condition:
        case ast.Compare(left=ast.Access() as field, operator="==", right=right):
            items = [program.resolve(right)]
        case ast.Compare(left=ast.Access() as field, operator="in", right=right) if isinstance(
            listed := program.resolve(right), ast.ListOf
        ):
            items = listed.items
        case _:
            return None
    key = ast.constant_key(field)
    texts = [item.value for item in items if isinstance(item, ast.Literal) and type(item.value) is str]
    if key is None or program.binders.get(field.base) is not node or len(texts) < len(items):
        return None
    return TextTest(key, frozenset(texts))
