"""What the page's list and its view of an episode show."""

import itertools

import pytest

from rubric.reports.page import packing
from rubric.reports.page.short_names import short_names
from tests.analysis.builders import check, result, run_of
from tests.grading import call, episode, reply, user
from tests.reports.pages import is_in_view, listed_ids, page_of, scored_page

LONG_NAMES = [f"accounts/research/models/llama-70b-instruct-step-{n}-merged-fp8-2024-08" for n in (100, 200)]


def judged(name, status, **keys):
    judgement = {"criterion": "Is kind.", "votes": [{"verdict": status, "reason": "Because."}], **keys}
    return check(name, status, judge_invoked=True, judgements=[judgement])


@pytest.mark.browser
def test_the_episodes_that_the_judge_failed(visit, tmp_path):
    context = [{"text": "The <b>policy</b>.", "fields": {"from": "system"}}]
    checks = {
        "by_judge": [check("brief", "fail"), judged("kind", "fail", context=context)],
        "by_code": [check("brief", "fail"), judged("kind", "pass")],
        "no_verdict": [check("brief", "fail"), judged("kind", "error")],
        "unjudged": [judged("brief", "fail"), check("kind", "fail")],
    }
    page = visit(page_of(tmp_path, [result(id, "fail", id=id, checks=each) for id, each in checks.items()]))
    page.select_option("[name=flag]", label="failed by the judge")
    assert listed_ids(page) == ["by_judge", "unjudged"]
    page.locator("#list tbody a").first.click()
    assert page.inner_text(".check[open] b") == "kind"
    page.click(".check[open] .context summary")
    assert page.inner_text(".check[open] .context .code") == "from: system\nThe <b>policy</b>."
    page.click("#close")
    page.select_option("[name=check]", "r: kind")
    assert listed_ids(page) == ["by_judge"]


@pytest.mark.browser
def test_failed_in_error_and_empty_are_apart_and_a_penalty_is_avoided(visit, tmp_path):
    rubric = """rubric "r" {
      required "cites": field_contains(replies.text, task.order)
      scored "swears" weight -1: field_contains(replies.text, "darn")
    }"""
    task = {"order": "A-1"}
    episodes = [
        episode(reply("A-1, dear"), id="passed", task=task),
        episode(reply("darn"), id="failed", task=task),
        episode(reply("A-1"), id="erred", task={}),
        episode(user("Hello?"), id="silent", task=task),
        episode(reply("One moment"), id="crashed", task=task, error="OOM"),
    ]
    page = visit(scored_page(tmp_path, rubric, episodes))
    assert page.inner_text("#count") == "5 episodes, 1 passed, 1 failed, 1 in error, 1 died, 1 empty"
    assert page.locator("#list .badge").all_inner_texts() == ["pass", "fail", "error", "empty", "died"]
    problems = ["", "cites; penalty: swears", "in error: cites", "no call, no reply and no effect", "OOM"]
    assert page.locator("#list .wrong").all_inner_texts() == problems
    page.get_by_role("link", name="passed").last.click()
    page.locator(".check summary", has_text="swears").click()
    assert page.locator(".check[open] dd, #transcript .evidence").count() == 0
    for badges in (["pass", "avoided"], ["fail", "charged"], ["error", "avoided"], ["empty", "empty"]):
        assert page.locator(".check summary .badge").all_inner_texts() == badges
        page.keyboard.press("ArrowRight")
    page.click("#close")
    page.select_option("[name=check]", "r: cites")
    assert listed_ids(page) == ["failed"]
    for words, listed in (("in error", "erred"), ("empty", "silent"), ("that died", "crashed")):
        page.get_by_text(f"see 1 {words}").click()
        assert listed_ids(page) == [listed]
        page.select_option("[name=flag]", "")
    page.select_option("[name=status]", "fail")
    assert listed_ids(page) == ["failed"]
    page.select_option("[name=flag]", "died")
    assert listed_ids(page) == ["crashed"]


@pytest.mark.browser
def test_search_marks_its_hits_and_says_what_it_could_not_read(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "TRANSCRIPTS_BUDGET", 500)
    chatter = [reply(f"Line {n}.") for n in range(30)]
    found = call("read", {}, "padding " * 100 + "a Needle (1) in the result")
    episodes = [
        episode(*chatter, found, id="held"),
        episode(found, id="left-out"),
        episode(reply("Hi."), id="needle (1)", model="other"),
    ]
    page = visit(scored_page(tmp_path, 'rubric "r" { required "is short": count(calls) > 5 }', episodes))
    assert not page.is_visible("#unsearched")
    page.fill("[name=search]", "needle (1")
    assert listed_ids(page) == ["needle (1)", "held"]
    assert page.locator("#list mark").all_inner_texts() == ["needle (1", "needle (1", "Needle (1"]
    assert page.inner_text("#unsearched").startswith("Not searched: 1 of 3 transcripts")
    page.get_by_role("link", name="held").last.click()
    assert page.inner_text("#transcript mark.hit") == "Needle (1"
    assert is_in_view(page.locator("#transcript mark.hit"))
    page.click("#close")
    page.select_option("[name=group]", "other")
    assert not page.is_visible("#unsearched")


@pytest.mark.browser
def test_a_missing_call_is_shown_in_full_and_only_a_near_miss_is_highlighted(visit, tmp_path):
    rubric = """rubric "r" {
      required "by function": matches_calls(calls, task.actions, extra=true)
      required "by filter": all(exists(calls where .ok and matches(., want)) for want in task.actions)
    }"""
    args = {"id": "A-1", "lines": [{"sku": "S1"}], "count": 1, "note": "word " * 100 + "end"}
    task = {"actions": [{"name": "cancel", "args": args}]}
    read = call("find", {"id": "A-1"})
    keys = {"task": task, "effects": {"log": [{"text": "find"}]}}
    episodes = [
        episode(read, id="none", **keys),
        episode(read, call("cancel", args | {"count": 2}), id="near", **keys),
    ]
    page = visit(scored_page(tmp_path, rubric, episodes), "#episodes?episode=none")
    for highlighted, marks in (([], []), (["cancel"], ["count: 2"])):
        for name in ("by filter", "by function"):
            page.locator(".check summary", has_text=name).click()
            assert "cancel" in page.inner_text(".check[open]")
            assert "word " * 100 + "end" in page.inner_text(".check[open]")
            assert page.locator("#transcript .evidence code").all_inner_texts() == highlighted
            assert page.locator("#transcript mark").all_inner_texts() == marks
        page.keyboard.press("ArrowRight")


@pytest.mark.browser
@pytest.mark.parametrize("width", [1280, 375])
def test_headers_stay_in_view_and_long_names_differ(visit, tmp_path, width):
    names = [*LONG_NAMES, "m3", "m4", "m5"]
    page = visit(page_of(tmp_path, [row for name in names for row in run_of(name, [True, False] * 25)]))
    page.set_viewport_size({"width": width, "height": 700})
    table = page.locator("[data-table=tasks]", has=page.locator("th.group")).last
    table.locator(".scroll.fits" if width > 800 else ".scroll:not(.fits)").wait_for()
    assert table.locator("th.group[title]").all_inner_texts() == ["…step-100-…", "…step-200-…"]
    table.locator("tbody tr").nth(45).evaluate(
        "(row) => { row.scrollIntoView({ block: 'center' }); return new Promise(requestAnimationFrame); }"
    )
    assert is_in_view(table.locator("th").first)
    assert not is_in_view(table.locator("td").first)
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.select_option("[name=group]", label="…step-200-…")
    assert page.locator(f"#list td[title='{LONG_NAMES[1]}']").first.inner_text() == "…step-200-…"
    page.locator("#list tbody a").first.click()
    assert LONG_NAMES[1] in page.inner_text("#episode-title")
    assert all(is_in_view(page.locator(each)) for each in ("#next", "#position", "#close", ".check b"))


def test_short_names_never_make_two_names_alike():
    parts = ["", "organisation/models/", "a-", "a-a-", "-instruct-2024-08-06", "…"]
    names = sorted({"".join(each) for each in itertools.product(parts, repeat=3)})
    for chosen in (names[start::step] for step in (1, 7, 31, 60) for start in range(step)):
        assert len(set(short_names(chosen).values())) == len(chosen)
    assert short_names(["gpt-4o", "gpt-4.1"]) == {"gpt-4o": "gpt-4o", "gpt-4.1": "gpt-4.1"}
