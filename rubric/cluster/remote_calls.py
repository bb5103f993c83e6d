"""Calls a function on a worker, after checking that the worker has the same code as the driver.

The version check is not imported on the worker. It is made of nested functions, which Ray sends by value, and
needs only `rubric.__version__` and `rubric.__file__`, so it works against any release and any module layout.
Those functions must not refer to any other name in this package.
"""

import hashlib
import pickle
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rubric.support.display import one_line
from rubric.support.errors import RubricError


def _make_version_probe() -> Callable[[], str]:
    """The probe gives the version and a source hash, as two commits of one version can grade differently."""
    cached: list[str] = []

    def installed_version() -> str:
        if not cached:
            from rubric import __file__, __version__

            package, digest = Path(__file__).parent, hashlib.sha256()
            for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("[!.]*.py")):
                digest.update(name.encode() + (package / name).read_bytes().replace(b"\r\n", b"\n"))
            cached.append(f"{__version__}+{digest.hexdigest()[:8]}")
        return cached[0]

    return installed_version


driver_version = _make_version_probe()


def serialize_call(function: Callable[..., object], *arguments: object) -> bytes:
    """Pickled here, so that Ray does not unpickle it before the worker's version is checked."""
    return pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)


def make_dispatcher() -> Callable[..., Any]:
    """A function for Ray to run on workers: it checks their version, then makes a serialised call."""
    # A new probe, since the driver's own would arrive with the driver's answer cached.
    expected, worker_version = driver_version(), _make_version_probe()

    def rubric_call(call: bytes, *more: object) -> object:
        try:
            version = worker_version()
        except ImportError as error:
            problem = f"cannot import rubric-engine ({error})"
        else:
            if version == expected:
                function, arguments = pickle.loads(call)
                return function(*arguments, *more)
            problem = f"has rubric-engine {version}"
        raise ImportError(f"the worker `{socket.gethostname()}` {problem}", name="rubric-engine")

    return rubric_call


@contextmanager
def translate_worker_errors() -> Iterator[None]:
    """On the driver, turn a remote call's exception into a RubricError. A lost worker is not handled here."""
    from ray.exceptions import RayTaskError

    try:
        yield
    except RayTaskError as error:
        cause = error.cause
        if isinstance(cause, RubricError):
            raise RubricError(cause.message, cause.help) from None
        if isinstance(cause, ImportError) and cause.name == "rubric-engine":
            raise RubricError(
                f"{cause}, and this machine has {driver_version()}",
                "install the same release, or the same commit, on every machine",
            ) from None
        raise RubricError(f"a worker failed: {type(cause).__name__}: {one_line(str(cause), 300)}") from None


def worker_name() -> str:
    return f"the worker `{socket.gethostname()}`"


@contextmanager
def errors_naming_worker() -> Iterator[None]:
    """Add the worker's name to errors in steps that already succeeded on the driver."""
    try:
        yield
    except RubricError as error:
        raise RubricError(f"on {worker_name()}: {error.message}", error.help) from None
