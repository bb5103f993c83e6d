"""Renders a document as GitHub-flavoured Markdown, with text from users escaped."""

import re
from collections.abc import Iterable, Iterator

from rubric.reports.document import COMMAND_OPTIONS, Column, ReportCell, ReportDocument, Table, TableRow
from rubric.support.display import one_line, plural, printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# Markdown syntax, and whatever GitHub would turn into a link, a mention, an emoji or mathematics.
_SPECIAL = re.compile(r"[\\`*\[\]|~#$@&<>!]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"[\w ./=,:{}()+-]+")


def render_markdown(document: ReportDocument, show_all: bool = False) -> str:
    document = document if show_all else document.abridged(COMMAND_OPTIONS)
    blocks = [f"# {escaped(document.title)}", _sentence(document.summary)] if document.title else []
    findings = [
        f"- {'**Warning:** ' * (finding.level == 'warning')}{_sentence(finding.message)}"
        for finding in document.findings
    ]
    blocks.append("\n".join(findings))
    for section in document.sections:
        blocks.append(f"## {section.title}" if section.title else "")
        for table in section.tables:
            blocks += _table(table, show_all)
    blocks.append(_sentence(document.footer))
    return "\n\n".join(block for block in blocks if block)


def escaped(text: str) -> str:
    return _SPECIAL.sub(
        lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), printable(text).replace("\n", " ")
    )


def _sentence(sentence: str) -> str:
    parts = sentence.split("`")
    return "".join(_name(part) if index % 2 else escaped(part) for index, part in enumerate(parts))


def _name(name: str) -> str:
    return f"`{name}`" if _PLAIN_NAME.fullmatch(name) else f"“{escaped(name)}”"


def _table(table: Table, show_all: bool) -> Iterator[str]:
    table, omitted = table.without_plots().without_empty_columns().truncated(show_all)
    if table.title:
        yield f"### {_sentence(table.title)}"
    markdown_rows = [
        _row(escaped(one_line(column.title)) for column in table.columns),
        _row("--:" if column.right_aligned else ":--" for column in table.columns),
        *(_row(map(_cell, table.columns, row.cells, [row] * len(row.cells))) for row in table.rows),
    ]
    yield "\n".join(markdown_rows)
    yield " ".join(
        [f"… and {plural(omitted, 'more row')}."] * bool(omitted) + [_sentence(table.full_note)]
    ).strip()


def _cell(column: Column, cell: ReportCell, row: TableRow) -> str:
    text = escaped(one_line(cell.text, 400))
    return f"~~{text}~~" if text and row.is_struck_through(column, cell) else text


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"
