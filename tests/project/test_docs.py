"""Every rubric, command and program in the manual runs, and every link leads somewhere."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from rubric.commands.help import COMMANDS
from tests.helpers import DATA, ROOT
from tests.project.manual import BLOCK, PAGES, Terminal, blocks, copy_from_project, shows
from tests.scripted_server import Reply, ScriptedServer

COMMAND = re.compile(rf"^(\$ )?rubric ({'|'.join(COMMANDS)})\b", re.MULTILINE)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)")
# The public files that a page tells its reader to download, by the name that it gives them.
DOWNLOADS = {
    "corpora/tau2_assertions/README.md": {"airline.json": "tau2/airline_gpt-4.1.json"},
    "corpora/tau_bench/README.md": {"gpt-4o-airline.json": "tau_bench/gpt-4o-airline.json"},
}

LOADS_THE_MODEL = {"README.md", "docs/how-to/improve-a-criterion.md"}
# The `bash` blocks that cannot run as they are written, by page.
NOT_RUN = {
    "README.md": "the test command, which .ci/run is",
    "docs/clusters.md": "starts Ray on several machines, as tests/cluster/nodes.py does on loopback",
    "docs/editors.md": "installs the extension into VS Code",
}
MAX_CELL_WORDS = 25


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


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
@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.model] * (name_of(page) in LOADS_THE_MODEL)) for page in PAGES],
    ids=name_of,
)
def test_the_examples_run(page, tmp_path, hosted_judges):
    copy_from_project(["corpora", "judges"], tmp_path)
    for name, source in DOWNLOADS.get(name_of(page), {}).items():
        if not DATA.is_dir():
            pytest.skip("the public data in ../shared/data is absent")
        (tmp_path / name).symlink_to(DATA / source)
    terminal = Terminal(tmp_path, hosted_judges)
    for block in blocks(page):
        terminal.follow(block)


@each_page
def test_no_other_block_has_a_command(page):
    not_run = [
        block.text
        for block in blocks(page)
        if block.language not in ("sh", "console", "yaml", "python", "rubric")
        and not block.installs_and_scores
        and (block.language == "bash" or COMMAND.search(block.text))
    ]
    assert len(not_run) == (name_of(page) in NOT_RUN), not_run


def test_ci_runs_the_readmes_test_command():
    [command] = [block.text for block in blocks(ROOT / "README.md") if "pytest" in block.text]
    install, test = command.strip().split(" && ")[-2:]
    lines = (ROOT / ".ci/run").read_text(encoding="utf-8").replace(" --quiet", "").splitlines()
    assert install in lines and test in lines


def test_the_extras_that_the_manual_installs_exist():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    named = [
        re.findall(r"pip install [^\n`]*?\[([\w,]+)\]", page.read_text(encoding="utf-8")) for page in PAGES
    ]
    extras = {extra for found in named for each in found for extra in each.split(",")}
    assert extras and extras <= declared["optional-dependencies"].keys()


@each_page
def test_the_name_of_each_file_is_shown(page):
    """GitHub does not show a block's title."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        introduction = text[: block.start()].rpartition("```")[2] + block[3].partition("\n")[0]
        assert Path(block[2] or "").name in introduction


@each_page
def test_table_cells_are_short(page):
    rows = re.findall(r"^\|.*", re.sub(r"`[^`\n]*`|\[[^]\n]*\]\([^)]*\)", "word", prose(page)), re.MULTILINE)
    assert [cell for row in rows for cell in row.split("|") if len(cell.split()) > MAX_CELL_WORDS] == []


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
    for target, anchor in LINK.findall(prose(page)):
        path = page.parent / target if target else page
        if not path.exists() or (anchor and anchor not in anchors(path)):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    listed = {ROOT / target for target, _ in LINK.findall((ROOT / "README.md").read_text(encoding="utf-8"))}
    assert set(ROOT.glob("docs/**/*.md")) - listed == set()
