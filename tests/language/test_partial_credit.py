import pytest

from rubric.language import syntax as ast
from tests.grading import checked, episode, reply, result_of


def statement(text):
    program = checked(f'rubric "r" {{ {text} }}')
    assert not program.mistakes
    return program.rubrics[0].body[-1]


@pytest.mark.parametrize(
    ("rule", "operator", "threshold"),
    [
        ("score >= 0.7", ">=", "0.7"),
        ("score > task.min / 100", ">", "task.min / 100"),
        ("0.5 <= score", ">=", "0.5"),
    ],
)
def test_a_minimum_score(rule, operator, threshold):
    node = statement(f'scored "c": true pass if {rule}')
    assert (node.operator, node.threshold.span.text) == (operator, threshold)


def test_a_constant_in_brackets_is_a_constant():
    check = statement('scored "c" weight (-2) bucket ("b"): true')
    assert (check.weight, check.bucket) == (-2, "b")


def test_a_weight_and_a_bucket_from_data():
    check = statement('scored "c" weight (task.n * 2) bucket f"{task.axis}": true')
    assert (type(check.weight), type(check.bucket)) == (ast.Product, ast.Template)


@pytest.mark.parametrize(
    ("body", "underlined", "message"),
    [
        ("pass if score <= 0.5", "score <= 0.5", "only a minimum"),
        ("pass if score >= 0.5 and true", "score >= 0.5 and true", "only a minimum"),
        ("pass if score >= 70", "70", "from 0 to 1"),
        ('pass if score >= "half"', '"half"', "must be a number"),
        ("pass if score >= count(calls) / 9", "calls", "cannot depend on what the agent did"),
        ("for x in task.xs { pass if score >= x }", "pass if score >= x", "inside `for`"),
        ('scored "c" weight (count(calls)): true', "calls", "cannot depend on what the agent did"),
        ('scored "c" weight ("2"): true', '"2"', "must be a number"),
        ('scored "c" weight (true): true', "true", "must be a number"),
        ('required "c" weight (-1): true', "-1", "only a `scored` check"),
        ('scored "c" bucket f"{final.text}": true', "final", "cannot depend on what the agent did"),
        ('scored "c" bucket "{task.axis}": true', '"{task.axis}"', "are plain text"),
        ('scored "c" bucket ([1]): true', "[1]", "must be text"),
        ('required "c": count(calls) / 2', "count(calls) / 2", "only a `scored`"),
        ('scored "c": 2', "2", "from 0 to 1"),
        ('scored "c": count(calls)', "count(calls)", "from 0 to 1"),
        ('scored "c": final.text * 2 > 1', "final.text", "`*` needs a number"),
    ],
)
def test_a_mistake(body, underlined, message):
    [mistake] = checked(f'rubric "r" {{ {body} }}').mistakes
    assert mistake.span.text == underlined
    assert message in f"{mistake.message}; {mistake.help}"


def test_the_new_words_stay_free_as_names():
    body = """
      let pass = task.pass
      let score = pass + 1
      let weight = task . pass
      required "a" bucket pass: score == 2 and weight == pass
      let last_word = pass
      if pass == 1 { required "b": all(pass == 1 for pass in [1]) }
    """
    checks = result_of(body, episode(reply("hi"), task={"pass": 1}))["checks"]
    assert [(check["status"], check["bucket"]) for check in checks] == [("pass", "pass"), ("pass", None)]
