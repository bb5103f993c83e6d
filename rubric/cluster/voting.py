"""The driver's side of remote voting. Ray retries no call: the driver's session counts and retries them."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rubric.cluster import remote_calls, voter_actor
from rubric.cluster.credentials import profile_has_credential
from rubric.judging.profile import Profile
from rubric.judging.transport import background
from rubric.judging.voter import CallEstimate, CallResult, Fault, Voter
from rubric.model.question import Question
from rubric.support.display import one_line
from rubric.support.errors import RubricError

WORKER_LOST = "worker_lost"

_RESCAN_SECONDS = 5
_MAX_FAILED_STARTS = 3
# The driver's session limits concurrency.
_UNLIMITED_CONCURRENCY = 100_000


@contextmanager
def voter_on_workers(
    voter: Voter, profile: Profile, max_machines: int | None, notify: Callable[[str], None]
) -> Iterator[Voter]:
    if profile_has_credential(profile):
        notify("note: the judge's settings contain a credential, so this machine asks the judge")
        yield voter
        return
    pool = _ActorPool(voter_actor.VoterSpec.of(voter, profile), max_machines, notify)
    try:
        yield _RemoteVoter(voter, pool)
    finally:
        wait([background.submit(pool.close())], timeout=5)


@dataclass(slots=True, eq=False)
class _ActorHandle:
    actor: Any
    host: str
    active_calls: int = 0


class _RemoteVoter:
    """Only `prepare` and `cast` leave the driver, so cache keys and votes files are those of a local run."""

    def __init__(self, voter: Voter, pool: "_ActorPool") -> None:
        self.name, self.deterministic = voter.name, voter.deterministic
        self._voter = voter
        self._pool = pool

    def identity(self) -> Mapping[str, object]:
        return self._voter.identity()

    def request(self, question: Question, index: int) -> Mapping[str, object]:
        return self._voter.request(question, index)

    def estimate(self, question: Question, index: int) -> CallEstimate:
        return self._voter.estimate(question, index)

    def check_settings(self) -> None:
        self._voter.check_settings()

    async def prepare(self) -> None:
        await self._pool.least_busy()

    async def cast(self, question: Question, index: int, rejected: Fault | None = None) -> CallResult:
        chosen = await self._pool.least_busy()
        chosen.active_calls += 1
        try:
            call_result: CallResult = await _call(
                chosen.actor, remote_calls.serialize_call(voter_actor.cast, question, index, rejected)
            )
        except ray.exceptions.RayError as error:
            self._pool.discard(chosen)
            # The request may have been sent, and billed.
            fault = Fault(
                WORKER_LOST, "the worker that requested the vote was lost", "retry", one_line(str(error))
            )
            return CallResult(fault, usage=None)
        finally:
            chosen.active_calls -= 1
        if isinstance(outcome := call_result.outcome, Fault):
            return replace(call_result, outcome=_naming_worker(outcome, chosen.host))
        return call_result


def _naming_worker(fault: Fault, host: str) -> Fault:
    """Add the worker's name to a failure that may stop the run."""
    if fault.suspicion:
        return replace(fault, suspicion=_naming_worker(fault.suspicion, host))
    if fault.remedy != "stop":
        return fault
    where = f"on the worker `{host}`, which uses its own environment"
    return replace(fault, detail=f"{fault.detail} ({where})" if fault.detail else where)


class _ActorPool:
    """An actor on each machine, including those that join later. They end when the driver disconnects."""

    def __init__(
        self, spec: voter_actor.VoterSpec, max_machines: int | None, notify: Callable[[str], None]
    ) -> None:
        self._spec, self._max_machines, self._notify = spec, max_machines, notify
        # An actor that reserved a CPU could keep the shards from ever running.
        options = {"num_cpus": 0, "max_restarts": 0, "max_task_retries": 0}
        self._actor = ray.remote(max_concurrency=_UNLIMITED_CONCURRENCY, **options)(voter_actor.actor_class())
        self._by_node: dict[str, _ActorHandle] = {}
        self._starting: asyncio.Future[RubricError | None] | None = None
        self._last_scan = 0.0
        self._failed_starts = 0

    async def least_busy(self) -> _ActorHandle:
        """The actor with the fewest active calls. Waits for actors to start only if none is running."""
        while True:
            if self._starting is None or self._starting.done():
                if self._starting and (error := self._starting.result()):
                    raise error
                if not self._by_node or time.monotonic() - self._last_scan > _RESCAN_SECONDS:
                    self._starting = asyncio.create_task(self._start_missing())
            if self._by_node:
                node = min(self._by_node, key=lambda node: self._by_node[node].active_calls)
                # Move it to the end, so that idle actors take turns.
                self._by_node[node] = self._by_node.pop(node)
                return self._by_node[node]
            assert self._starting is not None
            await asyncio.shield(self._starting)

    def discard(self, lost: _ActorHandle) -> None:
        """Kill a lost actor: it may only be unreachable, and its calls must not run beside their retries."""
        if lost in self._by_node.values():
            self._by_node = {node: each for node, each in self._by_node.items() if each is not lost}
            ray.kill(lost.actor)
            self._notify(f"warning: the judge's process on the worker `{lost.host}` was lost, with its calls")

    async def close(self) -> None:
        """Ray must not be called while it shuts down, so later votes wait on a future that never ends."""
        if self._starting:
            self._starting.cancel()
            await asyncio.gather(self._starting, return_exceptions=True)
        self._by_node.clear()
        self._starting = asyncio.get_running_loop().create_future()

    async def _start_missing(self) -> RubricError | None:
        nodes = [node for node in ray.nodes() if node["Alive"]]
        # A head is often given no CPU, to keep work away from it.
        nodes = [node for node in nodes if node["Resources"].get("CPU")] or nodes
        missing = [node for node in nodes if node["NodeID"] not in self._by_node]
        missing = missing[: self._max_machines and self._max_machines - len(self._by_node)]
        started = await asyncio.gather(*map(self._start, missing), return_exceptions=True)
        self._last_scan = time.monotonic()
        failure: BaseException | None = None
        for node, outcome in zip(missing, started, strict=True):
            if isinstance(outcome, RubricError):
                return outcome
            if isinstance(outcome, _ActorHandle):
                self._by_node[node["NodeID"]] = outcome
            else:
                failure = outcome
        self._failed_starts = 0 if self._by_node else self._failed_starts + 1
        if self._failed_starts < _MAX_FAILED_STARTS:
            return None
        return RubricError(
            f"no worker could start the judge: {one_line(str(failure), 200)}",
            "Ray's logs on the workers say more",
        )

    async def _start(self, node: dict[str, Any]) -> _ActorHandle:
        affinity = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
        actor = self._actor.options(scheduling_strategy=affinity).remote()
        cpus = max(1, int(node["Resources"].get("CPU", 1)))
        await _call(actor, remote_calls.serialize_call(voter_actor.start_voter, self._spec, cpus))
        return _ActorHandle(actor, node["NodeManagerHostname"])


async def _call(actor: Any, call: bytes) -> Any:
    with remote_calls.translate_worker_errors():
        return await actor.call.remote(call)
