"""Builds pages for the browser tests, and reads them."""

from tests.analysis.builders import report, run
from tests.helpers import write_jsonl


def page_of(folder, results, *flags):
    report(folder, results, "--html", folder / "page.html", *flags)
    return folder / "page.html"


def scored_page(folder, rubric, episodes, *flags):
    (folder / "r.rubric").write_text(rubric)
    write_jsonl(folder / "runs.jsonl", episodes)
    run("score", folder / "r.rubric", folder / "runs.jsonl", "--out", folder / "results.jsonl")
    run("report", folder / "results.jsonl", "--html", folder / "page.html", *flags)
    return folder / "page.html"


def listed_ids(page):
    return page.locator("#list tbody a").all_inner_texts()


def is_in_view(locator):
    """Whether the reader sees the element's left end: it is on the screen, and nothing covers it."""
    return locator.evaluate("""(node) => {
      const { left, top, bottom } = node.getClientRects()[0];
      return node.contains(document.elementFromPoint(left + 3, (top + bottom) / 2));
    }""")
