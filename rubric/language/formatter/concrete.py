"""The concrete syntax tree, which keeps every token and the comments between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from lark import Token, Tree

from rubric.language.formatter.printer import Comment, Directive, Layout
from rubric.language.grammar import build_grammar

Node = Tree[Token] | Token

# These may move to the other side of a line break, so a comment belongs to the token before or after them.
_MOVABLE = frozenset({",", ":", "and", "or", "where", "+", "*", "/", "%"})
_COMMENT_OR_BLANK_LINE = re.compile(r"#[^\n]*|\n[^\S\n]*(?=\n)")


def tokens_of(node: Node) -> Iterator[Token]:
    if isinstance(node, Token):
        yield node
    else:
        for child in node.children:
            yield from tokens_of(child)


def is_movable(token: Node) -> bool:
    return isinstance(token, Token) and token in _MOVABLE


@dataclass
class ConcreteTree:
    """`leading` has the comments and blank lines before a token, or under None those that end the file.

    `trailing` has the comment that ends a token's line. Both are keyed by the token's offset.
    """

    tree: Tree[Token]
    leading: dict[int | None, Layout]
    trailing: dict[int | None, Comment]


def parse_concrete(text: str) -> ConcreteTree:
    concrete = ConcreteTree(build_grammar(keep_all_tokens=True).parse(text, start="file"), {}, {})
    previous: Token | None = None
    for token in [*(token for token in tokens_of(concrete.tree) if not is_movable(token)), None]:
        gap = text[previous.end_pos if previous else 0 : token.start_pos if token else None]
        leading: Layout = []
        for match in _COMMENT_OR_BLANK_LINE.finditer(gap):
            if match[0][0] != "#":
                leading.append(Directive.BLANK_LINE)
            elif previous and gap.find("\n", 0, match.start()) < 0:
                concrete.trailing[previous.start_pos] = Comment(match[0].rstrip(), own_line=False)
            else:
                leading.append(Comment(match[0].rstrip(), own_line=True))
        if leading:
            concrete.leading[token.start_pos if token else None] = leading
        previous = token
    return concrete


def significant_content(concrete: ConcreteTree) -> list[object]:
    """What formatting must not change: the tokens, how they nest, and the position of each comment."""
    comments = (part for part in concrete.leading.get(None, []) if isinstance(part, Comment))
    return [*_significant_content(concrete.tree, concrete), *comments]


def _significant_content(node: Node, concrete: ConcreteTree) -> Iterator[object]:
    if isinstance(node, Tree):
        yield "enter", str(node.data)
        for child in node.children:
            yield from _significant_content(child, concrete)
        yield "leave", str(node.data)
    elif node != ",":
        yield from (part for part in concrete.leading.get(node.start_pos, []) if isinstance(part, Comment))
        # `a . b` is written `a.b`, which is one token fewer.
        if node.type == "FIELD":
            yield from (".", ("enter", "name"), node[1:])
        else:
            yield str(node)
        if node.start_pos in concrete.trailing:
            yield concrete.trailing[node.start_pos]
        if node.type == "FIELD":
            yield "leave", "name"
