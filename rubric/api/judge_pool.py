"""The judges that a `Rubric` opens when it is given a name or a function in place of a `Judge`."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from rubric.api.judge import Judge, JudgeChoice
from rubric.judging.session import JudgeSession


class JudgePool:
    """Keeps named judges. A function's is dropped after a successful call, as its votes may go stale."""

    def __init__(self) -> None:
        self._judges: dict[str, Judge] = {}

    @contextmanager
    def session(self, choice: JudgeChoice, is_run: bool = False) -> Iterator[JudgeSession]:
        # A bound method is a new object at each access. The judge holds the function, so its id stays unique.
        key = str(choice) if isinstance(choice, str | PathLike) else _identity(choice)
        if isinstance(choice, Judge):
            judge = choice
        else:
            judge = self._judges.get(key) or self._judges.setdefault(key, Judge(choice))
        with judge._in_use(is_run) as session:
            yield session
        if callable(choice) and not judge._active_calls:
            self._judges.pop(key, None)


def _identity(choice: object) -> str:
    return f"{id(getattr(choice, '__func__', choice))} {id(getattr(choice, '__self__', None))}"
