"""The page's address, its links to episodes, and Back."""

import html

import pytest

from tests.analysis.builders import result, run_of
from tests.reports.pages import is_in_view, listed_ids, page_of

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def long_page(tmp_path_factory):
    results = run_of("a", [False] * 40) + run_of("b", [True, False] * 20)
    return page_of(tmp_path_factory.mktemp("long"), results)


def links_to_episodes(page):
    return page.locator("#list tbody a").evaluate_all("(links) => links.map((link) => link.hash)")


def follow(page, address):
    """Go to an address as if it were pasted, and wait until the page has taken it."""
    page.evaluate(
        """(address) => new Promise((done) => {
          addEventListener("hashchange", done, { once: true });
          location.hash = address;
        })""",
        address,
    )


def wait_for_address(page, address):
    page.wait_for_url(lambda url: url.partition("#")[2] == address)


def test_a_link_opens_the_same_episode_after_a_rebuild(visit, tmp_path):
    shared = {"id": "run & 1#?"}
    results = [
        result(source="runs.jsonl:1", **shared),
        result(source="runs.jsonl:2", trial=1, **shared),
        result(source="runs.jsonl:3", model="m2", **shared),
        result(source="runs.jsonl:4", task="t2", **shared),
        result(source="runs.jsonl:5", episode_hash="abc", **shared),
        result(source="again.jsonl:6", episode_hash="abc", **shared),
    ]
    results.sort(key=lambda each: each["model"])
    links = links_to_episodes(visit(page_of(tmp_path, results)))
    page = visit(page_of(tmp_path, [result("new"), *reversed(results)]))
    for link, linked in zip(links, results, strict=True):
        follow(page, link)
        assert page.inner_text("#episode-title .note").endswith(linked["source"])


def test_a_link_that_names_no_single_episode_says_so(visit, tmp_path):
    gone, rerun = links_to_episodes(visit(page_of(tmp_path, [result("t1"), result("t2", episode_hash="a")])))
    rebuilt = [result("t2", episode_hash="b"), result("t3", id="x"), result("t3", id="x", trial=1)]
    page = visit(page_of(tmp_path, rebuilt), gone)
    assert "“m1/t1/0” (m1, trial 0), is not in this report" in page.inner_text("#link-notice")
    for link, words in [
        ("#episodes?open=0", "contains a position"),
        ("#episodes?episode=x", "matches 2 episodes"),
        (rerun, "have the same id"),
    ]:
        follow(page, link)
        assert words in page.inner_text("#link-notice")
        assert is_in_view(page.locator("#link-notice"))
        assert not page.is_visible("#episode")
    page.click("#link-notice a")
    assert "m1/t2/0" in page.inner_text("#episode-title")
    assert not page.is_visible("#link-notice")


def test_the_top_bar_keeps_the_filters_in_the_address(visit, long_page):
    page = visit(long_page)
    page.select_option("[name=group]", "b")
    for section in ("Findings", "Episodes"):
        page.locator("nav").get_by_text(section).click()
        assert page.url.endswith(f"#{section.lower()}?group=b")
    follow(page, "#findings")
    assert page.inner_text("#count").startswith("80 episodes")
    assert visit(long_page, "#findings?group=b").inner_text("#count").startswith("40 episodes")


def test_every_press_of_back_undoes_something(visit, long_page):
    page = visit(long_page)
    page.select_option("[name=group]", "b")
    for close in (lambda: page.click("#close"), lambda: page.keyboard.press("Escape")):
        page.locator("#list tbody a").first.click()
        page.click("#next")
        close()
        wait_for_address(page, "episodes?group=b")
    page.locator("[name=search]").press_sequentially("t1")
    page.fill("[name=search]", "")
    wait_for_address(page, "episodes?group=b")
    page.locator("[name=search]").press_sequentially("t39")
    page.locator("nav").get_by_text("Episodes").click()
    page.locator("#list tbody a").click()
    for count in ("1 episode", "40 episodes", "80 episodes"):
        page.go_back()
        page.locator("#count", has_text=count).wait_for()
        assert not page.is_visible("#episode")
    assert "#" not in page.url


def test_back_returns_to_the_number_that_was_selected(visit, long_page):
    page = visit(long_page)
    number = page.locator("[data-table=tasks]").first.locator("td a").first
    number.evaluate("(link) => link.scrollIntoView({ block: 'center' })")
    number.click()
    assert is_in_view(page.locator("#count"))
    page.go_back()
    page.locator("#count", has_text="80 episodes").wait_for()
    assert is_in_view(number)


def test_closing_an_episode_shows_its_row(visit, long_page):
    page = visit(long_page, "#episodes?status=fail&episode=a/t30/0")
    assert page.inner_text("#position") == "51 of 60"
    page.click("#close")
    assert page.url.endswith("#episodes?status=fail")
    assert page.inner_text(":focus") == "a/t30/0"
    assert is_in_view(page.locator(":focus"))

    page.get_by_role("link", name="b/t1/0").click()
    for _ in range(35):
        page.keyboard.press("ArrowRight")
    assert page.inner_text("#position") == "36 of 60"
    page.go_back()
    page.locator("#episode").wait_for(state="hidden")
    assert page.inner_text(":focus") == "a/t15/0"
    assert is_in_view(page.locator(":focus"))


def test_a_row_far_down_is_shown_without_all_those_above_it(visit, tmp_path):
    results = [result(trial=trial) for trial in range(310)]
    page = visit(page_of(tmp_path, results), "#episodes?episode=m1/t1/290")
    page.click("#close")
    assert is_in_view(page.locator(":focus"))
    page.click("#earlier")
    page.click("#more")
    assert listed_ids(page) == [each["id"] for each in results[250:]]


def test_an_episode_outside_the_filters_opens_and_says_so(visit, long_page):
    page = visit(long_page, "#episodes?group=gone&episode=a/t3/0")
    assert page.inner_text("#position") == "not in the filtered list"
    page.click("#close")
    page.get_by_text("group gone ×").click()
    assert page.inner_text("#count").startswith("80 episodes")


@pytest.mark.parametrize("sandbox", ["", 'sandbox="allow-scripts"'])
def test_the_page_works_in_a_frame_that_has_no_address(visit, long_page, tmp_path, sandbox):
    source = html.escape(long_page.read_text(encoding="utf-8"))
    notebook = tmp_path / "notebook.html"
    notebook.write_text(
        f'<meta charset="utf-8"><iframe {sandbox} width=1100 height=600 srcdoc="{source}"></iframe>',
        encoding="utf-8",
    )
    page = visit(notebook)
    steps = page.evaluate("history.length")
    frame = page.frames[1]
    frame.locator("[data-table=ladder] td.label").get_by_text("b").click()
    frame.select_option("[name=status]", "pass")
    frame.locator("nav").get_by_text("Episodes").click()
    assert listed_ids(frame)[:2] == ["b/t0/0", "b/t2/0"]
    frame.locator("#list tbody a").first.click()
    frame.click("#next")
    assert frame.inner_text("#position") == "2 of 20"
    frame.click("#close")
    assert frame.inner_text(":focus") == "b/t2/0"
    assert (frame.url, page.url) == ("about:srcdoc", notebook.as_uri())
    assert page.evaluate("history.length") == steps
