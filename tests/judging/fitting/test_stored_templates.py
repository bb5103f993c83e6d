"""A criterion's template reaches results and votes files, and changes no key."""

import pytest

from rubric.judging.judgement import question_key
from rubric.judging.storage.votes_file import read_votes
from rubric.model.templates import fixed_parts
from tests.helpers import write_jsonl
from tests.judging.helpers import ask, live, question
from tests.scripted_server import vote

DEFINITIONS = """
let order = f"order {task.order}"
let says(verb, what) = f"The reply {verb} {what}."
"""


def score(project, check, *flags):
    project.server.script = lambda request: vote("pass")
    project.rubric.write_text(f'{DEFINITIONS} rubric "r" {{ required "c": {check} }}')
    task = {"order": "A-1", "criteria": ["Is brief."]}
    write_jsonl(project.dump, [{"task": task, "messages": [{"role": "assistant", "content": "Done."}]}])
    done = project.score(*flags)
    assert done.returncode == 0, done.stderr
    return [judgement.get("template") for judgement in project.checks()[0]["judgements"]]


@pytest.mark.parametrize(
    ("criterion", "template"),
    [
        ('f"Names {task.order}."', "Names {task.order}."),
        ('f"Refunds {order}."', "Refunds order {task.order}."),
        ('says("refunds", order)', "The reply refunds order {task.order}."),
        ('"Names " + task.order', "Names {task.order}"),
        ('f"Has {{id}} for {task.order}"', "Has {{id}} for {task.order}"),
        ('"Names the order."', None),
        ('says("thanks", "the user")', None),
        ('f"{task.order}"', None),
        ("task.criteria[0]", None),
    ],
)
def test_the_template_is_the_f_string_as_written(project, criterion, template):
    assert score(project, f"field_semantic_match(replies.text, {criterion})") == [template]


def test_what_the_rubric_spells_out_is_fixed_text(project):
    check = 'all(field_semantic_match(replies.text, says(verb, order)) for verb in ["refunds", "cancels"])'
    assert score(project, check) == [
        "The reply refunds order {task.order}.",
        "The reply cancels order {task.order}.",
    ]


def test_live_cached_and_replayed_runs_store_the_same_template(project):
    check = 'field_semantic_match(replies.text, f"Refunds {order}.")'
    outputs = set()
    for flag in ("--record", "--record", "--replay"):
        score(project, check, flag, project.votes)
        outputs.add((project.out.read_bytes(), project.votes.read_bytes()))
    assert len(outputs) == 1
    assert [record.template for record in read_votes(project.votes).records] == [
        "Refunds order {task.order}."
    ]


def test_a_template_changes_no_key_and_the_order_of_asking_changes_no_file(server, tmp_path):
    server.script = lambda request: vote("pass")
    asked = [question(template=template) for template in ("", "Says that {a}.", "Says that {b}.")]
    assert len(set(map(question_key, asked))) == 1
    for name, questions in (("forward", asked), ("backward", asked[::-1])):
        with live(server, tmp_path, record=tmp_path / name) as judge:
            for each in questions:
                ask(judge, each)
            judge.save("complete")
    assert server.count == 2
    assert (tmp_path / "forward").read_bytes() == (tmp_path / "backward").read_bytes()


def test_doubled_braces_are_fixed_text():
    assert fixed_parts("Has {{{a}}} and {b} {") == ["Has {", "} and ", " {"]
