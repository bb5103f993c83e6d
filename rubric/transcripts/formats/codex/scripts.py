"""Finds the calls inside a script of Codex's code mode that the rollout has no event for.

The model writes JavaScript such as `await tools.exec_command({cmd: "ls"})`. Only paginated rollouts record
the commands that a script ran, and none records a tool such as `write_stdin`.
"""

import ast
import re
import warnings
from collections.abc import Iterator

from rubric.model.message import NOT_RECORDED, Message
from rubric.support.jsontext import JsonObject, dumps, loads
from rubric.transcripts.fields import as_map
from rubric.transcripts.formats.codex.items import SHELL_TOOLS
from rubric.transcripts.formats.codex.thread import COMMAND_TOOLS, CodexCall, Thread
from rubric.transcripts.messages.candidates import CallCandidate, Likelihood, possible_part
from rubric.transcripts.messages.constructors import missing_calls_placeholder
from rubric.transcripts.shell_commands import shell_command

_TOOL_USE = re.compile(r"(await\s{1,9})?(?<![\w./])tools(?:\.(\w+)(\s{0,9}\()?|\[)")
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\$]|\\.|\$(?!\{))*+`)"""
    r"|(?P<key>\w+)(?=\s*:)|,(?=\s*[}\])])|(?P<json>[][{}:,]|-?[\d.]+|true|false|null)|(?P<end>\)))",
    re.DOTALL,
)
# Every rollout has an event for a call to one of these.
_RECORDED_TOOLS = ("apply_patch", "mcp__", "web__", "image_gen")


def script_messages(call: CodexCall, thread: Thread) -> Iterator[Message]:
    """Yield a call, or a possible call, for each use of a tool that only the script's text shows."""
    has_command_events = thread.settings.get("history_mode") == "paginated" or bool(thread.commands_run)
    has_finished = call.failed is False and "Script completed" in (call.result or "")
    for use in _TOOL_USE.finditer(call.script or ""):
        name = use[2]
        if not (use[1] or name in SHELL_TOOLS) or (name or "").startswith(_RECORDED_TOOLS):
            continue
        arguments = _literal_arguments(use.string, use.end()) if use[3] else None
        has_event = has_command_events and name in (*COMMAND_TOOLS, "view_image", None)
        if has_event and (
            shell_command(name, arguments) in thread.commands_run
            if arguments and name in COMMAND_TOOLS
            else has_finished
        ):
            continue
        if not name:
            yield missing_calls_placeholder("a script chooses its tool as it runs")
        elif has_finished and not has_event:
            nested_id = f"{call.id}/{use.start()}"
            given = NOT_RECORDED if arguments is None else arguments
            yield from CodexCall(nested_id, name, given, call.time, NOT_RECORDED, NOT_RECORDED).messages()
        else:
            candidate = CallCandidate("payload.input", name, arguments, Likelihood.STRONG)
            yield {"role": "assistant", "content": None, "unread": [possible_part(candidate)]}


def _literal_arguments(script: str, at: int) -> JsonObject | None:
    """Return the object literal between `at` and the closing bracket, or None if it is computed."""
    pieces = []
    try:
        while (token := _TOKEN.match(script, at)) and not token["end"]:
            at = token.end()
            text = _string_value(token["text"]) if token["text"] else token["key"]
            pieces.append(token["json"] or "" if text is None else dumps(text).decode())
        return as_map(loads("".join(pieces) or "{}")) if token else None
    except (ValueError, SyntaxError):
        return None


def _string_value(literal: str) -> str:
    """Decode a JavaScript string. The usual escapes are Python's too, and any other is its character."""
    body = re.sub(r'\\([^\\bfnrtvxu\n])|\\.|"', _as_python_escape, literal[1:-1], flags=re.DOTALL)
    with warnings.catch_warnings(action="ignore"):
        return str(ast.literal_eval(f'"""{body}"""'))


def _as_python_escape(found: re.Match[str]) -> str:
    character = found[1] or found[0]
    return '\\"' if character == '"' else character
