"""What `Results.report`, `rubric.compare` and `rubric.diff` return."""

import json

from rubric.api.arguments import log_warnings
from rubric.reports.csv_output import render_long, render_wide
from rubric.reports.document import ReportDocument
from rubric.reports.json_output import Statistics, render_json
from rubric.reports.markdown import render_markdown
from rubric.reports.notebook import render_fragment
from rubric.reports.terminal import TerminalRenderer
from rubric.support.jsontext import JsonObject


class ReportView:
    """Findings and tables. `str` gives the terminal's text, and a notebook shows them as HTML."""

    def __init__(
        self, document: ReportDocument, statistics: Statistics, table: str | None, show_all: bool
    ) -> None:
        self._document, self._statistics, self._table = document, statistics, table
        self._shown = document
        self._show_all = show_all or bool(table)
        if table:
            self._shown = document.only(table)
            log_warnings(finding.message for finding in document.findings if finding.level == "warning")

    def to_dict(self) -> JsonObject:
        """Return what `--json` prints: every figure, unrounded, and the findings."""
        figures: JsonObject = json.loads(render_json(self._document, self._statistics))
        return figures

    def to_markdown(self) -> str:
        """Return what `--markdown` prints."""
        return render_markdown(self._shown, self._show_all)

    def to_csv(self) -> str:
        """Return what `--csv` prints: a figure to a row or, with `table=`, that table."""
        return render_wide(self._shown.tables) if self._table else render_long(self._shown)

    def __repr__(self) -> str:
        return TerminalRenderer(show_all=self._show_all).render(self._shown)

    def _repr_html_(self) -> str:
        return render_fragment(self._shown, self._show_all)
