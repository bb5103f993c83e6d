"""Attaches its template to a criterion that has facts filled in, so that a judge can be fitted to it."""

from collections.abc import Callable, Iterator
from itertools import islice

from rubric.evaluation.descriptions import written
from rubric.evaluation.frame import Frame, ValueClosure
from rubric.evaluation.text import as_text
from rubric.evaluation.values import is_number
from rubric.language import syntax as ast
from rubric.language.program import Program
from rubric.language.reads import ReadAnalysis
from rubric.language.shapes import Kind
from rubric.model.templates import fixed_text, placeholder

# Each `let` that uses another twice doubles the number of parts.
MAX_PARTS = 200

_Part = str | ast.Expression


class FilledCriterion(str):
    """A criterion's text, with the template that it was made from."""

    template: str


def marked_with_template(
    criterion: ValueClosure,
    node: ast.Expression,
    program: Program,
    reads: ReadAnalysis,
    compile_data: Callable[[ast.Expression], ValueClosure],
) -> ValueClosure:
    """The compiled criterion of a judged function, as a `FilledCriterion` if it has facts and fixed text.

    Only what comes from the episode is a fact. A value that is a literal in the rubric, as in a loop over
    `["apologises", "refuses"]`, is fixed text.
    """
    parts = list(islice(criterion_parts(node, program), MAX_PARTS + 1))
    facts = {part for part in parts if not isinstance(part, str) and _reads_episode(part, reads)}
    if not facts or not 1 < len(parts) <= MAX_PARTS:
        return criterion

    def compile_part(part: _Part) -> Callable[[Frame], str]:
        text = fixed_text(part) if isinstance(part, str) else placeholder(written(part))
        if isinstance(part, str) or part in facts:
            return lambda _: text
        data = compile_data(part)
        return lambda frame: (
            fixed_text(as_text(value)) if isinstance(value := data(frame), str) or is_number(value) else text
        )

    pieces = list(map(compile_part, parts))

    def evaluate(frame: Frame) -> object:
        text = criterion(frame)
        if type(text) is not str:
            return text
        filled = FilledCriterion(text)
        filled.template = "".join([piece(frame) for piece in pieces])
        return filled

    return evaluate


def criterion_parts(root: ast.Expression, program: Program) -> Iterator[_Part]:
    """The text and the expressions that are joined, through `let`s and the rubric's own functions."""
    waiting: list[_Part] = [root]
    while waiting:
        part = waiting.pop()
        match part if isinstance(part, str) else program.resolve(part):
            case str(text) | ast.Literal(value=str(text)):
                yield text
            case ast.Template(parts=parts):
                waiting += reversed(parts)
            case ast.Sum(operands=operands) as joined if program.shapes[joined].kind is Kind.TEXT:
                waiting += reversed(operands)
            case _:
                yield part


def _reads_episode(node: ast.Expression, reads: ReadAnalysis) -> bool:
    found = reads.of(node)
    collections = filter(None, map(reads.collection, found.variables))
    return bool(found.names) or any(_reads_episode(over, reads) for over in collections)
