"""Where the text of each rule in grammar/rubric.lark may be broken into lines and indented."""

from collections.abc import Sequence

from lark import Token, Tree

from rubric.language.formatter.concrete import ConcreteTree, Node, is_movable, tokens_of
from rubric.language.formatter.printer import Comment, Directive, Layout, followed_by, group, indented

_CHAINS = ("filter", "disjunction", "conjunction", "compare", "sum", "product")
_UNSPACED = ("field", "index", "negate", "option")
# A comparison with one of these keeps its operator on the line, and breaks inside its brackets.
_INLINE_OPERANDS = ("list_", "map_", "number", "constant")


def build_layout(concrete: ConcreteTree) -> Layout:
    return _LayoutBuilder(concrete).statements(concrete.tree.children, None)


def _rule(node: Node) -> str:
    return str(node.data) if isinstance(node, Tree) else ""


def _is_chain(node: Node) -> bool:
    if not isinstance(node, Tree):
        return False
    return node.data in _CHAINS and not (
        node.data == "compare" and _rule(node.children[-1]) in _INLINE_OPERANDS
    )


def _children(node: Node) -> list[Node]:
    return node.children if isinstance(node, Tree) else []


def _offset(node: Node) -> int | None:
    return next(tokens_of(node)).start_pos


class _LayoutBuilder:
    def __init__(self, concrete: ConcreteTree) -> None:
        self._leading = dict(concrete.leading)
        self._trailing = concrete.trailing

    def statements(self, nodes: Sequence[Node], closer: Node | None) -> Layout:
        parts: Layout = []
        for index, node in enumerate(nodes):
            needs_blank_line = index and "rubric" in (_rule(node), _rule(nodes[index - 1]))
            leading = self._take_leading(node, blank_lines=True)
            parts += [
                Directive.BLANK_LINE if needs_blank_line else Directive.NEW_LINE,
                *leading,
                *self._node(node),
            ]
        return _without_outer_blank_lines(parts + self._take_leading(closer, blank_lines=True))

    def _take_leading(self, node: Node | None, blank_lines: bool = False) -> Layout:
        """Remove and return the comments above a node, for a caller that places them itself."""
        leading = self._leading.pop(None if node is None else _offset(node), [])
        return [part for part in leading if blank_lines or isinstance(part, Comment)]

    def _node(self, node: Node) -> Layout:
        if isinstance(node, Token):
            trailing = self._trailing.get(node.start_pos)
            return [*self._take_leading(node), str(node), *([trailing] if trailing else [])]
        children = node.children
        match node.data:
            case "block":
                return self._block(children[0], children[1:-1], children[-1])
            case "check":
                return self._check(children)
            case "let":
                return self._let(children)
            case "function":
                return self._function(children)
            case "example":
                episode = Tree("episode", children[3:-2])
                body = [episode, *_children(children[-2])]
                return [*self._spaced(children[:2]), " ", *self._block(children[2], body, children[-1])]
            case "rubric" | "loop" | "branch":
                return self._with_block(children)
            case "waiver":
                return group(self._spaced(children[:-2]) + indented(self._on_next_line(children[-2:])))
            case "globs" | "targets":
                return self._commas(children, Directive.SPACE_OR_BREAK if node.data == "globs" else " ")
            case "modifier":
                return [*self._node(children[0]), " ", *self._unspaced(children[1:])]
            case "computed_modifier":
                return [*self._node(children[0]), " ", *self._node(Tree("group", children[1:]))]
            case "entry":
                return [*followed_by(self._node(children[0]), ":"), " ", *self._node(children[2])]
            case "call" if self._wraps_comprehension(children):
                return self._unspaced([*children[:3], children[-1]])
            case "list_" | "map_" | "group" | "call" | "quantifier" | "comprehension":
                return self._bracketed(node)
        if _is_chain(node):
            return self._chain(children)
        return self._unspaced(children) if node.data in _UNSPACED else self._spaced(children)

    def _unspaced(self, nodes: Sequence[Node]) -> Layout:
        return [part for node in nodes for part in self._node(node)]

    def _spaced(self, nodes: Sequence[Node]) -> Layout:
        return [part for node in nodes for part in (" ", *self._node(node))][1:]

    def _on_next_line(self, nodes: Sequence[Node]) -> Layout:
        return [Directive.SPACE_OR_BREAK, *self._spaced(nodes)]

    def _commas(self, nodes: Sequence[Node], space: Directive | str) -> Layout:
        """A comma-separated list, without its trailing comma."""
        parts: Layout = []
        for index, node in enumerate(nodes):
            following = nodes[index + 1 : index + 3]
            if is_movable(node):
                continue
            if len(following) == 2 and is_movable(following[0]):
                parts += [*followed_by(self._node(node), ","), space]
            else:
                parts += self._node(node) + ([" "] if len(following) and not is_movable(following[0]) else [])
        return parts

    def _block(self, opener: Node, body: Sequence[Node], closer: Node) -> Layout:
        head, inside = self._node(opener), self.statements(body, closer)
        return [*head, *([*indented(inside), Directive.NEW_LINE] if inside else []), *self._node(closer)]

    def _with_block(self, children: Sequence[Node]) -> Layout:
        """A header's continuation lines are indented twice, so that they do not look like statements."""
        at = next(index for index, child in enumerate(children) if _rule(child) == "block")
        head, last = self._spaced(children[: at - 1]), children[at - 1]
        if _rule(last) == "globs" and _children(last):
            head = group([*head, " ", *indented(indented(self._node(last)))])
        elif _rule(last) != "globs":
            head += [" ", *(indented(self._node(last)) if _is_chain(last) else self._node(last))]
        return [*head, " ", *self._spaced(children[at:])]

    def _check(self, children: Sequence[Node]) -> Layout:
        *opening, modifiers, _, expression = children
        head = self._spaced(opening)
        options = [part for modifier in _children(modifiers) for part in self._on_next_line([modifier])]
        head = group(followed_by(head + (indented(indented(options)) if options else []), ":"))
        return head + indented([Directive.NEW_LINE, *self._node(expression)])

    def _let(self, children: Sequence[Node]) -> Layout:
        head, value = self._spaced(children[:-1]), self._node(children[-1])
        starts_a_line = isinstance(head[-1], Comment) or isinstance(value[0], Comment)
        return [*head, " ", *(indented(value) if starts_a_line else value)]

    def _function(self, children: Sequence[Node]) -> Layout:
        """A body that does not fit on the line goes below it, as a check's expression does."""
        keyword, *signature, equals, body = children
        nodes = [keyword, Tree("call", signature), equals, body]
        if _rule(body) in ("list_", "map_", "group", "comprehension"):
            return self._let(nodes)
        return group(self._spaced(nodes[:-1]) + indented(self._on_next_line([body])))

    def _wraps_comprehension(self, call: Sequence[Node]) -> bool:
        """In `sum([… for x in XS])` the brackets stay together, unless a comment is between them."""
        _, opener, *arguments, closer = (child for child in call if not is_movable(child))
        if [_rule(argument) for argument in arguments] != ["comprehension"]:
            return False
        first, *_, last = tokens_of(arguments[0])
        return not any(
            _offset(before) in self._trailing
            or any(isinstance(part, Comment) for part in self._leading.get(_offset(after), []))
            for before, after in ((opener, first), (last, closer))
        )

    def _chain(self, children: Sequence[Node]) -> Layout:
        # `a where b where c` nests to the left, and reads as one chain.
        while _rule(children[0]) == "filter":
            children = [*_children(children[0]), *children[1:]]
        first = self._node(children[0])
        rest: Layout = []
        for operator, operand in zip(children[1::2], children[2::2], strict=True):
            leading = self._take_leading(operand) if is_movable(operator) else []
            rest += [Directive.SPACE_OR_BREAK, *leading, *self._spaced([operator, operand])]
        return group(first + indented(rest))

    def _bracketed(self, node: Tree[Token]) -> Layout:
        named = node.data in ("call", "quantifier")
        head = self._unspaced(node.children[: 1 + named])
        *items, closer = node.children[1 + named :]
        if node.data in ("quantifier", "comprehension"):
            inside = self._node(items[0]) + self._on_next_line(items[1:])
        else:
            inside = self._commas(items, Directive.SPACE_OR_BREAK)
            count = sum(not is_movable(item) for item in items)
            if count > 1 or (count and node.data in ("list_", "map_")):
                inside = followed_by(inside, Directive.COMMA_IF_BROKEN)
        if inside := inside + self._take_leading(closer):
            inside = [*indented([Directive.NOTHING_OR_BREAK, *inside]), Directive.NOTHING_OR_BREAK]
        return group(head + inside + self._node(closer))


def _without_outer_blank_lines(parts: Layout) -> Layout:
    content = [
        index for index, part in enumerate(parts) if part not in (Directive.BLANK_LINE, Directive.NEW_LINE)
    ]
    return [Directive.NEW_LINE, *parts[content[0] : content[-1] + 1]] if content else []
