import csv
import io
import json
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from rubric.reports.formatting import p_text, percent
from rubric.reports.markdown import escaped
from rubric.support.display import width
from tests.analysis.builders import check, compare, report, result, run_of
from tests.helpers import ROOT, cli, write_jsonl

MARKUP = [
    "<script>alert(1)</script>",
    "a | b `c` **d** _e_ ~~f~~ &amp; \\",
    "[link](http://example.invalid) ![x](y) www.example.invalid",
    "=SUM(A1:A9)",
    "@someone #12 $x$ :smile:",
]
CONTROLS = "\x1b[2Jwiped\r\nnext\x07\u202e\ud800"
KEY = "sk-" + "a1B2" * 8


def odd_results(text):
    """The text stands wherever a user's words can."""
    checks = [check(text, "fail", bucket=text, hidden=True), check("fine")]
    facts = {"meta": {"harness": text}, "error": text, "id": text, "checks": checks}
    return [result(text, "fail", text, **facts) | {"task": {"tag": text}}, result(text, "pass", "plain")]


@pytest.mark.parametrize(
    "flags", [[], ["--all"], ["--markdown", "--all"], ["--csv"], ["--json"], ["--table", "tasks"]]
)
def test_no_control_character_or_credential_is_printed(tmp_path, flags):
    output = report(tmp_path, odd_results(f"{CONTROLS} {KEY}"), "--slice", "tag", *flags)
    assert "wiped" in output.out
    assert not set(output.out + output.err) & set("\x1b\r\x07\u202e\ud800")
    assert KEY not in output.out + output.err


@pytest.mark.parametrize("value", ["hunter2222", ["hunter2222"], {"live": "hunter2222"}])
@pytest.mark.parametrize("field", ["api_key", "client"])
def test_grouping_by_a_field_hides_what_its_name_marks_as_a_credential(tmp_path, value, field):
    results = [result(meta={"api_key": value, "client": {"api_key": value}})]
    output = report(tmp_path, results, "--by", field, "--slice", field, "--json")
    assert "[redacted]" in output.json["ladder"][0]["model"]
    assert "hunter2222" not in output.out + output.err


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.mark.parametrize("text", MARKUP)
def test_markdown_renders_users_text_as_text(tmp_path, text):
    results = odd_results(text)
    for output in (
        report(tmp_path, results, "--markdown", "--all"),
        compare(tmp_path, results[:1], results[1:], "--markdown"),
    ):
        page = Rendered(output.out)
        assert text in page.texts
        assert not page.tags & {"script", "a", "img", "em", "s"}


def test_markdown_leaves_ordinary_names_alone():
    assert escaped("gpt-4.1 on task_7, 12/20 (60.0%)") == "gpt-4.1 on task_7, 12/20 (60.0%)"


@pytest.mark.parametrize("flags", [[], ["--table", "tasks"]])
@pytest.mark.parametrize("text", ["=SUM(A1:A9)", "+1+1", "-2+3", "@x", 'a,"b"\nc'])
def test_csv_is_a_rectangle_with_no_formula(tmp_path, text, flags):
    rows = list(csv.reader(io.StringIO(report(tmp_path, odd_results(text), "--csv", *flags).out)))
    assert len({len(row) for row in rows}) == 1
    assert any(text in cell for row in rows for cell in row)
    assert not [cell for row in rows for cell in row if cell.startswith(text) and text[0] in "=+-@"]


def test_csv_holds_unrounded_figures(tmp_path):
    results = run_of("a", [True, False, False]) + run_of("b", [True] * 3)
    long = list(csv.reader(io.StringIO(report(tmp_path, results, "--csv").out)))
    assert ["ladder", "a", "", "pass_rate", "0.333333333333"] in long
    assert ["tasks", "b", "t1", "pass_rate", "1.0"] in long
    wide = list(csv.DictReader(io.StringIO(report(tmp_path, results, "--csv", "--table", "ladder").out)))
    assert [(row["model"], row["passed"], row["ci_high"][:4]) for row in wide] == [
        ("b", "3", "1.0"),
        ("a", "1", "0.79"),
    ]


def test_findings_come_first_and_empty_sections_are_omitted(tmp_path):
    text = report(tmp_path, run_of("m1", [True, True, False, True])).out
    assert text.index("`m1` passes 3 of 4 episodes: 75.0%") < text.index("Leaderboard")
    for absent in (
        "Slices",
        "Hidden checks",
        "Retractions",
        "Head to head",
        "repeated trials",
        "depending on errors",
    ):
        assert absent not in text


def test_long_tables_are_truncated_with_a_count(tmp_path):
    results = [result(checks=[check(f"c{n:02}", "fail") for n in range(50)], status="fail")]
    assert "… and 38 more rows; `--table checks` shows all" in report(tmp_path, results).out
    for flags in (["--all"], ["--table", "checks"]):
        assert "c49" in report(tmp_path, results, *flags).out


def test_wide_tables_fit_the_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    results = [row for n in range(14) for row in run_of(f"模型-with-a-long-name-{n}", [n % 2 == 0] * 8)]
    text = report(tmp_path, results, "--all").out
    assert max(map(width, text.splitlines())) <= 80
    assert "#14" in text


def test_very_many_groups(tmp_path):
    found = report(tmp_path, run_of("m1", [n % 2 == 0 for n in range(300)]), "--by", "task_id", "--json").json
    assert (len(found["ladder"]), found["head_to_head"]) == (300, [])


def test_rounding_never_crosses_a_threshold():
    assert [percent(rate) for rate in (0, 0.0001, 0.9999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
    assert [float(p_text(p)) < 0.05 for p in (0.0497, 0.049999, 0.05)] == [True, True, False]


def test_the_real_command(tmp_path):
    path = write_jsonl(tmp_path / "results.jsonl", run_of("m1", [True, "error"]))
    done = cli("report", path, "--json")
    assert (done.returncode, json.loads(done.stdout)["ladder"][0]["pass_rate"]) == (0, 0.5)
    assert done.stderr.startswith("warning: 1 of 2 episodes could not be graded")
    assert "\\u" not in cli("report", path, env={"PYTHONIOENCODING": "ascii"}).stdout
    (tmp_path / "dump.jsonl").write_text('{"messages": []}\n')
    refused = cli("report", tmp_path / "dump.jsonl")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "rubric score --out" in refused.stderr


def test_the_commands_import_nothing_heavy_until_they_run():
    code = "import sys, rubric.commands.report, rubric.commands.compare; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True
    ).stdout.split()
    assert "typer" in modules
    assert not {"numpy", "scipy", "jinja2", "pydantic"} & set(modules)
