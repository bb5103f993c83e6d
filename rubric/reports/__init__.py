"""Formats the statistics from `rubric.analysis`. Nothing here prints.

- `report.report_document`, `comparison.comparison_document`, `diff.diff_document`: build a
  format-independent `ReportDocument`
- `terminal.TerminalRenderer`, `markdown.render_markdown`, `csv_output.render_long`, `csv_output.render_wide`
  and `json_output.render_json`: render a document as text
- `notebook.render_fragment`: renders a document for a notebook's cell
- `preparing.prepare_report`: goes from results to a report and its HTML report
- `page.writing.write_page`: writes a document as an HTML page
- `judge_accuracy`, `calibration`, `votes`: the text of `rubric calibrate`, `rubric label` and `rubric votes`
- `fitting`: the text of `rubric calibrate --fit`
"""
