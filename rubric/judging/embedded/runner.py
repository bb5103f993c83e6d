"""Runs the model in a thread, so that the event loop is not blocked and questions share batches."""

import atexit
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from rubric.judging.embedded.model import EntailmentModel, Pair, Pooled, PoolingRequest, Score, load_model

_Outcome = TypeVar("_Outcome")
# It yields a `Pair` and is sent a `Score`, or yields a `PoolingRequest` and is sent a `Pooled`.
_Steps = Generator[Any, Any, _Outcome]
_Start = Callable[[EntailmentModel], _Steps[_Outcome]]


@dataclass(slots=True)
class _ScoringJob:
    work: _Steps[object]
    future: Future[Any]
    request: Pair | PoolingRequest = ("", "")

    def advance(self, answer: Score | Pooled | None) -> None:
        try:
            self.request = self.work.send(answer)
        except StopIteration as finished:
            with suppress(InvalidStateError):
                self.future.set_result(finished.value)
        except Exception as error:
            _fail(self.future, error)


def _fail(future: Future[Any], error: Exception) -> None:
    with suppress(InvalidStateError):
        future.set_exception(error)


@dataclass(slots=True)
class ModelRunner:
    """Owns one model. Its thread ends when idle, and is a daemon so that Ctrl-C need not await a download."""

    name: str
    revision: str | None
    _model: EntailmentModel | None = None
    _waiting: list[tuple[_Start[object], Future[Any]]] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _thread: threading.Thread | None = None
    _closing: bool = False

    def submit(self, start: _Start[_Outcome]) -> Future[_Outcome]:
        future: Future[_Outcome] = Future()
        with self._lock:
            self._waiting.append((start, future))
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._work, name="rubric-entailment", daemon=True)
                self._thread.start()
        return future

    def shut_down(self) -> None:
        """Wait for the current batch, since Python aborts if it exits while torch is running."""
        self._closing = True
        if self._model is not None and (thread := self._thread) is not None:
            thread.join()

    def _work(self) -> None:
        jobs: list[_ScoringJob] = []
        while True:
            with self._lock:
                arrived, self._waiting = self._waiting, []
                if self._closing or not (arrived or jobs):
                    self._thread = None
                    return
            try:
                self._model = self._model or load_model(self.name, self.revision)
                for start, future in arrived:
                    jobs.append(_ScoringJob(start(self._model), future))
                    jobs[-1].advance(None)
                self._run_batch(self._model, [job for job in jobs if not job.future.done()])
            except Exception as error:
                with self._lock:
                    arrived, self._waiting = arrived + self._waiting, []
                for future in [*(future for _, future in arrived), *(job.future for job in jobs)]:
                    _fail(future, error)
            jobs = [job for job in jobs if not job.future.done()]

    @staticmethod
    def _run_batch(model: EntailmentModel, jobs: list[_ScoringJob]) -> None:
        if jobs and isinstance(request := jobs[0].request, PoolingRequest):
            jobs[0].advance(model.pool(request))
        elif pairs := [job.request for job in jobs if isinstance(job.request, tuple)]:
            scores = model.score_batch(pairs)
            for job in jobs:
                if isinstance(job.request, tuple) and job.request in scores:
                    job.advance(scores[job.request])


@cache
def runner_for(name: str, revision: str | None) -> ModelRunner:
    """The process's shared runner for this model, so that the model is loaded once."""
    runner = ModelRunner(name, revision)
    atexit.register(runner.shut_down)
    return runner
