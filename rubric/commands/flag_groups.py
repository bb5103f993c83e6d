"""Gives a command a group of flags, which reach it as one argument."""

import inspect
from collections.abc import Callable, Collection, Mapping
from copy import copy
from functools import wraps
from typing import Annotated, get_args

Command = Callable[..., None]


def flag_group(
    parameter: str,
    title: str,
    flags: Mapping[str, object],
    build: Callable[..., object],
    without: Collection[str] = (),
) -> Callable[[Command], Command]:
    """Return a decorator that replaces a keyword-only parameter of a command by flags.

    Args:
        parameter: Its name.
        title: The flags' heading in `--help`.
        flags: Each flag's `Annotated` type. A flag that is not given is None, or False if it is a `bool`.
        build: Takes the flags' values by name, and returns the argument.
        without: The flags to leave out.
    """
    added = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if get_args(annotation)[0] is bool else None,
            annotation=_under(title, annotation),
        )
        for name, annotation in flags.items()
        if name not in without
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: object) -> None:
            chosen = {flag.name: arguments.pop(flag.name) for flag in added}
            command(**{parameter: build(**chosen)}, **arguments)

        declared = inspect.signature(command).parameters.values()
        parameters = [new for old in declared for new in (added if old.name == parameter else [old])]
        return set_parameters(run, parameters)

    return decorate


def _under(title: str, annotation: object) -> object:
    kind, option = get_args(annotation)
    option = copy(option)
    option.rich_help_panel = title
    return Annotated[kind, option]


def set_parameters(command: Command, parameters: list[inspect.Parameter]) -> Command:
    """Make Typer see these parameters on a function that takes `**arguments`."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command
