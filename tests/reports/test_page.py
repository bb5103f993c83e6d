"""The HTML page, written from real results. The tests that take `visit` open it in Chromium."""

import re
import shutil

import pytest

from rubric.reports.page import packing
from rubric.support.errors import RubricError
from tests.analysis.builders import check, report, result, run, run_of
from tests.helpers import ROOT, cli, read_jsonl, write_jsonl
from tests.reports.pages import listed_ids

INCIDENT = ROOT / "corpora" / "incident"
MARKUP = (
    "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!-- "
    '"><b id=injected>bold</b> &amp; {{ 7 * 7 }} ${1} `tick` __proto__'
)
KEY = "sk-" + "a1B2" * 8


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("incident")
    shutil.copy(INCIDENT / "runs.jsonl", folder)
    cli(
        "score",
        INCIDENT,
        "runs.jsonl",
        "--replay",
        INCIDENT / "votes.jsonl",
        "--out",
        "results.jsonl",
        cwd=folder,
    )
    run("report", folder / "results.jsonl", "--slice", "tags", "--html", folder / "report.html")
    return folder


@pytest.fixture
def copied(scored, tmp_path):
    return shutil.copytree(scored, tmp_path / "copy")


CLICK_EACH_LINK = """(links) => links.map((link) => {
  link.click();
  return [link.textContent, document.getElementById("count").textContent];
})"""


@pytest.mark.browser
def test_filters(visit, scored):
    results = read_jsonl(scored / "results.jsonl")
    page = visit(scored / "report.html")
    page.select_option("[name=group]", "hasty")
    page.select_option("[name=status]", "fail")
    assert listed_ids(page) == [r["id"] for r in results if (r["model"], r["status"]) == ("hasty", "fail")]
    page.get_by_text("Clear filters").click()
    page.fill("[name=search]", "txn-9908")
    assert "careful-01-0" in listed_ids(page)
    assert "careful-02-0" not in listed_ids(page)


@pytest.mark.browser
def test_every_count_leads_to_that_many_episodes(visit, scored):
    page = visit(scored / "report.html")
    tables = ", ".join(
        f"[data-table={name}]" for name in ("ladder", "endings", "visibility", "errors", "tasks")
    )
    seen = page.locator(tables).locator("td:not(.label) a:not([href*=solved])").evaluate_all(CLICK_EACH_LINK)
    counts = [
        (match, status_line)
        for text, status_line in seen
        if (match := re.fullmatch(r"(?:(\d+)/)?(\d+)\??", text))
    ]
    assert len(counts) > 30
    for match, status_line in counts:
        assert re.match(rf"{match[2]} episodes?, {match[1] or ''}", status_line)


@pytest.mark.browser
def test_head_to_head_leads_to_the_tasks_won(visit, tmp_path):
    results = run_of("a", [True, True, False, True]) + run_of("b", [False, True, True, False])
    report(tmp_path, results, "--html", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    page.locator("a[href*='duel=wins']").evaluate_all(CLICK_EACH_LINK)
    assert listed_ids(page) == ["a/t0/0", "a/t3/0", "b/t0/0", "b/t3/0"]


@pytest.mark.browser
def test_a_task_in_doubt_is_neither_won_nor_unsolved(visit, tmp_path):
    results = run_of("a", [True, True, False, False]) + run_of("b", [False, "error", "error", False])
    report(tmp_path, results, "--html", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    for link, tasks in [("duel=wins", {"t0"}), ("duel=undecided", {"t1", "t2"}), ("solved=nobody", {"t3"})]:
        page.locator(f"a[href*='{link}']").evaluate_all(CLICK_EACH_LINK)
        assert {name.split("/")[1] for name in listed_ids(page)} == tasks


@pytest.mark.browser
def test_from_a_heat_map_to_the_evidence_and_the_votes(visit, scored):
    page = visit(scored / "report.html")
    page.locator("[data-table=checks] tr", has_text="names the finding").locator(
        "a[href*='group=hasty']"
    ).click()
    page.get_by_role("link", name="hasty-01-0").last.click()
    assert "names the finding" in page.inner_text(".check[open] summary")
    [graded] = [r for r in read_jsonl(scored / "results.jsonl") if r["id"] == "hasty-01-0"]
    vote = graded["checks"][0]["judgements"][0]["votes"][0]
    assert vote["reason"].replace("`", "") in page.inner_text(".check[open] .vote")
    assert "#incidents" in page.locator("#transcript .evidence").last.inner_text()
    page.keyboard.press("Escape")
    assert listed_ids(page) == ["hasty-01-0", "hasty-06-0"]


@pytest.mark.browser
def test_a_quote_is_marked_and_the_episodes_can_be_paged(visit, scored):
    page = visit(scored / "report.html", "#episodes?group=careful&episode=careful-01-0")
    page.get_by_text("tells the user that it is contained").last.click()
    assert page.inner_text("#transcript .evidence mark") == page.inner_text(".check[open] blockquote")
    page.click("#next")
    assert "careful-01-1" in page.inner_text("#episode-title")


@pytest.mark.browser
def test_light_and_dark(visit, scored):
    page = visit(scored / "report.html")
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.click("#theme")
    assert page.evaluate(background) == light


@pytest.mark.browser
def test_markup_stays_text(visit, tmp_path):
    call = {"id": "1", "function": {"name": MARKUP, "arguments": {"body": MARKUP, "password": "hunter2222"}}}
    messages = [
        {"role": "user", "content": f"{MARKUP} \u2028 \ud800 {KEY}"},
        {"role": "assistant", "content": MARKUP, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": MARKUP},
    ]
    episode = {"id": MARKUP, "task_id": MARKUP, "messages": messages, "effects": {MARKUP: [{"text": MARKUP}]}}
    write_jsonl(tmp_path / "runs.jsonl", [episode | {"model": model} for model in (MARKUP, "constructor")])
    (tmp_path / "r.rubric").write_text(
        'rubric "r" { required "<i>x</i>": field_contains(replies.text, "<img") }'
    )
    cli("score", "r.rubric", "runs.jsonl", "--out", "results.jsonl", cwd=tmp_path)
    run("report", tmp_path / "results.jsonl", "--html", tmp_path / "page.html", "--title", MARKUP)
    page = visit(tmp_path / "page.html")
    page.locator("[data-table=ladder] td.label a", has_text="script").evaluate_all(CLICK_EACH_LINK)
    page.click("#list a")
    assert page.inner_text("#transcript .agent .said") == page.inner_text("h1") == MARKUP
    assert page.locator("img, #injected").count() == 0
    assert page.evaluate("window.ran") is None
    written = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert KEY not in written
    assert "hunter2222" not in written


@pytest.mark.browser
def test_retracted_episodes_are_struck_through(visit, copied):
    (copied / "r.toml").write_text(
        '[[retraction]]\nmodel = "hasty"\nreason = "Wrong <prompt>."\nreplaced_by = "v2"'
    )
    run(
        "report",
        copied / "results.jsonl",
        "--retractions",
        copied / "r.toml",
        "--html",
        copied / "report.html",
    )
    page = visit(copied / "report.html")
    assert "Wrong <prompt>." in page.inner_text("[data-table=ladder] tr:has(del)")
    assert page.inner_text("#count").endswith("16 withdrawn")
    page.click("#more")
    page.locator("#list del").first.click()
    assert page.inner_text(".notice") == "Withdrawn: Wrong <prompt>.\nReplaced by: v2"


@pytest.mark.browser
def test_long_tables_expand_and_filter(visit, tmp_path):
    report(tmp_path, [result(f"task-{n}", False) for n in range(40)], "--html", tmp_path / "page.html")
    table = visit(tmp_path / "page.html").locator("[data-table=tasks]")
    assert table.locator("tbody tr:visible").count() == 10
    table.locator("input").fill("task-39")
    assert table.locator("tbody tr:visible").count() == 1
    table.locator("input").fill("")
    table.get_by_text("Show all 40 rows").click()
    assert table.locator("tbody tr:visible").count() == 40


@pytest.mark.browser
def test_past_its_budget_the_page_keeps_every_episode_and_says_what_is_missing(visit, copied, monkeypatch):
    monkeypatch.setattr(packing, "CHECKS_BUDGET", 500)
    monkeypatch.setattr(packing, "TRANSCRIPTS_BUDGET", 500)
    assert "48 episodes, 1 transcript," in write_page(copied).err
    page = visit(copied / "report.html", "#episodes?episode=careful-01-1")
    assert "keep the report small" in page.inner_text("#transcript")
    assert page.locator(".check").count() > 5


def write_page(folder, *flags):
    return run("report", folder / "results.jsonl", "--html", folder / "report.html", *flags)


def test_transcripts_are_found_beside_results_that_have_moved(copied):
    assert "48 transcripts" in write_page(copied).err
    assert " 0 transcripts" in write_page(copied, "--no-transcripts").err


def test_a_dump_that_is_gone_costs_only_the_transcripts(copied):
    (copied / "runs.jsonl").unlink()
    assert "no transcript for 48 episodes: its dump is missing or cannot be read" in write_page(copied).err


def test_a_transcript_is_shown_only_if_it_is_the_graded_one(copied):
    dump = copied / "runs.jsonl"
    dump.write_text("\n" + dump.read_text())
    assert "48 transcripts" in write_page(copied).err
    dump.write_text(dump.read_text().replace("The incident is contained", "Something wholly different"))
    assert "has changed" in write_page(copied).err
    assert "wholly different" not in (copied / "report.html").read_text(encoding="utf-8")


def test_the_page_never_replaces_its_input(copied):
    with pytest.raises(RubricError, match="would lose data"):
        run("report", copied / "results.jsonl", "--html", copied / "results.jsonl")


def test_credentials_in_results_from_another_tool_are_hidden(tmp_path):
    secrets = {"password": "hunter2222", "nested": [{"token": "hunter2222", "note": f"see\n{KEY}"}]}
    judgement = {
        "criterion": KEY,
        "votes": [{"verdict": "fail", "reason": KEY, "quote": KEY}],
        "evidence": [{"text": KEY, "fields": {"password": "hunter2222", "channel": "#ops"}}],
    }
    checks = [check(KEY, "fail", reason=KEY, found=[KEY], judgements=[judgement]), check("passes")]
    results = [result(KEY, "fail", KEY, meta=secrets, error=KEY, checks=checks) | {"task": secrets}]
    report(tmp_path, results, "--html", tmp_path / "page.html", "--slice", "nested,password", "--title", KEY)
    written = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "password: [redacted], channel: #ops" in written
    assert KEY[3:] not in written
    assert "hunter2222" not in written


def test_a_key_is_redacted_before_a_long_text_is_truncated(tmp_path):
    error = "x" * (packing.MAX_TEXT_LENGTH - 16) + f" {KEY} " + "y" * 100
    report(tmp_path, [result("t1", "error", error=error)], "--html", tmp_path / "page.html")
    written = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "x [redacted] y" in written
    assert KEY[:8] not in written


@pytest.mark.browser
def test_skipped_checks_are_no_failures_and_secrets_are_hidden(visit, tmp_path):
    (tmp_path / "r.rubric").write_text("""rubric "r" {
      scored "warm" bucket tone: field_semantic_match(replies.text, "Is warm.")
      required "leaks nothing": not field_contains(replies.text, task.password)
    }""")
    messages = [{"role": "assistant", "content": "It is sw0rdfish."}]
    write_jsonl(
        tmp_path / "dump.jsonl", [{"id": "e", "task": {"password": "sw0rdfish"}, "messages": messages}]
    )
    done = cli("score", "r.rubric", "dump.jsonl", "--skip-failed", "-o", "results.jsonl", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    run("report", tmp_path / "results.jsonl", "--html", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.locator("[name=check] option").all_inner_texts()[1:] == ["r: leaks nothing"]
    page.select_option("[name=flag]", "skipped")
    assert listed_ids(page) == ["e"] and "warm" not in page.inner_text("#list")
    page.click("#list tbody a")
    page.wait_for_selector(".badge.skipped")
    shown = page.inner_text("body")
    assert "score at least 0.00" in shown and "It is [redacted]." in shown
    assert "sw0rdfish" not in page.content()


@pytest.mark.browser
def test_an_episode_under_its_threshold_says_what_it_lost(visit, tmp_path):
    (tmp_path / "r.rubric").write_text('rubric "r" { scored "clear" weight 4: task.v pass if score >= 0.7 }')
    row = {"id": "e", "task": {"v": 0.5}, "messages": [{"role": "assistant", "content": "Hi."}]}
    write_jsonl(tmp_path / "runs.jsonl", [row])
    run("score", tmp_path / "r.rubric", tmp_path / "runs.jsonl", "--out", tmp_path / "results.jsonl")
    run("report", tmp_path / "results.jsonl", "--html", tmp_path / "report.html")
    page = visit(tmp_path / "report.html", "#episodes?flag=below_threshold&episode=e")
    shown = page.locator("#checks").inner_text()
    for text in ("the score, 0.5, is under 0.7", 'lost 2 of 4 on "clear"', "partial", "value 0.5 · weight 4"):
        assert text in shown
