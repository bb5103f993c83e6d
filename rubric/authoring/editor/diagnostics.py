"""A document's errors and warnings, as an editor underlines them."""

from rubric.authoring.editor.documents import OpenDocument
from rubric.language import syntax as ast
from rubric.language.mistakes import Mistake
from rubric.language.source import Source


def mistakes_in(document: OpenDocument) -> list[Mistake]:
    """The first error in each imported file is shown on the `import`, since that file may not be open."""
    program = document.check()
    file = program.files[-1]
    found = [mistake for mistake in program.mistakes if mistake.span.source is file.source]
    for node, imported in file.imports.items():
        sources = _sources_of(imported, set())
        if error := next((error for error in program.errors if error.span.source in sources), None):
            found.append(Mistake(f"{error.span.at}: {error.message}", node.span, error.help))
    return found


def _sources_of(file: ast.File, seen: set[Source]) -> set[Source]:
    seen.add(file.source)
    for imported in file.imports.values():
        if imported.source not in seen:
            _sources_of(imported, seen)
    return seen
