from typing import Annotated

from typer import Argument, Option

from rubric.commands.dump_flags import with_dump_flags
from rubric.commands.rubric_flags import Rubrics
from rubric.transcripts.options import ReadOptions

Task = Annotated[str, Option("--task", metavar="ID", help="The task to brief the agent on.")]
FactDumps = Annotated[
    list[str] | None, Argument(metavar="[DUMP...]", help="Episodes to take the task's facts from.")
]
Meta = Annotated[
    list[str] | None,
    Option("--meta", metavar="KEY=VALUE", help="A setting that the rubric reads as `meta.KEY`."),
]
Json = Annotated[bool, Option("--json", help="Print the goals as JSON.")]


@with_dump_flags()
def run(
    rubrics: Rubrics,
    task: Task,
    dumps: FactDumps = None,
    *,
    reading: ReadOptions,
    meta: Meta = None,
    as_json: Json = False,
) -> None:
    """Print a task's goals, to put in the agent's prompt."""
    from rubric.commands.console import print_stderr, print_stdout
    from rubric.evaluation import briefs
    from rubric.evaluation.plugins import functions_with
    from rubric.evaluation.rulebook import load_rulebook
    from rubric.support import jsontext
    from rubric.support.display import one_line

    rulebook = load_rulebook(rubrics, functions_with(reading.plugins))
    facts = briefs.find_facts(task, dumps or [], reading)
    episode = briefs.blank_episode(task, facts, _parse_meta(meta or []))
    checks = briefs.visible_checks(rulebook, episode)
    goals = briefs.goals(rulebook, checks)
    print_stdout(jsontext.pretty({"task_id": task, "goals": goals}) if as_json else "\n".join(goals))
    for node in briefs.deciding_without_goal(rulebook, episode):
        print_stderr(
            f"warning: {node.span.at}: the {node.role} check `{one_line(node.template)}` has no goal"
        )


def _parse_meta(pairs: list[str]) -> dict[str, object]:
    from rubric.inputs.cells import parse_cell
    from rubric.support.errors import RubricError

    for pair in pairs:
        if "=" not in pair:
            raise RubricError(f"`--meta` takes KEY=VALUE, not `{pair}`", "for example `--meta arm=control`")
    return {key: parse_cell(value) for key, _, value in (pair.partition("=") for pair in pairs)}
