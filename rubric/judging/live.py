"""A judge that takes votes from the cache, and requests those that are missing."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rubric.judging.counting import (
    BATCH_PENDING,
    DEFAULT_VOTES,
    VOTE_MISSING,
    calls_at_best,
    calls_at_worst,
    calls_due,
    majority,
    votes_still_needed,
)
from rubric.judging.estimate import RequiredCalls
from rubric.judging.judgement import build_judgement, question_key, redacted_vote, with_sorted_fields
from rubric.judging.options import JudgeOptions
from rubric.judging.profile import Profile, load_profile
from rubric.judging.storage.cache import VoteCache
from rubric.judging.storage.keys import cache_key
from rubric.judging.storage.memory_cache import MemoryVoteCache
from rubric.judging.storage.recorder import Coverage, Recorder
from rubric.judging.storage.votes_file import Header, VotesFile
from rubric.judging.top_up import RecordedVotes, top_up_header
from rubric.judging.transport import background
from rubric.judging.transport.budget import Budget, require_prices
from rubric.judging.transport.caller import RetryingCaller
from rubric.judging.transport.rate_limits import RateLimiter
from rubric.judging.usage import Usage
from rubric.judging.voter import CallEstimate, HasWeaknesses, Voter
from rubric.judging.voter_factory import WrapVoter, build_voter
from rubric.model.judgement import Judgement
from rubric.model.question import Question
from rubric.model.vote import Vote
from rubric.support.errors import RubricError

if TYPE_CHECKING:
    from rubric.judging.batch.exchange import BatchExchange

DEFAULT_CONCURRENCY = 16
_NOT_CAST = Vote("error", "vote missing: the run ended before the judge answered", code=VOTE_MISSING)
_IN_BATCH = Vote("error", "the question is waiting for the replies to a batch", code=BATCH_PENDING)
_EMBEDDED_LEVELS = (
    "the embedded judge does not read levels, and cannot rate quality or style; "
    "its level only says how much of the criterion the text states"
)
_FINISHING_LIVE = (
    "note: votes that the batch lacks are requested live; add `--batch-out` to batch them instead"
)


@dataclass(slots=True)
class _PendingVote:
    """A vote in progress, and how many questions are waiting for it."""

    task: asyncio.Task[Vote]
    waiting: int = 0


class LiveJudge:
    """`earlier` is the content of the `--record` file at the start of the run.

    An `own_voter` takes the place of `options.judge`. It votes once by default, and its votes are cached on
    disk only if `options.cache` names a folder.
    """

    def __init__(
        self,
        options: JudgeOptions,
        earlier: VotesFile | None,
        notify: Callable[[str], None],
        wrap_voter: WrapVoter | None = None,
        own_voter: Voter | None = None,
    ) -> None:
        profile = Profile(votes=1) if own_voter else load_profile(options.judge, options.api_base)
        voter = own_voter or build_voter(profile)
        self._profile = profile
        self._voter = wrap_voter(voter, profile) if wrap_voter else voter
        self._weakness: Callable[[Question], str | None] = (
            voter.weakness if isinstance(voter, HasWeaknesses) and not options.is_measured else lambda _: None
        )
        self._notify = notify
        self._notified_topics: set[str] = set()
        self._lock = threading.Lock()
        votes = 1 if voter.deterministic else options.votes or profile.votes or DEFAULT_VOTES
        header = Header.of(voter.name, voter.identity(), votes, voter.deterministic)
        self._recorded = RecordedVotes(earlier if options.tops_up else None)
        if options.replay and earlier:
            header = top_up_header(options.replay, earlier.header, header).with_votes(options.votes)
        self._default_votes = header.votes
        self.concurrency = options.concurrency or profile.concurrency or DEFAULT_CONCURRENCY
        self.fingerprint = header.fingerprint
        on_disk = VoteCache(options.cache_folder, self._warn)
        self._cache = MemoryVoteCache() if own_voter and options.cache is None else on_disk
        self._batch: BatchExchange | None = None
        if options.uses_batches:
            from rubric.judging.batch import exchange

            self._batch = exchange.BatchExchange(options, profile, on_disk, self._warn)
        self.usage = Usage(batch=self._batch.usage if self._batch else None)
        self._recorder = options.record and Recorder(options.record, earlier, header, options.prune, notify)
        # The questions that have no judgement yet. Some of their votes may have been paid for.
        self._unfinished: set[Question] = set()
        budget = Budget(options.max_calls, options.max_cost)
        rates = RateLimiter(profile, options.requests_per_minute, options.tokens_per_minute)
        self._caller = RetryingCaller(
            self._voter, profile, self.concurrency, budget, self.usage, self._warn, rates
        )
        self._pending: dict[str, _PendingVote] = {}
        # Failed votes stay failed for the run: a replay can give only one outcome for each question.
        self._failed: dict[str, Vote] = {}
        if options.max_cost is not None:
            require_prices(profile)
        if (members := len(profile.models)) > self._default_votes:
            self._warn("panel", f"only the first {self._default_votes} of the panel's {members} models vote")

    @property
    def stopped(self) -> str | None:
        stop = self._caller.stop
        if stop is None:
            return None
        advice = f"{stop.advice}, then run again" if stop.advice else "fix the cause, then run again"
        return f"judging stopped: {stop.describe()}\n  = help: {advice}; the votes so far are cached"

    def recall(self, question: Question) -> Judgement | None:
        return self._recall(self._prepare(question))

    async def decide(self, question: Question) -> Judgement:
        question = self._prepare(question)
        if self._batch and self._batch.writes_requests:
            return self._request_in_batch(question, self._batch)
        return await asyncio.wrap_future(background.submit(self._decide(question)))

    def required_calls(self, question: Question) -> RequiredCalls:
        question = self._prepare(question)
        keys = [self._cache_key(question, index) for index in range(self._asked(question))]
        known = [self._known(question, index, key) for index, key in enumerate(keys)]
        estimates = {
            index: self._estimate(question, index) for index in calls_at_worst(known, len(question.levels))
        }
        return RequiredCalls(
            {keys[index]: estimates[index].low for index in calls_at_best(known, len(question.levels))},
            {keys[index]: estimate.high for index, estimate in estimates.items()},
        )

    def stop_recording(self) -> None:
        self._recorder = None

    def save(self, coverage: Coverage) -> None:
        if self._recorder:
            self._record_unfinished(self._recorder)
            self._recorder.save("partial" if self._unfinished else coverage)
        if self._batch:
            self._batch.finish()

    def save_after_failure(self) -> None:
        """Keep what was paid for. An error here must not hide the one that ended the run."""
        if recorder := self._recorder:
            with suppress(RubricError):
                self._record_unfinished(recorder)
            try:
                if recorder.has_votes:
                    self._notify(f"note: the votes so far are in `{recorder.save('partial')}`")
            except (RubricError, OSError) as error:
                self._notify(f"warning: the votes so far are only in the cache: {error}")

    def check_settings(self) -> None:
        self._voter.check_settings()

    def recover_by_itself(self) -> None:
        self._caller.recovers = True

    def resume(self) -> None:
        self._caller.resume()
        self._failed.clear()

    def close(self) -> None:
        if self._pending or self.usage.calls:
            # The loop may be blocked by a slow import; Ctrl-C should not wait for that.
            wait([background.submit(self._cancel_pending())], timeout=1)
        self._cache.close()

    def _recall(self, question: Question) -> Judgement | None:
        """Judge without a request. A failed vote is reused if the others have a majority without it."""
        asked = self._asked(question)
        votes: list[Vote] = []
        outvoted: dict[str, Vote] = {}
        while votes_still_needed(votes, asked, len(question.levels)):
            key = self._cache_key(question, len(votes))
            vote = self._known(question, len(votes), key)
            if vote is None:
                if (
                    vote := self._recorded.vote(question, len(votes)) or self._cache.get_outvoted(key)
                ) is None:
                    return None
                outvoted[key] = vote
            votes.append(vote)
        if outvoted and not majority(votes, asked, len(question.levels)):
            return None
        self._failed |= outvoted
        self._count_hits(votes, is_replayed=list(self._recorded.on(question)[: len(votes)]) == votes)
        return self._judgement(question, votes, asked)

    async def _decide(self, question: Question) -> Judgement:
        if judgement := self._recall(question):
            return judgement
        asked = self._asked(question)
        votes: list[Vote] = []
        if self._recorder:
            self._unfinished.add(question)
        while needed := votes_still_needed(votes, asked, len(question.levels)):
            indices = range(len(votes), len(votes) + needed)
            votes += await asyncio.gather(*(self._vote(question, index) for index in indices))
        return self._judgement(question, votes, asked)

    def _request_in_batch(self, question: Question, batch: "BatchExchange") -> Judgement:
        """Ask for the votes that a live run would request next. A split vote continues in the next round."""
        keys = [self._cache_key(question, index) for index in range(self._asked(question))]
        while not (judgement := self._recall(question)):
            known = [self._known(question, index, key) for index, key in enumerate(keys)]
            needed = calls_due(known, len(question.levels))
            if refused := {keys[index]: vote for index in needed if (vote := batch.refusal(question, index))}:
                self._failed |= refused
            elif needed:
                for index in needed:
                    batch.add_request(question, index, keys[index])
                self._unfinished.add(question)
                return build_judgement(question, question_key(question), [_IN_BATCH], len(keys))
        return judgement

    async def _vote(self, question: Question, index: int) -> Vote:
        key = self._cache_key(question, index)
        pending = self._pending.get(key)
        if pending is None:
            if vote := self._known(question, index, key):
                self._count_hits([vote])
                return vote
            pending = self._pending[key] = _PendingVote(asyncio.create_task(self._cast(question, index, key)))
        pending.waiting += 1
        try:
            return await asyncio.shield(pending.task)
        finally:
            pending.waiting -= 1
            if not pending.waiting:
                pending.task.cancel()
                del self._pending[key]

    async def _cast(self, question: Question, index: int, key: str) -> Vote:
        self._cache.open()
        replies = None
        if self._batch:
            replies = self._batch.history(key)
            self._notify_once("live", _FINISHING_LIVE)
        vote = await self._caller.cast(question, question_key(question), index, replies)
        vote = redacted_vote(question, vote)
        if vote.verdict == "error":
            return self._failed.setdefault(key, vote) if self._caller.is_final(vote) else vote
        # Use the vote as it was stored, so that a live run gives the same results as a cached one.
        return self._failed.get(key, self._cache.add(key, vote))

    async def _cancel_pending(self) -> None:
        tasks = [pending.task for pending in self._pending.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._cache.close()

    def _prepare(self, question: Question) -> Question:
        """Normalise the question, cache its batch replies, and announce the embedded judge once."""
        question = with_sorted_fields(question)
        if self._profile.kind == "entailment":
            if all(vote.verdict == "error" for vote in self._recorded.on(question)):
                self._notify_once(
                    "embedded",
                    f"note: using the embedded judge ({self._voter.name}); "
                    "a hosted model judges better, as in `--judge openai`",
                )
            if question.levels:
                self._warn("levels", _EMBEDDED_LEVELS)
            elif "weak" not in self._notified_topics and (warning := self._weakness(question)):
                self._warn("weak", warning)
        if self._batch:
            self._batch.store_replies(question)
        return question

    def _estimate(self, question: Question, index: int) -> CallEstimate:
        live = self._voter.estimate(question, index)
        if not (self._batch and self._batch.writes_requests):
            return live
        return CallEstimate(*(self._batch.at_batch_prices(each, index) for each in (live.low, live.high)))

    def _asked(self, question: Question) -> int:
        return 1 if self._voter.deterministic else question.votes or self._default_votes

    def _cache_key(self, question: Question, index: int) -> str:
        return cache_key(self._voter.request(question, index), index)

    def _known(self, question: Question, index: int, key: str) -> Vote | None:
        if failed := self._failed.get(key):
            return failed
        if (vote := self._recorded.vote(question, index)) and vote.verdict != "error":
            return vote
        if vote := self._cache.get(key):
            self._caller.breaker(index).has_voted = True
        elif self._batch:
            return self._batch.failure(key)
        return vote

    def _count_hits(self, votes: list[Vote], is_replayed: bool = False) -> None:
        with self._lock:
            if is_replayed:
                self.usage.replayed += 1
            else:
                self.usage.cache_hits += sum(vote.verdict != "error" for vote in votes)

    def _judgement(self, question: Question, votes: list[Vote], asked: int) -> Judgement:
        judgement = build_judgement(question, question_key(question), votes, asked)
        for index, vote in enumerate(votes):
            if vote.verdict == "error" and judgement.verdict != "error":
                self._cache.add_outvoted(self._cache_key(question, index), vote)
        if self._recorder:
            self._recorder.add(question, judgement, asked)
            self._unfinished.discard(question)
        return judgement

    def _record_unfinished(self, recorder: Recorder) -> None:
        for question in self._unfinished.copy():
            asked = self._asked(question)
            known = [self._known(question, index, self._cache_key(question, index)) for index in range(asked)]
            while known and known[-1] is None:
                known.pop()
            if votes := [vote or _NOT_CAST for vote in known]:
                recorder.add(question, build_judgement(question, question_key(question), votes, asked), asked)

    def _warn(self, topic: str, message: str) -> None:
        self._notify_once(topic, f"warning: {message}")

    def _notify_once(self, topic: str, message: str) -> None:
        with self._lock:
            if topic in self._notified_topics:
                return
            self._notified_topics.add(topic)
        self._notify(message)
