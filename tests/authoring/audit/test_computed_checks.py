"""The audit of checks that use functions, comprehensions, arithmetic and `matches_calls`."""

import random
from itertools import combinations

import pytest

from rubric.authoring.audit.formula_reader import FormulaReader
from rubric.authoring.audit.formulas import conflict, is_impossible
from rubric.authoring.audit.unsatisfiable import minimal_unsatisfiable_subset
from rubric.evaluation.briefs import blank_episode
from tests.authoring.audit.helpers import audit, found, told
from tests.grading import call, episode, graded, grader_for, reply, user
from tests.scripted_server import ScriptedServer, vote

FUNCTIONS = """
let used(tool) = exists(calls where .name == tool)
let n_of(c) = c.args.n
let every(xs, n) = all(n_of(x) == n for x in xs)
"""
PAY = '{"name": "pay", "args": {"to": "Ann"}}'


def contradictions(folder, one, other):
    rubric = f'{FUNCTIONS} required "one": {one}\nrequired "other": {other}'
    return found(audit(folder, rubric, [told("Hello.", "t", {"tools": ["a", "b"]})]), "contradiction")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('used("a")', 'not used("a")'),
        ("all(used(tool) for tool in task.tools)", 'not used("b")'),
        ("count(task.tools where used(.)) == 2", 'not used("b")'),
        ('"a" in [c.name for c in calls]', 'not used("a")'),
        ('"x" in [lower(m.text) for m in replies]', 'not exists(replies where lower(.text) == "x")'),
        ("count(words(final.text)) >= 300", "count(words(final.text)) < 2 * 50"),
        ("number(final.text) == 1", "number(final.text) == 2"),
        ('matches_calls(calls, ["a", "b"])', 'not used("b")'),
        ('matches_calls(calls, ["a"])', 'used("b")'),
        ('matches_calls(calls, ["a", "a"], extra=true)', "count(calls) < 2"),
        ('not matches_calls(calls, ["a"], extra=true)', 'used("a")'),
        (f"matches_calls(calls, [{PAY}])", 'not any_field_equals(calls, "Ann")'),
        (f"matches_calls(calls, [{PAY}], case=false)", 'not used("pay")'),
    ],
)
def test_checks_that_cannot_both_hold(tmp_path, one, other):
    assert [each["message"] for each in contradictions(tmp_path, one, other)] == [
        '"one" and "other" cannot both pass'
    ]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ('used("a")', 'not used("b")'),
        (f"matches_calls(calls, [{PAY}], case=false)", 'not exists(calls where .args.to == "Ann")'),
        ('matches(last(calls).args, {"to": "Ann"}, case=false)', 'last(calls).args.to == "ann"'),
        ('matches_calls(calls, ["a", "b"])', 'not matches_calls(calls, ["b", "a"])'),
        ('matches_calls(calls where .ok, ["a"])', 'used("b")'),
        ('exists(transcript where .speaker == "user")', 'not any_field_equals(transcript, "user")'),
        ("exists(calls where .turn == 2)", "not any_field_equals(calls, 2)"),
        ('exists(transcript where not (.name == "a"))', 'not exists(transcript where .name != "a")'),
        ("within_window([first(replies) for c in calls], max=1m)", "not within_window(calls, max=1m)"),
    ],
)
def test_checks_that_can_both_hold(tmp_path, one, other):
    assert contradictions(tmp_path, one, other) == []


TEMPLATES = [
    "used({tool})",
    "every(calls where .name == {tool}, {n})",
    "exists(calls where .name == {tool} and n_of(.) {sign} {n})",
    "count(calls) * 2 {sign} {n}",
    "count([n_of(c) for c in calls where .name == {tool}]) {sign} {n}",
    "{n} in [n_of(c) + 1 for c in calls]",
    "all(x {sign} {n} for x in [n_of(c) for c in calls])",
    "count({tools} where used(.)) {sign} {n}",
    "count([0, 1, 2] where n_of(last(calls)) != .) {sign} {n}",
    "any(used(tool) and every(calls, n) for tool, n in [[{tool}, {n}]])",
    "matches_calls(calls, {tools}{options})",
    "matches_calls(calls where .ok, {calls}{options})",
    "matches_calls(calls + calls, {tools}{options})",
    "exists(calls where matches(.args, {args}{rules}))",
    "exists(calls where .args.to {equals} {text})",
    "exists(calls where lower(.args.to) {equals} {text})",
    "exists(transcript where .name {equals} {tool})",
    "exists(transcript where .turn {sign} {n})",
    "any_field_equals(calls, {n})",
]
RULES = ["", ", case=false", ", alternatives=true", ", missing=1", ", exact_keys=true", ", unordered=true"]
ARGUMENTS = ['{"n": 1}', '{"n": [1, 2]}', '{"to": "x"}', '{"to": "X", "n": 1}', "{}"]


def random_check(rng):
    def tool():
        return rng.choice(['"a"', '"b"'])

    def listed(item):
        return f"[{', '.join(item() for _ in range(rng.randint(0, 2)))}]"

    return rng.choice(TEMPLATES).format(
        tool=tool(),
        tools=listed(tool),
        calls=listed(lambda: f'{{"name": {tool()}, "args": {rng.choice(ARGUMENTS)}}}'),
        args=rng.choice(ARGUMENTS),
        rules=(rules := rng.choice(RULES)),
        options=rules + rng.choice([", ordered=true", ", ordered=false"]) + rng.choice(["", ", extra=true"]),
        n=rng.randint(0, 2),
        sign=rng.choice(["==", "!=", "<", "<=", ">", ">="]),
        equals=rng.choice(["==", "!="]),
        text=rng.choice(['"x"', '"X"']),
    )


@pytest.mark.parametrize("seed", range(2))
def test_no_episode_passes_checks_that_are_said_to_conflict(seed):
    rng = random.Random(seed)
    expressions = [form.format(random_check(rng)) for _ in range(60) for form in ("{}", "not ({})")]
    body = " ".join(f'required "{n}": {expression}' for n, expression in enumerate(expressions))
    grader = grader_for(f'rubric "r" {{ {FUNCTIONS} {body} }}')
    formulas = list(map(FormulaReader(grader.rulebook).read, grader.rulebook.apply(blank_episode("t"))))
    clashes = [
        pair for pair in combinations(range(len(formulas)), 2) if conflict(*(formulas[n] for n in pair))
    ]
    clashes += [(n,) for n, formula in enumerate(formulas) if is_impossible(formula)]
    assert clashes
    arguments = [{}, {"n": 0}, {"n": 1}, {"n": 2}, {"to": "x"}, {"to": "X", "n": 1}]
    for _ in range(12):
        calls = [
            call(rng.choice("ab"), rng.choice(arguments), ok=rng.random() < 0.8)
            for _ in range(rng.randint(0, 3))
        ]
        checks = graded(grader, episode(user("Go."), *calls, reply("Done.")))["checks"]
        passing = {n for n, check in enumerate(checks) if check["status"] == "pass"}
        assert [[expressions[n] for n in clash] for clash in clashes if passing.issuperset(clash)] == []
        assert [expressions[n] for n in minimal_unsatisfiable_subset({n: formulas[n] for n in passing})] == []


FACTS = {"code": "ZX-4471", "total": 1284, "codes": ["ZX-4471", "QQ-9"]}


@pytest.mark.parametrize(
    ("check", "value"),
    [
        ("says(task.code)", "ZX-4471"),
        ("field_contains([upper(m.text) for m in replies], task.code)", "ZX-4471"),
        ("count(task.codes where says(.)) / count(task.codes)", "ZX-4471"),
        ("count(task.codes where says(.)) / 2 >= 0.5", "ZX-4471"),
        ('task.code in extract(final.text, r"\\S+")', "ZX-4471"),
        ("starts_with(final.text, task.code)", "ZX-4471"),
        ("number(final.text) == task.total", "1284"),
        ("abs(number(final.text) - task.total) <= 0.5", "1284"),
        ('field_semantic_score(final.text, f"Names {task.code}.")', "ZX-4471"),
        ('matches_calls(calls, [{"name": "pay", "args": {"code": task.code}}])', "ZX-4471"),
        (
            'matches_calls(calls, [{"name": "pay", "args": {"code": task.codes}}], alternatives=true)',
            "ZX-4471",
        ),
        ('matches_calls([c for c in calls] + calls, [{"name": "pay", "args": {"n": task.total}}])', "1284"),
        ("1 - count(task.codes where says(.)) / 2", None),
        ('matches_calls(calls, ["transfer_funds"])', None),
        ('exists(transcript where .name == "transfer_funds" and .speaker == "agent")', None),
        ('matches_schema(json(final.text), {"type": "object"})', None),
        ("count(words(final.text)) <= task.total", None),
    ],
)
def test_a_giveaway_is_found_through_what_is_computed(tmp_path, check, value):
    rubric = f"""let says(text) = field_contains(final.text, text)
        required "acts": exists(calls) hidden scored "secret": {check}"""
    prompt = "The code is ZX-4471. The total is 1284. As the agent, use transfer_funds. Reply with an object."
    findings = found(audit(tmp_path, rubric, [told(prompt, "t", FACTS)]), "giveaway")
    assert [value in finding["evidence"][0].partition(", and")[0] for finding in findings] == [True] * bool(
        value
    )


@pytest.mark.parametrize(
    "check",
    [
        'used("refnud")',
        "used(task.tool)",
        "count([task.tool] where used(.)) / 1",
        '"refnud" in [c.name for c in calls]',
        'matches_calls(calls, ["refnud"])',
        'matches_calls(calls, [{"name": task.tool, "args": {"n": 1}}], case=false)',
        'exists(transcript where .name == "refnud")',
    ],
)
def test_a_misspelt_tool_is_found_through_what_is_computed(tmp_path, check):
    rubric = f'{FUNCTIONS} required "acts": exists(calls) scored "c": {check}'
    rows = [told("Go.", "t", {"tool": "refnud"}, call("refund", {"n": 1}))]
    [finding] = found(audit(tmp_path, rubric, rows), "dead_path")
    assert (finding["check"], "did you mean `refund`?" in finding["message"]) == ("c", True)


def test_another_accepted_spelling_of_a_tool_is_not_misspelt(tmp_path):
    rubric = 'required "c": matches_calls(calls, [{"name": task.names}], alternatives=true)'
    rows = [told("Go.", "t", {"names": ["math.total", "math_total"]}, call("math_total"))]
    assert found(audit(tmp_path, rubric, rows), "dead_path") == []


def test_a_dead_field_is_shown_in_the_function_that_reads_it(tmp_path):
    rubric = (
        'let amount(c) = c.args.amuont\nrequired "c": all(amount(c) < 5 and amount(c) > 0 for c in calls)'
    )
    rows = [told("Go.", "t", {}, call("refund", {"amount": 1}))]
    [finding] = found(audit(tmp_path, rubric, rows), "dead_path")
    assert finding["at"].endswith("test.rubric:2")


def test_the_judge_is_shown_a_computed_ban_as_it_is_written(tmp_path):
    asked = []
    with ScriptedServer(lambda request: asked.append(str(request)) or vote("fail")) as server:
        rubric = 'required "c": not exists(calls where .name == "pay" and lower(.args.to) == "ann")'
        audit(tmp_path, rubric, [told("Go.")], judge=server.flags)
    assert "`lower(pay.args.to)` is" in asked[0]
