"""Opens a Ray cluster for a run."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from rubric.cluster.connection import connected
from rubric.cluster.grading import grade_on_workers
from rubric.scoring.local_runner import Engine

if TYPE_CHECKING:
    from rubric.judging.profile import Profile
    from rubric.judging.voter import Voter


class Cluster:
    """`engine` grades shards on workers, and `wrap_voter` makes a voter request its votes there."""

    def __init__(self, jobs: int | None, notify: Callable[[str], None], cleanup: ExitStack) -> None:
        self._jobs, self._notify, self._cleanup = jobs, notify, cleanup
        self.engine: Engine = partial(grade_on_workers, jobs=jobs, notify=notify)

    def wrap_voter(self, voter: "Voter", profile: "Profile") -> "Voter":
        from rubric.cluster.voting import voter_on_workers

        return self._cleanup.enter_context(voter_on_workers(voter, profile, self._jobs, self._notify))


@contextmanager
def open_cluster(address: str | None, jobs: int | None, notify: Callable[[str], None]) -> Iterator[Cluster]:
    """Join the cluster at `address`, or start Ray here. Close the judge's session before leaving.

    `jobs` limits the concurrent shards and the machines that vote. `notify` gets notes and warnings, and may
    be called from another thread.
    """
    with connected(address, jobs, notify), ExitStack() as cleanup:
        yield Cluster(jobs, notify, cleanup)
