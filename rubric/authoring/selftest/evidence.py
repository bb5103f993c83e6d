"""The events that a check's outcome depends on, and the values in them that it may expect."""

from collections.abc import Iterator

from rubric.evaluation.rulebook import Rulebook
from rubric.evaluation.text import as_text
from rubric.evaluation.values import Member, is_number
from rubric.language import syntax as ast
from rubric.language.program import Program
from rubric.language.reads import reach
from rubric.language.shapes import Kind
from rubric.model.episode import Episode, Event
from rubric.model.unknown import Unknown
from rubric.scoring.checks import CheckGrading
from rubric.support.cell import value_of
from rubric.support.jsontext import Json


def evidence_of(rulebook: Rulebook, check: CheckGrading) -> list[Event]:
    return _changeable(rulebook, check, check.witnesses)


def events_read(rulebook: Rulebook, check: CheckGrading) -> list[Event]:
    """The events of all the streams that the check names."""
    names = sorted(rulebook.reads.of(check.applied.check.node.expression).streams)
    streams = (check.applied.frame.stream(name) for name in names)
    return _changeable(
        rulebook, check, [m for each in streams if not isinstance(each, Unknown) for m in each]
    )


def _changeable(rulebook: Rulebook, check: CheckGrading, members: list[Member]) -> list[Event]:
    """Prompts count only where a check names their stream: in `transcript` they are the context."""
    named = rulebook.reads.of(check.applied.check.node.expression).streams
    left_out = {"user", "system"} - named
    return list(dict.fromkeys(m.event for m in members if m.event and m.event.stream not in left_out))


def expected_values(
    rulebook: Rulebook, episode: Episode, checks: list[CheckGrading], every_check: list[CheckGrading]
) -> list[str]:
    """The ids and numbers in the checks' text, and the task's facts except those with another use."""
    own = keys_read(rulebook, checks)
    others = keys_read(rulebook, every_check) - own
    nodes = [check.applied.check.node for check in every_check]
    settings: list[ast.Node] = [
        part for node in nodes for part in (node.weight, node.bucket) if isinstance(part, ast.Node)
    ]
    rubrics = rulebook.rubrics_for(episode.record["task_id"])
    settings += [node for rubric in rubrics for node in ast.walk(rubric) if isinstance(node, ast.PassIf)]
    setting_keys = rulebook.reads.of(*settings).keys - own
    program = rulebook.program
    skipped = setting_keys | _limit_keys(program, _reached(program, every_check))
    task = {name: fact for name, fact in episode.record["task"].items() if name not in others}
    facts = [as_text(v) for v in _scalars(task, skipped) if type(v) is str or is_number(value_of(v))]
    written = [text for node in _reached(program, checks) for text in _written_values(program, node)]
    return [text for text in dict.fromkeys([*facts, *written]) if text.strip() and len(text) <= 100]


def _reached(program: Program, checks: list[CheckGrading]) -> list[ast.Node]:
    expressions = dict.fromkeys(check.applied.check.node.expression for check in checks)
    return [node for expression in expressions for node in reach(program, expression)]


def _limit_keys(program: Program, nodes: list[ast.Node]) -> set[str]:
    """The keys of facts that are only compared with counts, and so are not looked for in the text."""
    limits = {
        program.resolve(limit)
        for node in nodes
        if isinstance(node, ast.Compare)
        for count, limit in ((node.left, node.right), (node.right, node.left))
        if program.shapes[count].inexact
    }
    keys = {node: key for node in nodes if isinstance(node, ast.Access) and (key := ast.constant_key(node))}
    return set(keys.values()) - {key for node, key in keys.items() if node not in limits}


def _scalars(value: Json, skipped_keys: frozenset[str]) -> Iterator[Json]:
    if type(value) is dict:
        value = [item for key, item in value.items() if key not in skipped_keys]
    if type(value) is list:
        yield from (scalar for item in value for scalar in _scalars(item, skipped_keys))
    else:
        yield value


def _written_values(program: Program, node: ast.Node) -> Iterator[str]:
    """The words of a text that have a digit, and the `42` of `number(final.text) == 42`."""
    match node:
        case ast.Literal(value=str(text)):
            yield from (word.strip(".,;:()") for word in text.split() if any(map(str.isdigit, word)))
        case ast.Compare(left=left, operator="==", right=right):
            for one, other in ((left, right), (right, left)):
                call, literal, shape = program.resolve(one), program.resolve(other), program.shapes[one]
                is_read = isinstance(call, ast.Call) and shape.kind is Kind.NUMBER and not shape.inexact
                if is_read and isinstance(literal, ast.Literal) and is_number(literal.value):
                    yield as_text(literal.value)


def keys_read(rulebook: Rulebook, checks: list[CheckGrading]) -> frozenset[str]:
    """The keys that the checks read, and that the loops around them read."""
    expressions = {check.applied.check.node.expression for check in checks}
    nodes = (node for rubric in {check.applied.check.rubric for check in checks} for node in ast.walk(rubric))
    loops = (
        node for node in nodes if isinstance(node, ast.Loop) and not expressions.isdisjoint(ast.walk(node))
    )
    return rulebook.reads.of(*expressions, *(loop.over for loop in loops)).keys
