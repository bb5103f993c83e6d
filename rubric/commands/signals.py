"""Lets a command clean up when it is asked to terminate, as it does on Ctrl-C."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

# One request to terminate can arrive twice: `timeout` signals the process and then its group.
_REPEAT_SECONDS = 5


@contextmanager
def exiting_on_termination() -> Iterator[None]:
    """Raise SystemExit on SIGTERM and SIGHUP, unless they are ignored or handled already.

    Another signal ends the process at once, unless it comes soon after the first.
    """
    import asyncio

    process = os.getpid()
    first_signal_at: float | None = None

    def on_signal(number: int, frame: FrameType | None) -> None:
        nonlocal first_signal_at
        is_overdue = first_signal_at is not None and time.monotonic() - first_signal_at > _REPEAT_SECONDS
        # A forked worker inherits the handler, and has nothing to save.
        if is_overdue or os.getpid() != process:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        if first_signal_at is not None:
            return
        first_signal_at = time.monotonic()
        # A read from an idle pipe blocks the event loop, which would never get to a callback.
        if frame and frame.f_globals.get("__package__") == "rubric.inputs":
            raise SystemExit(128 + number)
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            raise SystemExit(128 + number) from None
        # An exception inside the loop's own code can drop a callback, which leaves its task waiting forever.
        loop.call_soon_threadsafe(sys.exit, 128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    handled = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
