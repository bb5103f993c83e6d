"""The analysis of what an expression reads."""

import pytest

from rubric.language import syntax as ast
from rubric.language.field_paths import ANY_NAME
from rubric.language.mentions import Mentions
from rubric.language.reads import ReadAnalysis
from tests.grading import checked

LETS = 'let refunds = calls where .name == "refund" let order = task.order let whole = episode'


def analysed(body):
    """The analysis of a rubric with this body, its program, and its first check's expression."""
    program = checked(f'{LETS} rubric "r" {{ {body} }}')
    assert not program.errors
    check = next(node for node in program.nodes() if isinstance(node, ast.Check))
    return ReadAnalysis(program), program, check.expression


@pytest.mark.parametrize(
    ("expression", "names", "streams", "episode_keys"),
    [
        ("1 < 2", set(), set(), set()),
        ("any_field_equals(refunds, order)", {"calls", "task"}, {"calls"}, set()),
        (
            'field_contains([final.text, effects.sent], "x")',
            {"final", "effects"},
            {"final", "effects"},
            set(),
        ),
        (
            "within_window(replies, max=meta.limit, after=user)",
            {"replies", "meta", "user"},
            {"replies", "user"},
            set(),
        ),
        ('f"{episode.model}" == episode["stop_reason"]', {"episode"}, set(), {"model", "stop_reason"}),
        ("has(episode[task.key])", {"episode", "task"}, set(), {ANY_NAME}),
        ("has(whole.model)", {"episode"}, set(), {ANY_NAME}),
        ("any(calls > 1 for calls in [1, 2])", set(), set(), set()),
    ],
)
def test_built_in_names_and_episode_keys(expression, names, streams, episode_keys):
    analysis, _, node = analysed(f'required "c": {expression}')
    reads = analysis.of(node)
    assert (reads.names, reads.streams, reads.episode_keys) == (names, streams, episode_keys)


def test_keys_are_followed_through_lets():
    analysis, _, node = analysed('required "c": exists(refunds where .args["id"] == order)')
    assert analysis.of(node).keys == {"name", "args", "id", "order"}


def test_a_program_reads_what_its_unused_lets_read():
    analysis, _, node = analysed('required "c": exists(user)')
    assert analysis.of(node).names == {"user"}
    assert analysis.of_program().names == {"user", "calls", "task", "episode"}


def test_a_variable_is_free_only_inside_what_binds_it():
    analysis, _, quantifier = analysed('required "c": all(exists(user where .step < w.step) for w in calls)')
    [w], [where] = quantifier.targets, quantifier.body.arguments
    assert analysis.of(where.condition).variables == {w, where}
    assert analysis.of(where).variables == {w}
    assert analysis.of(quantifier).variables == set()


def test_the_variables_in_a_let_belong_to_its_definition():
    analysis, _, node = analysed(
        'for n in [1] { let late = user where .step > n required f"{n}": exists(late) }'
    )
    assert analysis.of(node).variables == set()


@pytest.mark.parametrize(
    ("expression", "depends"),
    [
        ("order == meta.order", False),
        ("episode.task.order == episode.task_id", False),
        ("any(x == 1 for x in task.xs)", False),
        ("exists(refunds)", True),
        ("has(episode.state)", True),
        ("has(whole.model)", True),
        ('field_semantic_match(order, "Is an id.")', True),
    ],
)
def test_what_depends_on_the_agent(expression, depends):
    analysis, _, node = analysed(f'required "c": {expression}')
    assert analysis.depends_on_agent(node) is depends


@pytest.mark.parametrize(("collection", "depends"), [("task.xs", False), ("calls.args", True)])
def test_a_variable_depends_on_the_agent_if_its_collection_does(collection, depends):
    analysis, _, node = analysed(f'required "c": any(x.id == 1 for x in {collection})')
    assert analysis.depends_on_agent(node.body) is depends


@pytest.mark.parametrize(
    ("value", "origins"),
    [
        ("last(refunds).args.id", [("calls", "refund", "args", "id")]),
        ("calls[0].args", [("calls", ANY_NAME, "args")]),
        ("(effects.a + effects[order]).to", [("effects", "a", "to"), ("effects", ANY_NAME, "to")]),
        ("order", [("episode", "task", "order")]),
        ("json(first(calls).result).id", []),
    ],
)
def test_origins(value, origins):
    analysis, _, node = analysed(f'required "c": has({value})')
    assert list(analysis.origins(node.arguments[0])) == origins


def test_mentions_name_tools_effects_and_fields():
    _, program, node = analysed(
        'required "c": matches(first(refunds).args, {"id": order}) and exists(effects.sent where .to == "a")'
    )
    assert {
        (mention.owners, mention.name) for mention in Mentions(program, ReadAnalysis(program)).within(node)
    } == {
        ((("calls",),), "refund"),
        ((("calls", "refund", "args"),), "id"),
        ((("episode", "task"),), "order"),
        ((("effects",),), "sent"),
        ((("effects", "sent"),), "to"),
    }
