"""Whatever the checker lets through must evaluate, on any data, without an exception."""

import random

import pytest

from rubric.evaluation.rulebook import Rulebook
from rubric.results.model import Result
from rubric.scoring.grading import Grader
from rubric.support import jsontext
from tests.grading import RuleJudge, call, checked, episode, graded, reply, user

pytestmark = pytest.mark.slow

ATOMS = [
    *(
        "calls",
        "replies",
        "user",
        "final",
        "effects.e",
        "effects.none",
        "calls.args",
        "final.text",
        "effects.e.a",
    ),
    *(
        "task",
        "task.a",
        "task.b",
        "episode.state",
        "meta.no",
        "meta",
        "meta.a",
        "first(calls)",
        "last(effects.e)",
        "first(calls).args",
    ),
    *('"a"', '"1"', "1", "0", "-1", "2.5", "true", "null", "[]", '["a", 1]', '{"a": 1}', "shared"),
]
FORMS = [
    *(
        "{}.a",
        "{}.step",
        "{}.time",
        "{}[{}]",
        "effects[{}]",
        "({} where {})",
        "({} where .a == {})",
        "({} where .)",
    ),
    *("[{}, {}]", '{{"a": {}}}', "({} + {})", "({} - {})", "count({})", "first({})", "last({})", "json({})"),
    *("({} * {})", "({} / {})", "({} % {})", "[{} for x in {}]", "[x for x in {}]", "[x.a for x in {}]"),
    *("[[k, v] for k, v in {}]", "same({})", "field_of({})", "with_count({}, {})"),
    *(
        "length({})",
        "words({})",
        "lines({})",
        "split({}, {})",
        "trim({})",
        "upper({})",
        "replace({}, {}, {})",
    ),
    *("extract({}, {})", "number({})", "sum({})", "min({})", "max({}, {})", "abs({})", "round({}, {})"),
    *("unique({})", "keys({})", "zip({}, {})"),
]
TRUTHS = [
    *("{}", "(not {})", "({} and {})", "({} or {})", "({} == {})", "({} != {})", "({} < {})", "({} in {})"),
    *(
        "({} not in {})",
        "exists({})",
        "has({})",
        "all(x == {} for x in {})",
        "any(x for x in {})",
        "matches({}, {})",
    ),
    *(
        "any(v == {} for k, v in {})",
        "any_field_equals({}, {})",
        "field_contains({}, {}, whole=true)",
        "regex({}, {})",
    ),
    *("within_window({}, max={})", "within_window({}, min={} steps, max=1m, after={})", "in_order({}, {})"),
    *(
        "field_semantic_match({}, {})",
        'field_semantic_match({}, "c", context={})',
        "matches({}, {}, unordered=true)",
    ),
    'field_semantic_match(final, "c", votes={})',
    *("starts_with({}, {})", "ends_with({}, {})", "is_json({})", "matches_schema({}, {})", "same({})"),
    *("matches_calls({}, {})", "matches_calls(calls, {}, ordered=false, extra={})"),
]
DEFINITIONS = "let same(x) = x  let field_of(x) = x.a  let with_count(xs, n) = count(xs where .a == n) * n"


def random_data(rng, depth=2):
    scalars = [
        None,
        True,
        0,
        1,
        -2.5,
        10**400,
        float("nan"),
        float("inf"),
        "a",
        "",
        "(",
        '{"a": 1}',
        "\ud800",
        "1m",
    ]
    if depth == 0 or rng.random() < 0.5:
        return rng.choice(scalars)
    items = [random_data(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    return rng.choice([items, dict(zip(["a", "step", "time"], items, strict=False))])


def random_episode(rng):
    turns = [user("a", time=1), reply('{"a": [1]}', time=2), reply([{"type": "new"}]), call("t", "{broken")]
    turns += [call("t", {"a": random_data(rng)}, result=rng.choice(["a", None]), time=3), call("t", "[1]")]
    effects = {
        "e": [{key: random_data(rng) for key in rng.sample(["a", "step", "time"], 2)} for _ in range(3)]
    }
    task = {"a": random_data(rng), "b": random_data(rng)}
    facts = {"task": task, "state": random_data(rng), "meta": {"a": ["sk-" + "a" * 20, {"token": "a"}]}}
    return episode(*rng.sample(turns, rng.randint(0, 5)), effects=effects, **facts)


def filled(rng, forms, depth):
    return rng.choice(forms).format(*(random_value(rng, depth) for _ in range(3)))


def random_value(rng, depth):
    if depth == 0 or rng.random() < 0.5:
        return rng.choice([*ATOMS, 'f"{task.a}"'])
    return filled(rng, rng.choice([FORMS, FORMS, TRUTHS]), depth - 1)


@pytest.mark.parametrize("seed", range(6))
def test_every_checked_expression_gives_a_result(seed):
    rng = random.Random(seed)
    runs = [random_episode(rng) for _ in range(8)]
    judge = RuleJudge(lambda _: rng.choice(["pass", "fail", "error", "no_evidence"]))
    evaluated = 0
    for _ in range(350):
        shared = rng.choice(["count(calls.args)", "final", "task.a", "calls where .args.a"])
        head, forms = rng.choice([('required "c"', TRUTHS)] * 3 + [('scored "c" weight (task.b)', FORMS)])
        rubric = f'rubric "r" {{ {head}: {filled(rng, forms, 2)} pass if score >= 0.5 }}'
        text = f"{DEFINITIONS} let shared = {shared} {rubric}"
        if not (program := checked(text)).errors:
            grader = Grader(Rulebook(program))
            for run in runs:
                try:
                    Result.model_validate(jsontext.loads(jsontext.dumps(graded(grader, run, judge))))
                except Exception as error:
                    error.add_note(f"{text}\n{run}")
                    raise
            evaluated += 1
    assert evaluated > 50
