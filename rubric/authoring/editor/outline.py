"""A document's outline: its rubrics, definitions, checks and examples."""

from collections.abc import Iterable, Iterator

from lsprotocol.types import DocumentSymbol, SymbolKind

from rubric.authoring.editor.documents import PositionConverter
from rubric.authoring.editor.glossary import heading
from rubric.language import syntax as ast
from rubric.support.display import one_line


def symbols_of(statements: Iterable[ast.Node], positions: PositionConverter) -> Iterator[DocumentSymbol]:
    """Statements inside `for` and `if` are listed directly under its rubric."""
    for node in statements:
        if isinstance(node, ast.Loop | ast.Branch):
            yield from symbols_of(ast.children(node), positions)
        elif label := _label(node):
            name, kind = label
            whole = positions.range(node.span)
            children = list(symbols_of(node.body, positions)) if isinstance(node, ast.RubricBlock) else None
            # The protocol forbids a blank name.
            yield DocumentSymbol(one_line(name, 100).strip() or '""', kind, whole, whole, children=children)


def _label(node: ast.Node) -> tuple[str, SymbolKind] | None:
    match node:
        case ast.RubricBlock():
            return node.name, SymbolKind.Module
        case ast.Let():
            return node.name.text, SymbolKind.Variable
        case ast.FunctionDefinition():
            return heading(node), SymbolKind.Function
        case ast.Check():
            return node.template, SymbolKind.Boolean
        case ast.PassIf():
            return node.span.text, SymbolKind.Operator
        case ast.Example():
            return node.name, SymbolKind.Object
    return None
