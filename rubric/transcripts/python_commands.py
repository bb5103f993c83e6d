"""Finds what a Python cell hands to the shell: IPython's shell lines, and the processes that it starts."""

import ast
import re
import warnings
from collections.abc import Iterator

from rubric.support.jsontext import Json

_SHELL_CELL = re.compile(r"\s*%%(?:bash|sh|sx|system|script (?:ba)?sh)\b.*\n")
_MAGIC_LINE = re.compile(
    r"^(?P<indent>[ \t]*)(?:(?:[\w, ]{1,80}= *)?(?:!+(?!=)|%sx |%system |%(?=pip |conda ))(?P<command>.+)"
    r"|%%?[a-z]\w*(?: .*)?$)",
    re.MULTILINE,
)
# The first argument of these is the whole command.
_TAKES_A_COMMAND = re.compile(
    r"subprocess\.(run|call|check_call|check_output|Popen|getoutput|getstatusoutput)|os\.(system|popen)"
    r"|asyncio\.create_subprocess_shell|pty\.spawn|pexpect\.run|get_ipython\(\)\.(system|getoutput)"
)
_TAKES_WORDS = re.compile(r"os\.(exec|spawn|posix_spawn)\w*|asyncio\.create_subprocess_exec|pexpect\.spawn")
_PROCESS_WORD = re.compile(r"subprocess|system|popen|spawn|exec[lv]|pexpect|getoutput")


def commands_in_cell(cell: str) -> list[Json] | None:
    """Return each command as text or as a list of words, or None if one is computed as the cell runs."""
    if header := _SHELL_CELL.match(cell):
        return [cell[header.end() :].strip()]
    commands: list[Json] = [line["command"].strip() for line in _MAGIC_LINE.finditer(cell) if line["command"]]
    source = _MAGIC_LINE.sub(r"\g<indent>pass", cell)
    if not _PROCESS_WORD.search(source):
        return commands
    try:
        with warnings.catch_warnings(action="ignore"):
            started = list(_started_processes(ast.parse(source)))
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None
    return None if None in started else commands + started


def _started_processes(tree: ast.Module) -> Iterator[Json]:
    """Yield the command of each mention of a function that starts one, or None if it is not a literal."""
    nodes = list(ast.walk(tree))
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    imports = list(_imports(nodes))
    aliases = dict(imports)
    prefixes = ["", *(module.removesuffix("*") for name, module in imports if name == "*")]
    for node in nodes:
        names = [prefix + _dotted_name(node, aliases) for prefix in prefixes]
        if any(map(_TAKES_A_COMMAND.fullmatch, names)):
            yield _literal_command(calls[node]) if node in calls else None
        elif any(map(_TAKES_WORDS.fullmatch, names)):
            yield None


def _imports(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((alias.asname or alias.name, prefix + alias.name) for alias in node.names)


def _dotted_name(node: ast.AST, aliases: dict[str, str]) -> str:
    match node:
        case ast.Name(id=name):
            return aliases.get(name, name)
        case ast.Attribute(value=ast.Name(id=owner), attr=name):
            return f"{aliases.get(owner, owner)}.{name}"
        case ast.Attribute(value=ast.Call(func=ast.Name(id=owner)), attr=name):
            return f"{owner}().{name}"
    return ""


def _literal_command(call: ast.Call) -> Json:
    match call.args or [keyword.value for keyword in call.keywords if keyword.arg == "args"]:
        case [ast.Constant(value=str(command)), *_]:
            return command
        case [ast.List(elts=items) | ast.Tuple(elts=items), *_]:
            words = [item.value for item in items if isinstance(item, ast.Constant)]
            return list(map(str, words)) if len(words) == len(items) else None
    return None
