"""Renders the HTML report and writes it to a file."""

import base64
import hashlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rubric import __version__
from rubric.analysis.dataset import Dataset
from rubric.analysis.report import Report
from rubric.reports.document import Link, ReportDocument, Table
from rubric.reports.page import packing as packing
from rubric.reports.page.details import CheckDetailsStore
from rubric.reports.page.packing import OVER_BUDGET, pack_page_data
from rubric.reports.page.payload import PageData
from rubric.reports.page.sanitizing import page_text
from rubric.support import jsontext
from rubric.support.files import replacing
from rubric.transcripts.options import ReadOptions

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = (
    "elements.js",
    "episodes.js",
    "filters.js",
    "address.js",
    "episode.js",
    "list.js",
    "tables.js",
    "page.js",
)
MAX_CELLS = 12_000
"""The most cells in one table. More would make the HTML report slow to lay out."""


class PageSummary(NamedTuple):
    """What a written page holds. `missing_transcripts` counts the episodes without one, by reason."""

    episodes: int
    transcripts: int
    missing_transcripts: Counter[str]
    size_bytes: int


def write_page(
    path: Path,
    document: ReportDocument,
    report: Report,
    dataset: Dataset,
    details: CheckDetailsStore,
    read_options: ReadOptions | None,
) -> PageSummary:
    """Write the HTML report.

    Args:
        path: The file to write.
        document: The findings and tables.
        report: The statistics that the document was built from.
        dataset: The episodes to list.
        details: The details of those episodes' checks.
        read_options: How to read the dumps for transcripts, or None to leave transcripts out.
    """
    data = pack_page_data(report, dataset, details, read_options)
    page = _render(document, data, " / ".join(report.by)).encode()
    with replacing(path) as stream:
        stream.write(page)
    missing = Counter(
        OVER_BUDGET if episode.transcript is None else data.texts[episode.transcript]
        for episode in data.episodes
        if not isinstance(episode.transcript, list)
    )
    return PageSummary(len(data.episodes), len(data.episodes) - missing.total(), missing, len(page))


def _render(document: ReportDocument, data: PageData, grouped_by: str) -> str:
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: page_text(value) if type(value) is str else value,
    )
    environment.filters.update(href=_href, axis_top=_axis_top, page_text=page_text)
    script = '"use strict";\n' + "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return environment.get_template("page.html").render(
        document=document,
        grouped_by=grouped_by,
        version=__version__,
        short_names={data.texts[name]: data.texts[short] for name, short in data.short_names},
        max_cells=MAX_CELLS,
        style=(_ASSETS / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without `<`, the data cannot close its script element or open a comment.
        data=jsontext.dumps(data).decode().replace("<", "\\u003c"),
    )


def _axis_top(table: Table) -> float:
    """The axis's maximum. It always starts at zero, and ends below 100% if every rate is low."""
    plots = [cell.plot for row in table.rows for cell in row.cells if cell.plot]
    highest = max((max(plot.high, plot.bounds[1]) for plot in plots), default=1)
    return next((top for top in (0.2, 0.4) if highest <= top and len(plots) > 1), 1.0)


def _href(link: Link) -> str:
    """A link to the filtered episodes. Values are sanitized like the HTML's data, so that they match it."""
    return "#episodes?" + urlencode({key: page_text(name) for key, name in link.items()})
