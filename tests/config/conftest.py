import pytest

from tests.scripted_server import ScriptedServer

FILES = {
    "rubrics/answer.rubric": 'rubric "answer" { required "right": field_contains(final.text, task.gold) }',
    "judged.rubric": 'rubric "tone" { required "kind": field_semantic_match(final.text, "Is kind.") }',
    "tasks.csv": "task_id,gold\nq1,Paris\nq2,Rome\n",
    "answers.csv": "qid,answer,draft,style,notes\nq1,Paris,Lyon,terse,x\nq2,Milan,Turin,terse,y\n",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current folder, with rubrics, tasks and a table of answers, and no rubric.toml yet."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def provider(monkeypatch):
    """A loopback server in the place of OpenAI's."""
    with ScriptedServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "the-users-key")
        yield server
