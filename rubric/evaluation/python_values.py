"""Prepares values for Python code that knows nothing of cells or of unknowns."""

from rubric.evaluation.values import scalars
from rubric.model.unknown import Unknown, merge
from rubric.support.cell import Cell, cell_as_json, replace_cells
from rubric.support.jsontext import Json


class _AsTyped:
    """Makes a number equal the text that it was typed as, and print as that text."""

    cell: Cell

    def __eq__(self, other: object) -> bool:
        return self.cell == (other.cell if isinstance(other, _AsTyped) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.cell.value)

    def __str__(self) -> str:
        return str(self.cell)


class _IntAsTyped(_AsTyped, int):
    pass


class _FloatAsTyped(_AsTyped, float):
    pass


def nested_unknown(data: Json) -> Unknown | None:
    """The unknowns at any depth of the data, merged, if there are any."""
    unknowns = [value for value in scalars(data) if type(value) is Unknown]
    return merge(unknowns) if unknowns else None


def for_python(data: Json) -> Json:
    """A copy in which a cell is an `int`, a `float` or a `bool`.

    A word such as YAML's `no` stays a cell: it is text that equals `False` and is falsy.
    """
    return replace_cells(data, _convert)


def _convert(cell: Cell) -> object:
    if type(cell.value) is bool:
        return cell.value if cell_as_json(cell) is cell.value else cell
    number = _IntAsTyped(cell.value) if type(cell.value) is int else _FloatAsTyped(cell.value)
    number.cell = cell
    return number
