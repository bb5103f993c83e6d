"""`rubric.Judge`."""

import logging
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rubric.judging.options import JudgeOptions
from rubric.judging.session import JudgeSession, open_judge
from rubric.support.display import printable

if TYPE_CHECKING:
    from rubric.analysis.calibration.override_use import OverrideUse

_Path = str | PathLike[str]
_log = logging.getLogger("rubric")


class Judge:
    """A judge with its cache and limits, which any number of calls, threads and event loops can share.

    Args:
        model: `"local"` for the embedded judge (the default), a litellm model, or the path of a profile.
        api_base: The address of the judge's server.
        votes: How many votes to ask for on each question; an odd number. Default: the profile's, else 3.
        concurrency: The most requests in flight at once. Default: the profile's, else 16.
        cache: The folder of the vote cache. Default: `$RUBRIC_CACHE`, else a per-user folder.
        record: A votes file to merge the votes into, on `close()` or at the end of a `with` block.
        replay: A votes file to take all votes from, so that no model is asked. If `record` is the same
            file, the votes that it lacks are cast and added.
        prune: Drop from `record` the questions that this judge was not asked, if it had no error.
        batch_out: Send nothing, and write the requests that are needed to this file on `close()`, in OpenAI's
            batch format. Checks that wait for them are in `error`, with the code `batch_pending`.
        batch_in: One or more files with the replies to such a batch, whose votes are cached and used.
        labels: A filled-in sheet from `rubric label`, whose labels override the judge's verdicts. Those that
            applied to nothing are logged as a warning on `close()`, or else when the judge is discarded.
        max_calls: The most requests to send, retries included.
        max_cost: The most US dollars to spend.
        requests_per_minute: The most requests to send in a minute. Default: the profile's, else no limit.
        tokens_per_minute: The most tokens to use in a minute. Default: the profile's, else no limit.
    """

    def __init__(
        self,
        model: _Path | None = None,
        *,
        api_base: str | None = None,
        votes: int | None = None,
        concurrency: int | None = None,
        cache: _Path | None = None,
        record: _Path | None = None,
        replay: _Path | None = None,
        prune: bool = False,
        batch_out: _Path | None = None,
        batch_in: _Path | Sequence[_Path] | None = None,
        labels: _Path | None = None,
        max_calls: int | None = None,
        max_cost: float | None = None,
        requests_per_minute: int | None = None,
        tokens_per_minute: int | None = None,
    ) -> None:
        replies = [batch_in] if isinstance(batch_in, str | PathLike) else batch_in or ()
        options = JudgeOptions(
            judge=None if model is None else str(model),
            api_base=api_base,
            votes=votes,
            concurrency=concurrency,
            cache=_as_path(cache),
            record=_as_path(record),
            replay=_as_path(replay),
            prune=prune,
            batch_out=_as_path(batch_out),
            batch_in=[Path(path) for path in replies],
            labels=_as_path(labels),
            max_calls=max_calls,
            max_cost=max_cost,
            requests_per_minute=requests_per_minute,
            tokens_per_minute=tokens_per_minute,
        )
        self._session = open_judge(options, _log.warning)
        self._session.recover_by_itself()
        self._lock = threading.Lock()
        self._active_calls = 0
        self._overrides = None
        if self._session.labels:
            from rubric.analysis.calibration.override_use import OverrideUse

            self._overrides = OverrideUse(self._session.labels)
        self._warn_of_labels = weakref.finalize(self, _warn_of_unused_labels, self._overrides)

    def close(self) -> None:
        """Write the `record` and `batch_out` files, cancel requests in flight and close the cache."""
        with self._session:
            self._session.save("unknown")
        self._warn_of_labels()
        if batch := self._session.usage().batch:
            # A caller who does not hear of a further file, or of a cap, would send too few requests.
            is_split = len(batch.files) > 1 or (batch.needed or 0) > batch.requests
            for line in batch.lines():
                _log.log(logging.WARNING if is_split else logging.INFO, line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._warn_of_labels.detach()
            self._session.__exit__(failure)
        else:
            self.close()

    @contextmanager
    def _in_use(self) -> Iterator[JudgeSession]:
        """Use the session. If an outage stopped it and no other call is using it, it tries again."""
        with self._lock:
            if not self._active_calls:
                self._session.resume()
            self._active_calls += 1
        try:
            yield self._session
        finally:
            with self._lock:
                self._active_calls -= 1
                if not self._active_calls and self._session.stopped:
                    _log.warning(self._session.stopped)


def _warn_of_unused_labels(overrides: "OverrideUse | None") -> None:
    for warning in overrides.warnings() if overrides else []:
        _log.warning(printable(warning))


JudgeChoice = Judge | _Path | None


def _as_path(path: _Path | None) -> Path | None:
    return None if path is None else Path(path)
