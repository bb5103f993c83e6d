"""Every rubric, command and program in the manual runs, and every link leads somewhere."""

import json
import re
import shutil

import pytest

from tests.helpers import DATA, ROOT
from tests.project.manual import BLOCK, PAGES, Terminal, blocks, shows
from tests.scripted_server import Reply, ScriptedServer

LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)")
# The public files that a page tells its reader to download, by the name that it gives them.
DOWNLOADS = {
    "corpora/tau2_assertions/README.md": {"airline.json": "tau2/airline_gpt-4.1.json"},
    "corpora/tau_bench/README.md": {"gpt-4o-airline.json": "tau_bench/gpt-4o-airline.json"},
}

each_page = pytest.mark.parametrize("page", PAGES, ids=[str(page.relative_to(ROOT)) for page in PAGES])


@pytest.fixture
def hosted_judges():
    """The variables that send every provider's requests to a loopback server, which always says pass."""
    reply = Reply(json.dumps({"reason": "scripted", "quote": "", "verdict": "pass", "level": 2}))
    with ScriptedServer(lambda _: reply) as server:
        yield {
            f"{provider}_{name}": value
            for provider in ("OPENAI", "ANTHROPIC", "GEMINI")
            for name, value in [("BASE_URL", server.url), ("API_BASE", server.url), ("API_KEY", "not-a-key")]
        }


@pytest.mark.slow
@each_page
def test_the_examples_run(page, tmp_path, hosted_judges):
    for name in ("corpora", "judges"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name, source in DOWNLOADS.get(page.relative_to(ROOT).as_posix(), {}).items():
        if not DATA.is_dir():
            pytest.skip("the public data in ../shared/data is absent")
        (tmp_path / name).symlink_to(DATA / source)
    terminal = Terminal(tmp_path, hosted_judges)
    for block in blocks(page):
        terminal.follow(block)


@pytest.mark.parametrize(
    ("expected", "printed", "same"),
    [
        ("a\nb\n", "a  \nb\n\n", True),
        ("a\n", "a\nb\n", False),
        ("b\n", "a\nb\n", False),
        ("...\nb\n...\n", "b\n", True),
        ("a\n...\nd\n", "a\nb\nc\nd\n", True),
        ("d\n...\na\n", "a\nd\n", False),
        ("1 pass (...)\n", "1 pass (50.0%)\n", True),
        ("1 pass ...\n", "1 pass \n2 fail\n", False),
    ],
)
def test_output_is_compared_whole_apart_from_dots(expected, printed, same):
    assert shows(expected, printed) is same


@each_page
def test_the_links_lead_somewhere(page):
    broken = []
    for target, anchor in LINK.findall(BLOCK.sub("", page.read_text(encoding="utf-8"))):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    listed = {ROOT / target for target, _ in LINK.findall((ROOT / "README.md").read_text(encoding="utf-8"))}
    assert set(ROOT.glob("docs/**/*.md")) - listed == set()
