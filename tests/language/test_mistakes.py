import random
import re

import pytest

from rubric.evaluation.rulebook import Rulebook, load_rulebook
from rubric.language.grammar import grammar
from rubric.scoring.grading import Grader
from rubric.support.errors import RubricError
from tests.grading import checked, graded
from tests.helpers import ROOT, cli, read_jsonl


def check(expression):
    return f'required "c": {expression}'


# The rubric's body, then the message, the underlined text and a part of the help.
CASES = [
    (check('field_contains(replys.text, "x")'), "unknown stream `replys`", "replys", "`replies`"),
    (check("exists(calls where .nmae == 1)"), "unknown field `nmae` in `calls`", "nmae", "`name`"),
    (check("exists(replies.content)"), "unknown field `content` in `replies`", "content", "`text`"),
    (check("exists(calls where .path == 1)"), "unknown field `path` in `calls`", "path", ".args.path"),
    (check('exists(calls where name == "x")'), "unknown name `name`", "name", "`.name`"),
    (check("all(c.okay for c in calls)"), "unknown field `okay` in `calls`", "okay", "`ok`"),
    (check("exists(calls where .result.x)"), "text has no field `x`", "x", "json"),
    (check("exists([c.name for c in calls where c.ok])"), "unknown name `c`", "c", "`.field`"),
    (check("score >= 0.7"), "unknown name `score`", "score", "`pass if score >= 0.7`"),
    (check("final.text.length > 1"), "text has no field `length`", "length", "`length(value)`"),
    (check("exists(enumerate(calls))"), "unknown function `enumerate`", "enumerate", "`.step`"),
    (check('"%s" % task.a == 1'), "`%` needs a number", '"%s"', "f-string"),
    (check("last(transcript) != final"), "never equals", "last(transcript) != final", "`.step`"),
    ("let f(t) = length(t) < 9 " + check("f(replies.text)"), "could mean each", "f(replies.text)", "count"),
    (check("exist(calls)"), "unknown function `exist`", "exist", "`exists`"),
    (check("len(calls) > 1"), "unknown function `len`", "len", "`length`"),
    (check('field_contains(user, "x", hole=true)'), "unknown option `hole`", "hole", "`whole`"),
    (check("field_contains(user)"), "takes 2 arguments, found 1", "field_contains(user)", "values, text"),
    (check("field_contains(user, 42)"), "needs text as `text`, found a number", "42", "write it as"),
    (check('field_contains("user", task.x)'), "found fixed text", '"user"', "write it as"),
    (check('within_window("calls", max=1m)'), "needs events as `events`", '"calls"', "write it as"),
    (check('field_contains(user, "x", whole="yes")'), "needs true or false", '"yes"', "write it as"),
    (check("within_window(calls)"), "this window has no bound", "within_window(calls)", "max=15m"),
    (check("within_window(calls, min=2m, max=1m)"), "`min` is greater than its `max`", "2m", "swap"),
    (check("within_window(calls, max=15min)"), "is not a number or a duration", "15min", "`m`"),
    (check('field_semantic_match(user, "x", votes=4)'), "must be an odd number", "4", "tie"),
    (check('regex(user, "(?=x)")'), "bad pattern", '"(?=x)"', "RE2"),
    (check(r'regex(user, "\bx")'), r"unknown escape `\b`", r"\b", 'r"'),
    (check('exists(calls where .name = "x")'), "`=` is not a comparison operator", "=", "`==`"),
    (check("count(calls) = 1"), "`=` is not a comparison operator", "=", "`==`"),
    (check("field_contains(user, “x”)"), "curly quotes", "“x”", "straight"),
    (check('field_contains(user, "x”)'), "curly quotes", "”", "straight"),
    (check("field_contains(user, f“x”)"), "curly quotes", "“x”", "straight"),
    (check("field_contains(user, 'x')"), "single quotes", "'x'", "straight"),
    (check('field_contains(user, "x)'), "no closing quote", '"', '"""'),
    (check("true && true"), "`&&` is not an operator", "&&", "`and`"),
    (check("True"), "unknown name `True`", "True", "`true`"),
    (check("true\u200b"), "U+200B (zero width space)", "\u200b", "remove"),
    (check("exists(calls"), "this `(` is never closed", "(", "`)`"),
    (check("true and"), "expected a value, found `required`", "required", "missing"),
    (check("1 < 2 < 3"), "cannot be chained", "<", "`and`"),
    (check("calls"), "expected true or false, found events", "calls", "exists"),
    (check('calls.name == "x"'), "needs one value here", "calls.name", "where"),
    (check('"x" in calls'), "never equal one of these events", "calls", "calls.name"),
    (check('exists(calls where .name == ["a"])'), "compares text with a list", '.name == ["a"]', "`in`"),
    (check('matches(calls.args, {"a": 1})'), "matches several values against a map", "calls.args", "where"),
    (check(".ok"), "inside a `where`", ".", "belongs"),
    (check("all(true)"), "`all` needs a `for`", "all", "for x in"),
    (check('f"{task.x" == "a"'), "is unmatched", "{", "{{"),
    (check('f"a {nope}" == "a"'), "unknown name `nope`", "nope", "let"),
    (check("matches(task.x, {a: 1})"), "a key needs quotes", "a", '"a"'),
    ('required "c" exists(calls)', "expected `:` before `exists`", "exists", "write a check as"),
    ('requierd "c": true', "unexpected `requierd`", "requierd", "`required`"),
    ('required "c" wieght 2: true', "unknown option `wieght`", "wieght", "`weight`"),
    ('required "c" weight -1: true', "only a `scored` check", "1", "penalty"),
    ('required "c": true scored "c": true', "duplicate check name `c`", '"c"', "test.rubric:2"),
    ("let a = 1 let a = 2", "`a` is defined twice", "a", "first"),
    ("let e = effects", "`effects` needs a name", "effects", "effects.NAME"),
    ('for c in calls { required f"{task.x}": true }', "`for` cannot depend on", "calls", "`task`"),
    ('let n = count(user) if n > 1 { required "c": true }', "`if` cannot depend on", "n", "`task`"),
    ('if episode.state.x { required "c": true }', "`if` cannot depend on", "episode", "`task`"),
    ('required "c" goal f"{final.text}": true', "a goal cannot depend on", "final", "`task`"),
    ('waive dead_paths because "x"', "unknown finding `dead_paths`", "dead_paths", "`dead_path`"),
    ('example "e" { episode {} expect "lsat" pass }', "no check `lsat`", 'expect "lsat" pass', "`last`"),
    ('example "e" { episode {} expect passes }', "unknown status `passes`", "passes", "`pass`"),
]


def in_rubric(body):
    return f'rubric "r" {{\n{body}\nrequired "last": true\n}}\n'


@pytest.mark.parametrize(("body", "message", "underlined", "hint"), CASES)
def test_each_error_is_reported_once_at_the_right_place(body, message, underlined, hint):
    [mistake] = checked(in_rubric(body)).errors
    assert message in mistake.message
    assert mistake.span.text == underlined
    assert hint in mistake.help


def test_all_mistakes_are_reported_at_once():
    cases = [case for case in CASES if case[0].startswith('required "c":') and "duplicate" not in case[1]]
    body = "\n".join(case[0].replace('"c"', f'"c{number}"') for number, case in enumerate(cases))
    assert [mistake.span.text for mistake in checked(in_rubric(body)).errors] == [case[2] for case in cases]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rubric "r" { required "c": true', "this `{` is never closed"),
        ('rubric "r" { required "c": true } }', "unexpected `}`"),
        ('required "c": true', "outside any rubric"),
        ('rubric "r" { required "c": true rubric "s" { required "c": true }', "never closed"),
        ('rubric r { required "c": true }', "expected text in quotes"),
    ],
)
def test_mistakes_of_structure(text, message):
    [mistake] = checked(text).errors
    assert message in mistake.message


def test_the_layout_and_that_nothing_is_written(tmp_path):
    (tmp_path / "refund.rubric").write_text(
        in_rubric('  required "c":\n\n    field_contains(replys.text, "refund")')
    )
    (tmp_path / "results.jsonl").write_text("earlier")
    done = cli("score", "refund.rubric", "runs.jsonl", "--out", "results.jsonl", cwd=tmp_path)
    assert (done.returncode, done.stdout, (tmp_path / "results.jsonl").read_text()) == (2, "", "earlier")
    assert done.stderr == (
        "error: unknown stream `replys`\n"
        "  --> refund.rubric:4:20\n"
        "   |\n"
        ' 4 |     field_contains(replys.text, "refund")\n'
        "   |                    ^^^^^^\n"
        "   = help: did you mean `replies`?\n"
    )


def test_soft_keywords_and_stream_names_are_free_for_users():
    body = """let required = task.required let steps = 3
    for user in required {
      required f"{user}" bucket hidden: within_window(calls, max=steps steps) and task.in.for
    }"""
    assert checked(in_rubric(body)).mistakes == []


def test_valid_but_suspicious_code_gets_a_warning():
    program = checked(in_rubric('for x in task.xs { required "same": "secret" in replies.text }'))
    assert [mistake.severity for mistake in program.mistakes] == ["warning", "warning"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (check("(" * 5000 + "true" + ")" * 5000), "nested more than 100"),
        (check("not " * 5000 + "true"), "nested more than 100"),
        (check("task" + ".a" * 5000), "nested more than 100"),
        ("if true {" * 500 + "}" * 500, "nested more than 100"),
        ("let a0 = 1 " + "".join(f"let a{n + 1} = a{n} " for n in range(150)), "over 100 levels deep"),
        ("let a0 = 1 " + "".join(f"let a{n + 1} = [a{n}, a{n}] " for n in range(30)), "1,000,000 parts"),
        (f"let xs = {[*range(200)]} " + "for x in xs {" * 3 + "}" * 3, "more than 100,000 checks"),
        (
            f"let xs = {[*range(200)]} " + check("all(" * 3 + "true" + " for x in xs)" * 3),
            "1,000,000 iterations",
        ),
    ],
    ids=range(8),
)
def test_limits(body, message):
    assert message in checked(in_rubric(body)).errors[0].message


@pytest.mark.parametrize(
    "body",
    [
        check("not " * 92 + "exists(system)"),
        check("exists(" + "calls where exists(" * 45 + "system" + ")" * 46),
        "let a0 = calls "
        + "".join(f"let a{n + 1} = a{n} where false " for n in range(48))
        + check("exists(a48)"),
        "let a0 = false " + "".join(f"let a{n + 1} = a{n} " for n in range(97)) + check("a97"),
        check(" or ".join(["false"] * 5000)),
    ],
    ids=range(5),
)
def test_a_rubric_just_inside_the_limits_runs(body):
    run = {"messages": [{"role": "assistant", "tool_calls": [{"name": "a", "arguments": {}}]}]}
    assert graded(Grader(Rulebook(checked(in_rubric(body)))), run)["checks"][0]["status"] == "fail"


def test_a_file_over_the_size_limit_is_refused(tmp_path):
    (tmp_path / "big.rubric").write_text("#" * 5 * 2**20)
    with pytest.raises(RubricError, match="4 MB"):
        load_rulebook(tmp_path / "big.rubric")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_fuzzed_rubrics_give_mistakes_or_results(seed):
    rng = random.Random(seed)
    episodes = read_jsonl(ROOT / "corpora/incident/runs.jsonl")[::5]
    text = re.sub("#.*\n", "", (ROOT / "corpora/incident/incident.rubric").read_text().replace('"#', '"'))
    original = [str(token) for token in grammar().lex(text)]
    spare = [
        *original,
        *"(){}[].,:=-+\"'“\\\0",
        "null",
        "final",
        "effects",
        "last",
        "1e999",
        'f"{',
        "\ud800",
        "steps",
    ]
    for _ in range(30):
        words = original.copy()
        for _ in range(rng.choice([1, 1, 2, 6])):
            at = rng.randrange(len(words))
            words[at : at + rng.randint(0, 2)] = rng.choices(spare, k=rng.randint(0, 2))
        program = checked(rng.choice(" \n").join(words))
        assert all(re.search(r"test.rubric:\d+:\d+", str(mistake)) for mistake in program.mistakes)
        if not program.errors:
            grader = Grader(Rulebook(program))
            assert {graded(grader, run)["status"] for run in episodes} <= {"pass", "fail", "error"}
