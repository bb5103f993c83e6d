"""Finding and reading rubric.toml."""

import shutil
from pathlib import Path

import pytest

from rubric.config.file import read_config
from rubric.config.search import find_config
from rubric.support.errors import RubricError
from tests.authoring.audit.helpers import command
from tests.config.helpers import BASIC, configure, statuses
from tests.helpers import ROOT


def test_a_file_of_format_1_still_works(project, provider):
    shutil.copy(ROOT / "tests/frozen/config-1.toml", "rubric.toml")
    shutil.copy("judged.rubric", "rubrics")
    assert statuses("answers.csv") == ["pass", "fail"]
    assert provider.count > 0 and Path("votes.jsonl").is_file()


def test_the_search_goes_up_to_the_root_of_the_repository(project):
    configure(BASIC)
    deep = project / "clone/a/b"
    deep.mkdir(parents=True)
    assert find_config(deep) == project / "rubric.toml"
    (project / "clone/.git").mkdir()
    assert find_config(deep) is None
    (project / "clone/rubric.toml").touch()
    assert find_config(deep) == project / "clone/rubric.toml"


@pytest.mark.parametrize(
    "text",
    [
        'map = ["reply=answer", "task.gold=gold"]\nfailed-when = "x"',
        'Failed_When = "x"\n[map]\nreply = "answer"\n"task.gold" = "gold"',
        '\ufefffailed_when = "x"\r\nmap.reply = "answer"\r\nmap.task.gold = "gold"\r\n',
    ],
)
def test_the_ways_to_type_it_agree(project, text):
    configure(text)
    settings = read_config(Path("rubric.toml"), pytest.fail).settings
    assert settings == {"failed_when": "x", "map": ["reply=answer", "task.gold=gold"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('taks = "tasks.csv"', "did you mean `tasks`"),
        ("fail-under = 1", "such as gates and `--out`, on the command line"),
        ("[score]\nfail_under = 1", "unknown table `[score]`"),
        ('tasks = "a"\n[[gates]]\nrate = 1', "unknown key `gates`"),
        ("tasks = tasks.csv", "is not TOML"),
        ('rubrics = ["a.rubric", "b.rubric"]', "name their folder"),
        ('tasks = ""', "not blank"),
        ('join_sessions = "yes"', "`true` or `false`"),
        ('[score]\ntasks = "a"', "unknown table `[score]`"),
        ('[map]\nreply = "a"\ntasks = "t.csv"', "`tasks` is inside `[map]`"),
        ('[map]\nreply = "a"\njoin_sessions = true', "`join_sessions` is inside `[map]`"),
        ('map.replly = "a"', "did you mean `reply`"),
        ("map.reply = 3", "`reply` must be text"),
        ('failed_when = "a"\nfailed-when = "b"', "set twice"),
        ('votes = "votes.jsonl"', "`replay`, `record` or both"),
        ('replay = "a.jsonl"\nrecord = "b.jsonl"', "different files"),
        ("version = 2", "this release reads up to format 1"),
        ('version = "1"', "whole number"),
        ('plugins = ["own.py"]', "cannot run code"),
        ('api-base = "http://127.0.0.1:1"', "pass `--api-base URL` yourself"),
        ('record = "../votes.jsonl"', "inside the project's folder"),
        ('record = "conftest.py"', "must be a `.jsonl` file"),
    ],
)
def test_a_bad_file_names_its_cause(project, text, message):
    configure(text)
    with pytest.raises(RubricError) as raised:
        command("score", "rubrics", "answers.csv")
    assert message in str(raised.value) and "rubric.toml" in str(raised.value)


def test_a_key_is_refused_and_not_printed(project):
    configure('api_key = "hunter2hunter2"')
    with pytest.raises(RubricError, match="`api_key` is a credential") as raised:
        command("score", "rubrics", "answers.csv")
    assert "hunter2" not in str(raised.value)


def test_record_cannot_leave_the_project_through_a_link(project, tmp_path_factory):
    Path("votes.jsonl").symlink_to(tmp_path_factory.mktemp("outside") / "votes.jsonl")
    configure('record = "votes.jsonl"')
    with pytest.raises(RubricError, match="inside the project's folder"):
        command("score", "rubrics", "answers.csv")


def test_another_tools_file_of_this_name_breaks_no_command(project):
    configure('[[criteria]]\nname = "clarity"\nguidance = "Read it."')
    done = command("inspect", ROOT / "corpora/incident/runs.jsonl")
    assert done.exit_code == 0 and "`rubric.toml` is ignored" in done.stderr
