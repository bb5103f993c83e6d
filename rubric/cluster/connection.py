"""Starts Ray or joins a cluster, with a timeout and without writing to stdout."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from types import ModuleType
from urllib.parse import urlsplit

from rubric.cluster import ray_internals
from rubric.support.display import one_line
from rubric.support.errors import RubricError

CONNECT_SECONDS = 5
JOIN_SECONDS = 30

_START_LOCAL = "local"
_ADDRESS_HELP = "give `HOST:PORT` as `ray start --head` printed it, or `auto`"
_JOIN_HELP = "check `ray status`, and run this on one of the cluster's machines"
_QUIET_INIT = {"log_to_driver": False, "logging_level": logging.CRITICAL}


@contextmanager
def connected(address: str | None, jobs: int | None, notify: Callable[[str], None]) -> Iterator[None]:
    if address is None:
        address = os.environ.get("RAY_ADDRESS") or _START_LOCAL
    ray = ray_internals.import_ray(starting=address == _START_LOCAL)
    if address not in (_START_LOCAL, "auto"):
        _check_reachable(address)
    with ray_internals.warnings_sent_to(notify), ExitStack() as stack:
        with ray_internals.command_line_hidden(), _stdout_to_stderr():
            if address == _START_LOCAL:
                stack.callback(ray.shutdown)
                _start(ray, jobs)
            else:
                _join(ray, address)
                # Only now: a join that timed out may still hold the lock that `shutdown` takes.
                stack.callback(ray.shutdown)
        yield


def _start(ray: ModuleType, jobs: int | None) -> None:
    try:
        ray.init(_START_LOCAL, num_cpus=jobs, include_dashboard=False, **_QUIET_INIT)
    except Exception as error:  # Ray raises built-in errors of many kinds
        raise RubricError(f"cannot start Ray: {one_line(str(error), 300)}") from None


def _join(ray: ModuleType, address: str) -> None:
    """Join from a thread, since `ray.init` retries for many minutes and cannot be interrupted."""
    outcome: Future[None] = Future()

    def join() -> None:
        try:
            ray.init(address, **_QUIET_INIT)
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    threading.Thread(target=join, name="rubric-join", daemon=True).start()
    try:
        outcome.result(JOIN_SECONDS)
    except TimeoutError:
        raise RubricError(f"the Ray cluster at `{address}` did not answer in time", _JOIN_HELP) from None
    except Exception as error:
        raise _cannot_join(address, str(error)) from None


def _check_reachable(address: str) -> None:
    try:
        socket.create_connection(host_and_port(address), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise _cannot_join(address, str(getattr(error, "strerror", None) or error).lower()) from None


def _cannot_join(address: str, why: str) -> RubricError:
    return RubricError(f"cannot join the Ray cluster at `{address}`: {one_line(why, 300)}", _JOIN_HELP)


def host_and_port(address: str) -> tuple[str, int]:
    if "://" in address:
        raise RubricError(
            f"`{address}` is a URL; Ray Client and dashboard addresses are not supported",
            f"run this on one of the cluster's machines, or with `ray job submit`; {_ADDRESS_HELP}",
        )
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and "@" not in address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise RubricError(f"`{address}` is not the address of a Ray cluster", _ADDRESS_HELP)


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """Ray's C++ code logs to descriptor 1 until it has a log file, and its processes inherit it."""
    sys.stdout.flush()  # noqa: TID251
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()  # noqa: TID251
        os.dup2(stdout, 1)
        os.close(stdout)
