"""The editor's help texts for keywords and built-in names. A function's help is in its signature."""

from itertools import takewhile

from rubric.language import syntax as ast
from rubric.language.signatures import Parameter, Signature
from rubric.support.display import printable

NAMES = {
    "calls": "The agent's tool calls, each joined to its result.",
    "replies": "Text that the agent said, without its private reasoning.",
    "final": "The last of `replies`.",
    "user": "Text that the user said to the agent.",
    "system": "System text, at step 0.",
    "transcript": "Every event in order, with its speaker and calls' results, without private reasoning.",
    "reasoning": "The agent's private reasoning.",
    "effects": "Recorded side effects, read as `effects.NAME`.",
    "task": "The task's facts.",
    "meta": "The run's settings and labels.",
    "episode": "Any top-level key of the episode, such as `stop_reason` or `state`.",
}
FIELDS = {
    "name": "The tool's name.",
    "args": "The call's arguments.",
    "raw_args": "The arguments as text, where they could not be read.",
    "command": "The shell command that the call ran, if it ran one.",
    "result": "What the tool answered.",
    "ok": "True only if the call was answered without error.",
    "text": "What was said.",
    "step": "The event's position in the conversation, counting from 1.",
    "turn": "The number of the user's message or model's response, from 1. Calls sent together share it.",
    "speaker": '`"user"`, `"system"`, or `"agent"` for a reply or a call.',
    "readable": "False if the provider hid or encrypted the reasoning.",
    "time": "Seconds from the episode's start, if the dump has timestamps.",
}
EPISODE_KEYS = ("id", "task_id", "model", "trial", "stop_reason", "error", "state", "task", "meta")
QUANTIFIERS = {
    "all": "`all(CONDITION for x in XS)` is true if every item meets the condition, or there are no items.",
    "any": "`any(CONDITION for x in XS)` is true if at least one item meets the condition.",
}
MODIFIERS = {
    "bucket": 'The kind of failure that reports count this check under: a word, `"…"`, `f"…"` or `(EXPR)`.',
    "weight": (
        "The check's share of the score: a number or `(EXPR)`, 1 by default. "
        "A `scored` check with a negative weight is a penalty."
    ),
    "goal": "The instruction for the agent that `rubric brief` prints for this check.",
}
KEYWORDS = {
    "rubric": '`rubric "name" for "glob" { … }` grades the tasks whose ids match. The default is all tasks.',
    "import": '`import "common.rubric"` brings in the definitions of another file.',
    "let": "`let name = value` defines a value, and `let name(a, b) = value` defines a function.",
    "required": "A check that the episode must pass.",
    "scored": "A check that counts towards the score. It is true or false, or a number from 0 to 1.",
    "diagnostic": "A check that is recorded, but affects neither the status nor the score.",
    "hidden": "The check counts as usual, but is left out of the agent's brief and feedback.",
    "pass": "`pass if score >= 0.7` passes an episode with that score, if its `required` checks pass.",
    "score": "The weight that was earned, divided by the total positive weight, from 0 to 1.",
    "for": "`for x in XS { … }` repeats checks, and `[EXPR for x in XS]` gives a value for each item.",
    "where": "`XS where CONDITION` keeps the items that meet the condition. `.field` reads an item's field.",
    "example": "An episode, with the statuses that `rubric test` expects for it.",
    "expect": '`expect pass` and `expect score 0.5` test the episode; `expect "check" fail` tests a check.',
    "waive": '`waive FINDING on "check" for "glob" because "…"` accepts a finding of `rubric audit`.',
}


def describe_parameter(parameter: Parameter) -> str:
    return f"`{parameter.name}` ({parameter.takes.value})" + (f": {parameter.help}" if parameter.help else "")


def describe_function(signature: Signature) -> str:
    parameters = [f"- {describe_parameter(each)}" for each in (*signature.parameters, *signature.options)]
    return "\n\n".join([code_block(str(signature)), signature.help, "\n".join(parameters)]).strip()


def heading(function: ast.FunctionDefinition) -> str:
    return f"{function.name.text}({', '.join(word.text for word in function.parameters)})"


def comment_above(node: ast.Node) -> list[str]:
    """The comment lines directly above a statement that starts its line."""
    source = node.span.source
    number, column = source.position(node.span.start)
    if source.line(number)[: column - 1].strip():
        return []
    above = (source.line(earlier).strip() for earlier in range(number - 1, 0, -1))
    return [printable(line) for line in takewhile(lambda line: line.startswith("#"), above)][::-1]


def code_block(text: str) -> str:
    """Fenced so that nothing in the text can end the block."""
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}rubric\n{text}\n{fence}"
