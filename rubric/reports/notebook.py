"""Renders a document as HTML for a notebook's cell: no script and no style sheet, and users' text escaped."""

from collections.abc import Iterator
from html import escape

from rubric.reports.document import (
    PYTHON_OPTIONS,
    Column,
    ReportCell,
    ReportDocument,
    Table,
    TableRow,
    more_rows_note,
)
from rubric.support.display import one_line, printable

# Jupyter would set the text between two dollar signs as mathematics.
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


def render_fragment(document: ReportDocument, show_all: bool = False) -> str:
    document = document if show_all else document.abridged(PYTHON_OPTIONS)
    blocks = (
        [f"<h2>{_text(document.title)}</h2><p>{_sentence(document.summary)}</p>"] if document.title else []
    )
    findings = (
        f"<li>{'<strong>Warning:</strong> ' * (finding.level == 'warning')}{_sentence(finding.message)}</li>"
        for finding in document.findings
    )
    blocks += [f"<ul>{''.join(findings)}</ul>"] if document.findings else []
    for section in document.sections:
        blocks += [f"<h3>{_text(section.title)}</h3>"] if section.title else []
        for table in section.tables:
            blocks += _table(table, show_all)
    blocks += [f"<p><small>{_sentence(document.footer)}</small></p>"] if document.footer else []
    return "\n".join([f'<div class="{_NO_MATHEMATICS}">', *blocks, "</div>"])


def _text(text: str) -> str:
    return escape(printable(text))


def _sentence(sentence: str) -> str:
    parts = map(_text, sentence.split("`"))
    return "".join(f"<code>{part}</code>" if index % 2 else part for index, part in enumerate(parts))


def _table(table: Table, show_all: bool) -> Iterator[str]:
    shown, omitted = table.without_plots().without_empty_columns().truncated(show_all)
    if shown.title:
        yield f"<h4>{_sentence(shown.title)}</h4>"
    header = "".join(f"<th {_style(column)}>{_text(one_line(column.title))}</th>" for column in shown.columns)
    yield f'<div style="overflow-x:auto"><table style="margin-left:0"><thead><tr>{header}</tr></thead><tbody>'
    for row in shown.rows:
        cells = (_cell(column, cell, row) for column, cell in zip(shown.columns, row.cells, strict=True))
        yield f"<tr>{''.join(cells)}</tr>"
    yield "</tbody></table></div>"
    more = more_rows_note(shown, omitted, PYTHON_OPTIONS)
    yield from (f"<p><small>{_sentence(note)}</small></p>" for note in (more, shown.full_note) if note)


def _cell(column: Column, cell: ReportCell, row: TableRow) -> str:
    text = _text(one_line(cell.text, 400))
    if row.is_struck_through(column, cell):
        return f"<td {_style(column)}><del>{text}</del></td>"
    return f"<td {_style(column, cell.heat)}>{text}</td>"


def _style(column: Column, heat: float | None = None) -> str:
    """Colours are translucent, so that they suit a light theme and a dark one."""
    style = f"padding:0.3em 0.6em;text-align:{'right' if column.right_aligned else 'left'}"
    if heat:
        style += f";background-color:rgba({'214,69,65' if heat < 0 else '46,134,193'},{abs(heat) * 0.45:.2f})"
    return f'style="{style}"'
