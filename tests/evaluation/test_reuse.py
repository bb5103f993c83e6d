"""Explanations reuse what evaluation found, and shortcuts in evaluation agree with the general path."""

import dataclasses
import random
from fractions import Fraction

import pytest
from rapidfuzz import fuzz

from rubric.evaluation import compiler
from rubric.evaluation.arithmetic import product
from rubric.evaluation.explanations import calls as call_explanations
from rubric.evaluation.explanations.context import Context
from rubric.evaluation.functions import FUNCTIONS, matches_calls
from rubric.evaluation.plugins import functions_with
from rubric.evaluation.similarity import nearest_excerpt, similarity
from rubric.support.patterns import compile_extractor
from rubric.support.plugin_files import Plugin
from tests.evaluation.random_expressions import DEFINITIONS, as_episode, random_events, random_truth, written
from tests.grading import RuleJudge, call, check_of, episode, graded, grader_for, reply, result_of, user

RUN = episode(user("hi"), call("get", {"x": 1}), call("put", {"x": 2}), reply("red"), task={"xs": [1, 2]})
PLUGIN = b"""
import rubric

@rubric.condition
def is_big(value) -> bool:
    print("called", repr(value))
    return value == 99

@rubric.condition
def half(value) -> float:
    print("called", repr(value))
    return value / 2
"""


def test_an_explanation_from_notes_is_the_one_that_evaluating_again_gives(monkeypatch):
    rng, cases = random.Random(17), []
    for _ in range(40):
        shared, other = (written(random_truth(rng, 2)) for _ in range(2))
        text = f"""{DEFINITIONS} let shared = {shared} rubric "r" {{
            required "a": {other} or shared
            for word in ["red", "7"] {{
                required f"b {{word}}": all(c.args.x == word for c in calls) and not shared
                required f"c {{word}}": shared and field_contains(replies.text, word) }} }}"""
        cases.append((text, [as_episode(random_events(rng), {"word": "red"}) for _ in range(4)]))

    def results():
        judge = RuleJudge(lambda question: "pass" if question.criterion == "a" else "fail")
        graders = [(grader_for(text), runs) for text, runs in cases]
        return [graded(grader, run, judge) for grader, runs in graders for run in runs]

    from_notes = results()
    monkeypatch.setattr(Context, "_reader", lambda *_: lambda _: None)
    assert from_notes == results()
    assert {"forbidden", "no_events", "no_match", "not_met"} <= {
        check["code"] for result in from_notes for check in result["checks"] if check["status"] == "fail"
    }


def test_checks_that_share_a_judged_let_are_each_explained_by_their_own_answers():
    verdicts = iter(["fail", "pass", "fail"])
    body = """let both = field_semantic_match(final, "one") and field_semantic_match(final, "two")
        required "a": both  required "b": both"""
    checks = result_of(body, RUN, RuleJudge(lambda _: next(verdicts)))["checks"]
    assert [check["expected"] for check in checks] == ["one", "two"]


def test_a_forbidden_event_is_cited_without_the_evidence_of_a_later_alternative():
    check = check_of('not exists(calls where .name == "put") or exists(user) and exists(system)', RUN)
    assert check["steps"] == [3]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('exists(replies) and lower(final.text) == "green"', 1),
        ('not (lower(final.text) == "red")', 1),
        ('field_contains(lower(final.text), "green")', 1),
        ("count(words(lower(final.text))) > 3 or exists(system)", 1),
        ('all(c.args.x == 1 for c in calls where lower(.name) != "")', 2),
        ('any(c.args.x == 3 for c in calls where lower(.name) != "")', 2),
    ],
)
def test_a_failure_is_worded_without_evaluating_it_again(expression, expected):
    seen = []
    lower = dataclasses.replace(FUNCTIONS["lower"], evaluate=lambda _, text: seen.append(text) or text)
    grader = grader_for(f'rubric "r" {{ required "c": {expression} }}', FUNCTIONS | {"lower": lower})
    assert graded(grader, RUN)["status"] == "fail"
    assert len(seen) == expected


def test_the_table_of_calls_is_built_once_and_the_explanation_compiled_once(monkeypatch):
    built = []
    for module, name in ((matches_calls, "CallTable"), (call_explanations, "why_false")):
        make = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, make=make: built.append(make.__name__) or make(*args))
    grader = grader_for('rubric "r" { required "c": matches_calls(calls, ["get"]) }')
    assert built == []
    assert [graded(grader, RUN)["checks"][0]["code"] for _ in range(2)] == ["no_match"] * 2
    assert built == ["CallTable", "why_false", "CallTable"]


@pytest.mark.parametrize(
    ("expression", "arguments"),
    [
        ("exists(calls) and is_big(1)", ["1"]),
        ("not not is_big(1)", ["1"]),
        ("half(1) / 2", ["1"]),
        ("exists(calls where is_big(.args.x) and .ok)", ["1", "2"]),
        ("all(any(half(x) == c.args.x * 9 for x in task.xs) for c in calls)", ["1", "2"]),
        ('half(1) < 1 and field_semantic_match(final, "fail")', ["1"]),
        ("is_big(1) or is_big(1.0) or is_big(true) or is_big([1])", ["1", "1.0", "True", "[1]"]),
    ],
)
def test_a_plugin_is_called_once_an_episode_for_the_same_arguments(capsys, expression, arguments):
    functions = functions_with([Plugin("counted.py", PLUGIN)])
    grader = grader_for(f'rubric "r" {{ scored "c": {expression} }}', functions)
    for _ in range(2):
        assert graded(grader, RUN)["checks"][0]["status"] == "fail"
        assert capsys.readouterr().out.splitlines() == [f"called {each}" for each in arguments]


@pytest.mark.parametrize("test", ['.a == "x"', '.a in ["x", "1"]', '.a == "" and .b', ".a in []"])
def test_dropping_members_by_a_leading_text_test_changes_nothing(monkeypatch, test):
    rng = random.Random(17)
    values = ["x", "x", "X", "y", "1", "", 1, True, None, ["x"], {"x": 1}]
    runs = []
    for _ in range(40):
        items = [{key: rng.choice(values) for key in rng.sample("abc", 2)} for _ in range(rng.randint(0, 3))]
        odd = rng.choice([[], [], ["x"], [[{"a": "x"}]]])
        runs.append(episode(reply("done"), effects={"e": items}, task={"xs": items + odd}))
    checks = [f'required "{over}": count({over} where {test}) == 1' for over in ("effects.e", "task.xs")]

    def results():
        grader = grader_for(f'rubric "r" {{ {" ".join(checks)} }}')
        return [graded(grader, run) for run in runs], list(grader.rulebook.compiler.warnings.values())

    shortened = results()
    monkeypatch.setattr(compiler, "leading_text_test", lambda *_: None)
    assert shortened == results()


def test_a_ratio_of_ints_is_the_rounded_fraction():
    rng = random.Random(17)
    for _ in range(500):
        one, other = (rng.choice([-1, 1]) * rng.randint(1, 10 ** rng.choice([1, 1, 30])) for _ in range(2))
        ratio, general = product([one, other], ["/"]), product([one, other, 1], ["/", "*"])
        assert (ratio, type(ratio)) == (general, type(general))
        assert float(ratio) == float(Fraction(one, other))


def test_the_nearest_excerpt_is_that_of_the_first_best_text():
    rng = random.Random(17)

    def text(words):
        return " ".join(rng.choices(["red", "read", "green", "reed", "a", "order 12"], k=words))

    for _ in range(300):
        query, texts = text(rng.randint(1, 20)), [text(rng.randint(0, 40)) for _ in range(4)]
        scores = [
            (similarity if len(each) <= len(query) else fuzz.partial_ratio)(query, each) for each in texts
        ]
        best = scores.index(max(scores))
        assert nearest_excerpt(query, texts) == (best, nearest_excerpt(query, [texts[best]])[1])


@pytest.mark.parametrize("pattern", [r"\w+", "a*", "(a)|b", "a(b*)", r"\b", r"(?m)^a|b$"])
def test_extraction_finds_the_same_in_ascii_and_in_other_text(pattern):
    rng, extract = random.Random(17), compile_extractor(pattern)
    for _ in range(50):
        text = "".join(rng.choices("ab -\n", k=8))
        assert list(extract(text)) == list(extract(text.replace("-", "\u2013")))
