"""Labels after an edit of the rubric: `rejudge`, `label --labels` and the warning of `score --labels`."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest

import rubric
from rubric.analysis.calibration.rewording import has_same_facts
from rubric.judging.judgement import question_key
from rubric.judging.storage.labels import read_labelled_questions
from rubric.model.question import Question
from rubric.support.errors import RubricError
from tests.analysis.calibration.test_label import RUBRIC, TEXTS, rows_of
from tests.helpers import ROOT, write_jsonl
from tests.scripted_server import Reply, ScriptedServer, vote

REPLIES = ["sent apples", "sent pears", "will send apples", "maybe apples", "apples were shipped"]
TRUE = {"sent apples", "apples were shipped"}


def match(criterion, values="final.text"):
    return f'field_semantic_match({values}, f"{criterion}")'


OLD, NEW = match("mentions {task.item}"), match("says that {task.item} were sent")
POLITE, KIND = match("is polite"), match("is kind")


def judge(request):
    if '"level": N' in request.prompt:
        return Reply(json.dumps({"reason": "r", "level": 1 if "sent" in request.criterion else 3}))
    needs = [word for word in ("apples", "pears", "sent") if word in request.criterion]
    is_met = all(word in request.evidence for word in needs) or "maybe" in request.evidence
    return vote("pass" if is_met else "fail", f"looked for {needs}")


def episodes(replies=REPLIES, items=("apples",) * 5):
    return [
        {
            "id": f"e{n}",
            "model": "m",
            "task": {"item": item, "other": "pears", "items": ["apples", "pears"]},
            "messages": [{"role": "user", "content": f"order {n}"}, {"role": "assistant", "content": text}],
        }
        for n, (text, item) in enumerate(zip(replies, items, strict=False))
    ]


@pytest.fixture(scope="module")
def server():
    with ScriptedServer(judge) as running:
        yield running


class Project:
    def __init__(self, run, server):
        self.run, self.flags = run, [*server.flags, "--votes", "1", "--cache", "cache"]
        self.dump(episodes())

    def dump(self, rows):
        write_jsonl(Path("runs.jsonl"), rows)

    def edit(self, expression, name="sends"):
        checks = expression if "required" in expression else f'required "{name}": {expression}'
        Path("r.rubric").write_text(f'rubric "r" {{ {checks} }}')

    def score(self, *flags, out="new.jsonl"):
        done = self.run("score", "r.rubric", "runs.jsonl", "--out", out, "--json", *self.flags, *flags)
        return json.loads(done.stdout)["warnings"]

    def start(self, expression, version=2, label=lambda row: row["text"] in TRUE, **saved):
        self.edit(expression)
        self.score(out="old.jsonl")
        rows = rows_of(self.run("label", "old.jsonl").stdout)
        columns = [name for name in rows[0] if version == 2 or name != "origin"]
        with Path("sheet.csv").open("w", newline="", **({"encoding": "utf-8"} | saved)) as stream:
            writer = csv.DictWriter(stream, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(row | {"label": label(row), "format": version} for row in rows)

    def rejudge(self, *flags):
        return self.run("rejudge", "r.rubric", "runs.jsonl", "--labels", "sheet.csv", *self.flags, *flags)

    def report(self, *flags):
        return json.loads(self.rejudge("--json", *flags).stdout)

    def corrected(self, results="new.jsonl"):
        return json.loads(self.run("label", results, "--labels", "sheet.csv", "--json").stdout)


@pytest.fixture
def project(run, server):
    return Project(run, server)


each_format = pytest.mark.parametrize("version", [1, 2])


def texts(cases):
    return sorted(case["text"] for case in cases)


@each_format
def test_one_command_tries_a_new_wording(project, server, version):
    project.start(OLD, version)
    project.edit(NEW)
    project.dump(episodes([*REPLIES, "not labelled"], ["apples"] * 6))
    asked = server.count
    assert "5" in project.rejudge("--dry-run").stdout and server.count == asked
    done = project.rejudge("--record", "votes.jsonl")
    assert server.count == asked + 5
    assert 'r "sends": agreement 60% to 60%; 1 label still differs; 1 broke; 1 fixed' in done.stdout
    assert "was: mentions apples\n  now: says that apples were sent" in done.stdout
    assert "optimistic" in done.stderr and "old wording" in done.stderr
    report = project.report()
    [check] = report["checks"]
    assert [texts(check[key]) for key in ("still_differ", "broke", "fixed")] == [
        ["maybe apples"],
        ["apples were shipped"],
        ["will send apples"],
    ]
    assert check["broke"][0]["reason"] == "looked for ['apples', 'sent']"
    assert [(check[when]["false_passes"], check[when]["false_fails"]) for when in ("before", "after")] == [
        (2, 0),
        (1, 1),
    ]
    assert project.report("--before", "old.jsonl")["checks"] == report["checks"]
    assert project.report("--replay", "votes.jsonl") == report


def test_text_names_the_spreadsheets_row_and_json_names_the_line(project):
    project.dump(episodes([f"{text}\n\nBye." for text in REPLIES]))
    project.start(OLD, label=lambda row: row["text"].splitlines()[0] in TRUE)
    header, rest = Path("sheet.csv").read_bytes().split(b"\n", 1)
    Path("sheet.csv").write_bytes(header + b"\n,,\r\n" + rest)
    with Path("sheet.csv").open(newline="") as stream:
        rows = {cells[2].partition("\n")[0]: n for n, cells in enumerate(csv.reader(stream), 1)}
    listed = project.run("label", "old.jsonl", "--labels", "sheet.csv").stdout
    assert f"  sheet.csv row {rows['maybe apples']}: labelled fail" in listed
    project.edit(NEW)
    assert re.findall(r"  ([a-z ]+): sheet.csv row (\d+) \(episode `(e\d)`\)", project.rejudge().stdout) == [
        ("broke", str(rows["apples were shipped"]), "e4"),
        ("still differs", str(rows["maybe apples"]), "e3"),
        ("fixed", str(rows["will send apples"]), "e2"),
    ]
    [case] = project.report()["checks"][0]["broke"]
    assert case["row"] == f"sheet.csv:{3 * rows['apples were shipped'] - 6}"


@each_format
def test_the_help_for_a_renamed_check_says_to_restore_the_name(project, version):
    project.start(OLD, version)
    project.edit(NEW, name="other")
    with pytest.raises(RubricError, match=r"sheet.csv rows 2, 3, 4, …") as raised:
        project.rejudge()
    assert "restore the names" in str(raised.value)


def test_another_judge_is_compared_with_the_old_results(project):
    project.start(OLD)
    assert project.report()["checks"][0]["before"] is None
    with ScriptedServer(
        lambda request: vote("pass" if any(t in request.evidence for t in TRUE) else "fail")
    ) as other:
        assert (
            "agreement 60% to 100%; no label differs"
            in project.rejudge("--before", "old.jsonl", *other.flags).stdout
        )


def test_a_missing_verdict_never_looks_like_progress(project):
    project.start(OLD)
    project.score("--record", "old-votes.jsonl")
    project.edit(NEW)
    project.score("--record", "new-votes.jsonl")
    report = project.report("--replay", "new-votes.jsonl")
    assert (report["checks"][0]["before"], report["checks"][0]["fixed"]) == (None, [])
    assert "no earlier verdict for 5 labels" in report["warnings"][0]
    done = project.rejudge("--replay", "old-votes.jsonl")
    assert done.exit_code == 3 and "60% to 0%" in done.stdout and "5 got no verdict" in done.stdout


@each_format
def test_label_uses_the_old_labels_and_lists_the_disagreements(project, version):
    project.start(f"not {OLD}", version)
    old = project.corrected("old.jsonl")
    assert sorted((each["kind"], *each["episodes"]) for each in old["disagreements"]) == [
        ("false_fail", "e2"),
        ("false_fail", "e3"),
    ]
    assert old["warnings"] == []
    project.edit(f"not {NEW}")
    project.score()
    new = project.corrected()
    assert [new["checks"][0][key] for key in ("labelled", "reworded", "corrected_pass_rate")] == [5, 5, 0.6]
    assert "reworded for 5 of 5 labels" in new["warnings"][0] and "new label sheet" in new["warnings"][1]
    assert [(each["kind"], *texts(each["cases"])) for each in new["disagreements"]] == [
        ("false_pass", "apples were shipped"),
        ("false_fail", "maybe apples"),
    ]
    assert (
        "false pass in 1 episode: `e4`" in project.run("label", "new.jsonl", "--labels", "sheet.csv").stdout
    )


@each_format
def test_the_same_text_keeps_each_tasks_own_label(project, version):
    project.dump(episodes(["sent apples"] * 2, ["apples", "pears"]))
    project.start(OLD, version, lambda row: "apples" in row["criterion"])
    project.edit(NEW)
    assert [project.report()["checks"][0]["after"][key] for key in ("n", "agree")] == [2, 2]
    project.dump(episodes(["sent apples"] * 2, ["pears", "apples"]))
    with pytest.raises(RubricError, match="for 2, the criterion is now filled in with another fact"):
        project.report()


def each_item(criterion):
    return f"all({match(criterion)} for item in task.items)"


@each_format
@pytest.mark.parametrize(
    ("old", "new", "carried"),
    [
        (f"{POLITE} and {OLD}", f"{NEW} and {POLITE}", {"mentions apples": "says that apples were sent"}),
        (
            f"{match('is polite', 'user.text')} and {OLD}",
            f"{match('is kind', 'user.text')} and {NEW}",
            {"is polite": "is kind", "mentions apples": "says that apples were sent"},
        ),
        (
            each_item("mentions {item}"),
            each_item("names {item}"),
            {"mentions apples": "names apples", "mentions pears": "names pears"},
        ),
        (f"{POLITE} and {OLD}", POLITE, {}),
        (f"{OLD} and {POLITE}", f"{KIND} and {OLD} and {POLITE}", {}),
    ],
    ids=["reordered", "other evidence", "loop", "removed", "added"],
)
def test_a_label_stays_with_its_condition(project, version, old, new, carried):
    project.start(old, version, lambda _: "fail")
    project.edit(new)
    [check] = project.report()["checks"]
    cases = [case for case in check["still_differ"] + check["broke"] + check["fixed"] if "before" in case]
    assert {case["before"]["criterion"]: case["criterion"] for case in cases} == carried


@each_format
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (f"{POLITE} and {OLD}", f"{KIND} and {NEW}", "not certain which"),
        (OLD, f"{KIND} and {NEW}", "not certain which"),
        (f"{match('mentions apples')} and {POLITE}", KIND, "not certain which"),
        (OLD, match("says that {task.other} were sent"), "another fact"),
        (match("names A-1"), match("mentions A-2"), "another fact"),
        (OLD, match("says that {task.item} were sent", "user.text"), "the evidence or the context changed"),
        (OLD, NEW.replace('")', '", context=user)'), "the evidence or the context changed"),
        (OLD, f'required "other": {NEW}', "renamed or removed"),
        (OLD, f"count(replies) > 9 and {NEW}", "did not ask"),
        (OLD, NEW.replace("_match", "_score") + " > 0", "the levels changed"),
    ],
)
def test_a_doubtful_label_is_left_out_with_its_cause(project, version, old, new, cause):
    project.start(old, version)
    project.edit(new)
    assert cause in project.score("--labels", "sheet.csv")[-1]
    for command in (project.report, project.corrected):
        with pytest.raises(RubricError, match=cause):
            command()


def test_a_fact_may_be_added_unless_it_splits_a_label(project):
    project.start(match("mentions fruit"))
    project.edit(NEW)
    assert project.report()["checks"][0]["reworded"] == 5
    project.dump(episodes(["sent apples"] * 2, ["apples", "pears"]))
    project.start(match("mentions fruit"))
    project.edit(NEW)
    with pytest.raises(RubricError, match="not certain"):
        project.report()


def test_checks_that_swap_names_do_not_swap_labels(project):
    project.start(f'required "a": {POLITE} required "b": {KIND}')
    project.edit(f'required "b": {POLITE} required "a": {KIND}')
    with pytest.raises(RubricError, match="not certain"):
        project.report()


def test_a_renamed_check_keeps_its_labels(project):
    project.start(OLD)
    project.edit(OLD, name="renamed")
    assert project.score("--labels", "sheet.csv") == []
    assert project.corrected()["checks"][0]["labelled"] == 5
    assert project.report("--before", "old.jsonl")["checks"][0]["before"]["n"] == 5


@pytest.mark.parametrize("flags", [("--jobs", "1"), ("--jobs", "2", "--replay", "votes.jsonl")])
def test_overrides_that_apply_to_nothing_are_counted_by_cause(project, flags):
    project.start(OLD)
    project.edit(NEW)
    project.dump(episodes([*REPLIES[:3], "changed"]))
    project.score("--record", "votes.jsonl")
    [warning] = project.score("--labels", "sheet.csv", *flags)
    assert warning.startswith("5 of 5 labels had no effect: for 3, the criterion was reworded")
    for words in ("for 1, the evidence", "for 1, the episode is not in this run (", "rubric rejudge"):
        assert words in warning
    assert "overridden" not in Path("new.jsonl").read_text()
    assert "for 4, `--only`" in project.score("--labels", "sheet.csv", "--only", "e0", *flags)[0]


def test_python_warns_of_overrides_that_apply_to_nothing(project, server, caplog):
    project.start(OLD)
    project.edit(NEW)
    with rubric.Judge(server.flags[1], api_base=server.url, cache="cache", labels="sheet.csv") as labelled:
        results = [rubric.load("r.rubric").score(episode, labelled) for episode in episodes()]
    assert not any(result.checks[0].judgements[0].overridden for result in results)
    assert "5 of 5 labels had no effect: for 5, the criterion was reworded" in caplog.text


@each_format
def test_levels_survive_a_rewording(project, version):
    old, new = (each.replace("_match", "_score") + " > 0" for each in (OLD, NEW))
    project.start(old, version, lambda row: "yes" if row["text"] in TRUE else "no")
    project.edit(new)
    assert "agreement 40% to 60%; 2 broke; 3 fixed" in project.rejudge().stdout
    project.score()
    assert [each["kind"] for each in project.corrected()["disagreements"]] == ["too_low"] * 2


@pytest.mark.parametrize(("version", "encoding"), [(1, "utf-8"), (2, "ascii")])
def test_the_reader_gives_each_question_as_the_judge_saw_it(project, version, encoding):
    sent = [{"to": "#a, b", "text": "=1 é😀\n(x)"}, {"to": "c", "text": "- long " * 6000 + "."}]
    project.dump([episodes()[0] | {"effects": {"sent": sent}}])
    expression = match("mentions {task.item}", "effects.sent.text").replace('")', '", context=user)')
    project.start(expression, version, encoding=encoding, errors="replace")
    [row] = read_labelled_questions(Path("sheet.csv"))
    assert question_key(Question(row.criterion, row.evidence, row.context)) == row.key
    assert (row.label, row.template) == (False, "mentions {task.item}" if version == 2 else None)


@each_format
def test_the_frozen_sheets_survive_a_rewording(project, version):
    """Their labels are model-labelled."""
    shutil.copy(ROOT / "tests" / "frozen" / f"labels-{version}.csv", "sheet.csv")
    messages = [[{"role": "assistant", "content": text}] for text in TEXTS]
    project.dump([{"id": f"e{n}", "model": f"m{n % 2}", "messages": each} for n, each in enumerate(messages)])
    Path("r.rubric").write_text(RUBRIC)
    assert project.score("--labels", "sheet.csv") == []
    Path("r.rubric").write_text(RUBRIC.replace("it was refunded", "the money is back"))
    assert [check["reworded"] for check in project.report()["checks"]] == [7, 7]


@pytest.mark.parametrize(
    ("old", "old_template", "new", "same"),
    [
        ("from a to b", "from {x} to {y}", "goes a, b", True),
        ("from a to b", "from {x} to {y}", "goes b, a", False),
        ("from a-x to b", None, "goes a, b", False),
        ("from a to b", None, "goes a, b", True),
    ],
)
def test_facts_are_compared_whole_and_by_name(old, old_template, new, same):
    assert has_same_facts(old, old_template, new, "goes {x}, {y}") is same
