"""`rubric.Judge`."""

import logging
import pickle
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Self

from rubric.api.arguments import AnyPath, as_locations, as_path, log, log_warnings, optional_path
from rubric.judging.function_question import JudgeFunction
from rubric.judging.options import JudgeOptions
from rubric.judging.session import JudgeSession, open_judge
from rubric.judging.usage import Usage
from rubric.model.result import ResultRecord
from rubric.support.errors import RubricError

if TYPE_CHECKING:
    from rubric.analysis.calibration.override_use import OverrideUse

# A copy in another process would have files, caps and rate limits of its own.
_NOT_COPIED = ("record", "batch_out", "max_calls", "max_cost", "requests_per_minute", "tokens_per_minute")
_NOT_FOR_FUNCTIONS = ("api_base", "batch_out", "batch_in", "max_cost", "tokens_per_minute")


class Judge:
    """A judge with its cache and limits, which any number of calls, threads and event loops can share.

    It is pickled as its settings: the copy shares the cache's folder, and has its own usage and concurrency.

    Args:
        model: `"local"` for the embedded judge (the default), a litellm model, the path of a profile, or
            a function that takes a `JudgeQuestion` and returns `True`, `False` or a level.
        api_base: The address of the judge's server.
        votes: How many votes to ask for on each question; an odd number. Default: the profile's, else 3,
            or 1 for a function.
        concurrency: The most requests in flight at once. Default: the profile's, else 16.
        cache: The folder of the vote cache. Default: `$RUBRIC_CACHE`, else a per-user folder. A function's
            votes are by default kept in memory, for as long as this judge.
        record: A votes file to merge the votes into, on `close()`, at the end of a `with` block, and when
            `score_many` ends or is interrupted.
        replay: A votes file to take all votes from, so that no model is asked. If `record` is the same
            file, the votes that it lacks are requested and added.
        prune: Drop from `record` the questions that this judge was not asked, if it had no error.
        batch_out: Send nothing, and write the requests that are needed to this file on `close()`, in OpenAI's
            batch format. Checks that wait for them are in `error`, with the code `batch_pending`.
        batch_in: One or more files with the replies to such a batch, whose votes are cached and used.
        labels: A filled-in label sheet, whose labels override the judge's verdicts. Unused labels are logged
            as a warning on `close()`, or else when the judge is discarded.
        max_calls: The most requests to send, retries included.
        max_cost: The most US dollars to spend.
        requests_per_minute: The most requests to send in a minute. Default: the profile's, else no limit.
        tokens_per_minute: The most tokens to use in a minute. Default: the profile's, else no limit.
    """

    def __init__(
        self,
        model: AnyPath | JudgeFunction | None = None,
        *,
        api_base: str | None = None,
        votes: int | None = None,
        concurrency: int | None = None,
        cache: AnyPath | None = None,
        record: AnyPath | None = None,
        replay: AnyPath | None = None,
        prune: bool = False,
        batch_out: AnyPath | None = None,
        batch_in: AnyPath | Sequence[AnyPath] | None = None,
        labels: AnyPath | None = None,
        max_calls: int | None = None,
        max_cost: float | None = None,
        requests_per_minute: int | None = None,
        tokens_per_minute: int | None = None,
    ) -> None:
        if not (callable(model) or isinstance(model, str | PathLike | None)):
            hint = "give a `rubric.Judge`, a model's name, the path of a profile or a function"
            raise RubricError(f"`judge` cannot be `{type(model).__name__}`", hint)
        options = JudgeOptions(
            judge=None if model is None or callable(model) else str(model),
            api_base=api_base,
            votes=votes,
            concurrency=concurrency,
            cache=optional_path(cache),
            record=optional_path(record),
            replay=optional_path(replay),
            prune=prune,
            batch_out=optional_path(batch_out),
            batch_in=list(map(as_path, as_locations(batch_in))),
            labels=optional_path(labels),
            max_calls=max_calls,
            max_cost=max_cost,
            requests_per_minute=requests_per_minute,
            tokens_per_minute=tokens_per_minute,
        )
        self._open(options, model if callable(model) else None)

    def _open(self, options: JudgeOptions, function: JudgeFunction | None) -> None:
        self._options, self._function = options, function
        self._voter = None
        if function is not None:
            from rubric.judging.function_voter import FunctionVoter

            if unusable := _first_given(options, _NOT_FOR_FUNCTIONS):
                raise RubricError(
                    f"`{unusable}` cannot be used when the judge is a function",
                    "to limit the calls to a function, use `max_calls`",
                )
            self._voter = FunctionVoter(function)
        self._session = open_judge(options, log.warning, own_voter=self._voter)
        self._session.recover_by_itself()
        self._lock = threading.Lock()
        self._active_calls = 0
        self._overrides = None
        if self._session.labels:
            from rubric.analysis.calibration.override_use import OverrideUse

            self._overrides = OverrideUse(self._session.labels)
        self._warn_of_labels = weakref.finalize(self, _warn_of_unused_labels, self._overrides)

    def __getstate__(self) -> bytes:
        import cloudpickle

        if shared := _first_given(self._options, _NOT_COPIED):
            raise RubricError(
                f"a `Judge` with `{shared}` cannot be sent to another process, whose copy would not share it",
                "make a judge in each process",
            )
        state: bytes = cloudpickle.dumps((self._options, self._function))
        return state

    def __setstate__(self, state: bytes) -> None:
        self._open(*pickle.loads(state))

    @property
    def usage(self) -> Usage:
        """The calls, tokens and cost so far. `cost` is in US dollars, and None where a price is unknown."""
        return self._session.usage()

    def close(self) -> None:
        """Write the `record` and `batch_out` files, cancel requests in flight and close the cache."""
        with self._session:
            self._session.save("unknown")
        self._warn_of_labels()
        if batch := self._session.usage().batch:
            # Warn about a second file or a cap, or else the caller would send too few requests.
            is_split = len(batch.files) > 1 or (batch.needed or 0) > batch.requests
            for line in batch.lines():
                log.log(logging.WARNING if is_split else logging.INFO, line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._warn_of_labels.detach()
            self._session.__exit__(failure)
        else:
            self.close()

    @contextmanager
    def _in_use(self, is_run: bool = False) -> Iterator[JudgeSession]:
        """Use the session. If an outage stopped it and no other call is using it, it tries again.

        A run writes `record` as it ends, since a notebook may never close its judge.
        """
        with self._lock:
            if not self._active_calls:
                self._session.resume()
                if self._voter:
                    self._voter.refresh()
            self._active_calls += 1
        failure = None
        try:
            yield self._session
        except BaseException as error:
            failure = type(error)
            raise
        finally:
            with self._lock:
                self._active_calls -= 1
                if not self._active_calls and self._session.stopped:
                    log.warning(self._session.stopped)
                if not self._active_calls and is_run:
                    self._end_run(failure)

    def _end_run(self, failure: type[BaseException] | None) -> None:
        if failure:
            self._session.__exit__(failure)
        # What to prune, and what to put in a batch, is known only once every question has been asked.
        elif not (self._options.prune or self._options.uses_batches):
            self._session.save("unknown")

    def _note_results(self, results: Iterable[ResultRecord]) -> None:
        """Note which labels applied."""
        if self._overrides:
            with self._lock:
                for result in results:
                    self._overrides.add(result)


def _first_given(options: JudgeOptions, names: Iterable[str]) -> str | None:
    return next((name for name in names if getattr(options, name) not in (None, ())), None)


def _warn_of_unused_labels(overrides: "OverrideUse | None") -> None:
    log_warnings(overrides.warnings() if overrides else [])


JudgeChoice = Judge | AnyPath | JudgeFunction | None
