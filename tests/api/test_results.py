import json
import pickle
import sys
from html.parser import HTMLParser

import pytest

import rubric
from tests.api.conftest import INCIDENT
from tests.grading import call, episode, reply


@pytest.fixture
def file(incident, tmp_path):
    incident.save(tmp_path / "results.jsonl")
    return tmp_path / "results.jsonl"


def test_results_are_a_sequence(incident):
    assert len(incident) == 48 and isinstance(incident[-1], rubric.Result)
    assert isinstance(incident[2:5], rubric.Results) and list(incident[2:5]) == list(incident)[2:5]
    assert incident[:7] + incident[7:] == incident == rubric.Results(list(incident)) != incident[1:]
    assert pickle.loads(pickle.dumps(incident)) == incident
    passed = rubric.Results(result for result in incident if result.passed)
    assert repr(passed) == f"<Results of {len(passed)} episodes: {len(passed)} pass, 0 fail, 0 error>"
    with pytest.raises(IndexError):
        incident[48]


def test_a_file_is_read_and_saved_whole(incident, file, tmp_path):
    assert rubric.read_results(file) == rubric.read_results(tmp_path) == incident
    file.write_bytes(file.read_bytes().replace(b'{"format":1,', b'{"later":[1],"format":1,'))
    rubric.read_results(str(file)).save(tmp_path / "copy.jsonl")
    assert (tmp_path / "copy.jsonl").read_bytes() == file.read_bytes()
    with pytest.raises(rubric.RubricError, match="is not a result"):
        rubric.read_results(INCIDENT / "runs.jsonl")


def test_saving_does_not_overwrite_the_dump(tmp_path):
    (dump := tmp_path / "runs.jsonl").write_text(text := json.dumps(episode(reply("hi"))))
    results = rubric.loads('rubric "r" { required "c": exists(replies) }').score_many(rubric.read(dump))
    with pytest.raises(rubric.RubricError, match="would lose data"):
        results.save(dump)
    assert dump.read_text() == text


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        (
            {"by": ["model", "trial"], "where": "task_id!=incident_01", "slice": "task.txn", "title": "Mine"},
            [
                "--by",
                "model,trial",
                "--where",
                "task_id!=incident_01",
                "--slice",
                "task.txn",
                "--title",
                "Mine",
            ],
        ),
        ({"where": {"trial": 0}, "cluster": "task.txn"}, ["--where", "trial=0", "--cluster", "task.txn"]),
    ],
)
def test_a_report_is_the_commands(incident, file, command, options, flags):
    assert incident.report(**options).to_dict() == json.loads(command("report", file, *flags, "--json"))
    report = rubric.read_results(file).report(**options)
    assert f"{report}\n" == command("report", file, *flags)
    assert f"{report.to_markdown()}\n" == command("report", file, *flags, "--markdown")
    table = incident.report(**options, table="checks")
    assert table.to_csv().split() == command("report", file, *flags, "--csv", "--table", "checks").split()


def test_a_report_writes_the_commands_page(file, command, tmp_path):
    rubric.read_results(file).report(html=tmp_path / "python.html")
    command("report", file, "--html", tmp_path / "command.html")
    assert (tmp_path / "python.html").read_bytes() == (tmp_path / "command.html").read_bytes()


class Fragment(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_report_shows_itself_and_users_text_stays_text():
    name, key = "<img src=x> $a$ &amp;", "sk-ant-api03-" + "Ab1" * 30
    rubrics = rubric.loads(f'rubric "r" {{ required "{name}" bucket b: exists(calls) }}')
    rows = [episode(reply("hi"), id=model, task_id=name, model=model) for model in (name, "<script>")]
    markup = rubrics.score_many(rows).report(title=f"<b>{key}")._repr_html_()
    shown = Fragment(markup)
    assert "table" in shown.tags and not shown.tags & {"img", "script", "b", "style"}
    assert name in shown.text and key not in markup and "mathjax_ignore" in markup


def test_frames_keep_outcomes_apart():
    rubrics = rubric.loads(
        """rubric "r" {
          required "acts": exists(calls)
          required "knows": field_contains(final.text, task.word)
          scored "deletes" weight -1: exists(calls where .name == "rm")
          scored "kind": field_semantic_match(final.text, "is kind")
        }""",
        skip_failed=True,
    )
    task = {"word": "hi"}
    rows = [
        episode(call("ls", {}), reply("hi"), id="good", task=task, meta={"effort": "high"}),
        episode(call("rm", {}), reply("no"), id="bad", task=task),
        episode(call("ls", {}), reply("hi"), id="no fact"),
        episode(id="silent", task=task),
        episode(call("ls", {}), id="crashed", task=task, error="out of memory"),
        {"id": "broken", "messages": 3},
    ]
    results = rubrics.score_many(rows, lambda question: True)
    episodes, checks = results.to_pandas(), results.to_pandas(by="check")
    assert list(episodes.outcome) == ["pass", "fail", "error", "empty", "died", "error"]
    assert repr(results) == "<Results of 6 episodes: 1 pass, 1 fail, 2 error, 1 died, 1 empty>"
    assert (episodes.passed.mean(), episodes["meta.effort"][0], episodes["task.word"][1]) == (
        1 / 6,
        "high",
        "hi",
    )
    assert checks.groupby("id").outcome.agg(list).to_dict() == {
        "good": ["pass", "pass", "avoided", "pass"],
        "bad": ["pass", "fail", "charged", "skipped"],
        "no fact": ["pass", "error", "avoided", "pass"],
        "silent": ["empty"] * 4,
        "crashed": ["pass", "died", "avoided", "died"],
        "broken": ["error"],
    }
    assert checks.groupby("name").passed.mean().to_dict() == pytest.approx(
        {"acts": 4 / 5, "knows": 1 / 5, "deletes": 3 / 5, "kind": 2 / 4}
    )
    assert "outcome" in results[:0].to_pandas("check")
    with pytest.raises(rubric.RubricError, match="did you mean `check`"):
        results.to_pandas("checks")
    with pytest.raises(rubric.RubricError, match="to_dict"):
        rubrics.score_many(episodes)


def test_the_error_without_pandas_names_the_extra(incident, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(rubric.RubricError, match=r'in a clone .* `pip install "\.\[pandas\]"`'):
        incident.to_pandas()


def test_compare_is_the_commands(incident, file, command, tmp_path):
    models = sorted({result.model for result in incident})[:2]
    sides = [rubric.Results(each for each in incident if each.model == model) for model in models]
    paths = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    for side, path in zip(sides, paths, strict=True):
        side.save(path)
    expected = command("compare", *paths, "--metric", "score", "--json")
    for given in (paths, map(rubric.read_results, paths)):
        assert rubric.compare(*given, metric="score").to_dict() == json.loads(expected)
    unsaved = json.loads(expected.replace(str(paths[0]), "A").replace(str(paths[1]), "B"))
    assert rubric.compare(sides[0], list(sides[1]), metric="score").to_dict() == unsaved
    assert f"{rubric.compare(*models, within=incident)}\n" == command("compare", *models, "--in", file)
    assert (
        rubric.compare(incident, by="trial").to_dict()
        == rubric.compare(0, 1, within=file, by="trial").to_dict()
    )
    for wrong in ([], [incident, 3], [incident, incident[:0]], [incident, [{}]]):
        with pytest.raises(rubric.RubricError):
            rubric.compare(*wrong)


def test_diff_is_the_commands(command, tmp_path):
    rows = [episode(reply(text), id=text, task_id=text) for text in ("yes", "no", "maybe")]
    old, new = (
        rubric.loads(f'rubric "r" {{ required "agrees": final.text in {accepted} }}').score_many(rows)
        for accepted in ('["yes"]', '["yes", "maybe"]')
    )
    found = rubric.diff(old, new)
    assert [each["id"] for each in found.to_dict()["flipped"]] == ["maybe"]
    assert "agrees" in Fragment(found._repr_html_()).text
    assert rubric.compare(old, new).to_dict()["verdict"] not in ("better", "worse")
    paths = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    old.save(paths[0])
    new.save(paths[1])
    assert rubric.diff(paths[0], rubric.read_results(paths[1])).to_dict() == json.loads(
        command("diff", *paths, "--json")
    )
    assert f"{rubric.diff(*paths)}\n" == command("diff", *paths)
