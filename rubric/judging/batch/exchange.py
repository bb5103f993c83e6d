"""Turns a run's batch replies into cached votes, and the votes that it lacks into requests."""

import threading
from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import NamedTuple

from rubric.judging import prices
from rubric.judging.batch.attempts import VoteAttempts
from rubric.judging.batch.replies import BatchReply, read_replies
from rubric.judging.batch.request_ids import JudgeHashes, RequestId
from rubric.judging.batch.requests import BatchRequest, check_replaceable, write_requests
from rubric.judging.chat.voter import ChatVoter
from rubric.judging.judgement import question_key, redacted_vote, secrets_in
from rubric.judging.options import JudgeOptions
from rubric.judging.profile import Profile
from rubric.judging.storage.cache import VoteCache
from rubric.judging.storage.keys import cache_key
from rubric.judging.transport.reply_history import ReplyHistory
from rubric.judging.usage import BatchUsage, add_costs
from rubric.judging.voter import SAMPLE_QUESTION, CallResult, CallUsage, Fault
from rubric.model.question import Question
from rubric.model.vote import Vote
from rubric.support import jsontext
from rubric.support.display import plural
from rubric.support.errors import RubricError
from rubric.support.redaction import scrub


class _NeededVote(NamedTuple):
    """A missing vote. Its request is built only when written, so a large batch is never in memory."""

    question: Question
    rejected: Fault | None


class BatchExchange:
    """A reply is checked against its question, so it is read only when the run asks that question."""

    def __init__(
        self,
        options: JudgeOptions,
        profile: Profile,
        cache: VoteCache,
        warn: Callable[[str, str], None],
    ) -> None:
        if profile.kind != "chat":
            raise RubricError(
                "a batch needs a chat model, and the embedded judge runs in this process",
                "name one, as in `--judge openai`",
            )
        self.usage = BatchUsage()
        self.writes_requests = options.batch_out is not None
        self._options = options
        self._profile = profile
        self._voter = ChatVoter(profile)
        self._cache = cache
        self._warn = warn
        self._judge = JudgeHashes.of(self._voter.identity())
        self._prices = [
            # The suffix of batch prices in litellm's table. A profile's own prices are for live calls.
            prices.token_prices(model.model, None, None, {**model.params, "service_tier": "batches"})
            if model.input_price is None
            else []
            for model in profile.models
        ]
        self._lock = threading.Lock()
        self._replies = read_replies(options.batch_in, self._judge, self._warn_once)
        self._needed: dict[RequestId, _NeededVote] = {}
        if options.batch_out:
            check_replaceable(options.batch_out)
            self._check_models()

    def store_replies(self, question: Question) -> None:
        """Put the replies on this question into the cache, as votes or as failed attempts."""
        with self._lock:
            replies = self._replies.pop((question_key(question), question.quote), {})
            for request in sorted(replies):
                self._store(question, request, replies[request])

    def failure(self, key: str) -> Vote | None:
        """The vote's failure, if it is final. `--batch-out` alone tries failed requests again."""
        attempts = self._attempts(key)
        gives_up = self._options.batch_in and attempts.is_out_of_retries(self._profile.retries)
        return attempts.faults[-1].as_vote() if attempts.is_closed or gives_up else None

    def history(self, key: str) -> ReplyHistory:
        return self._attempts(key).history()

    def refusal(self, question: Question, index: int) -> Vote | None:
        """Return a failed vote if the question cannot be sent at all."""
        fault = self._voter.length_fault(question, index)
        return fault.as_vote() if fault else None

    def add_request(self, question: Question, index: int, key: str) -> None:
        attempts = self._attempts(key)
        request = RequestId(
            self._judge, (question_key(question), question.quote), index, len(attempts.faults)
        )
        with self._lock:
            self._needed[request] = _NeededVote(question, attempts.history().rejected)

    def at_batch_prices(self, usage: CallUsage, index: int) -> CallUsage:
        if usage.cost == 0:
            return usage
        tiers = self._prices[index % len(self._prices)] if usage.input_tokens else []
        return prices.priced_usage(usage.input_tokens, usage.output_tokens, tiers)

    def finish(self) -> None:
        """Write the requests, and report the replies that matched no question."""
        with self._lock:
            if unasked := sum(map(len, self._replies.values())):
                self.usage.unmatched = unasked
                self._warn_once(
                    f"left out the replies to {plural(unasked, 'request')} on questions that this run "
                    "did not ask\n  = help: to cache them, use the same rubrics, dumps and flags as "
                    "in the run with `--batch-out`"
                )
            if self._options.batch_out:
                files = write_requests(self._options.batch_out, self._requests())
                self.usage.files = [
                    {"path": str(file.path), "model": file.model, "requests": file.requests} for file in files
                ]
                self.usage.needed = len(self._needed)

    def _check_models(self) -> None:
        """Raise RubricError for a model whose requests cannot go in a file, before any episode is read."""
        for member, model in enumerate(self._profile.models):
            body = self._voter.request_body(SAMPLE_QUESTION, member)
            settings: jsontext.JsonObject = {} if isinstance(body, Fault) else body | {"messages": []}
            if scrub(settings) != settings:
                raise RubricError(
                    f"the `params` of `{model.model}` would put a credential in the batch file",
                    "remove it from the judge's profile",
                )

    def _store(self, question: Question, request: RequestId, replies: set[BatchReply]) -> None:
        key = cache_key(self._voter.request(question, request.vote), request.vote)
        attempts = self._attempts(key)
        if request.attempt < len(attempts.faults) or attempts.is_closed or self._cache.get(key):
            self.usage.repeated += 1
            return
        if request.attempt > len(attempts.faults):
            # An earlier reply may have been a rejected pass, after which a fail must not count.
            self._warn_once(
                "left out some replies, because the cache does not have the round before them\n"
                "  = help: add that round's files with `--batch-in`, or use that round's `--cache`"
            )
            return
        results = {reply: self._read(question, request.vote, reply) for reply in replies}
        if sum(_is_answer(result.outcome) for result in results.values()) > 1:
            self._warn_once("some requests were answered more than once; only one reply to each is used")
        chosen = min(results, key=lambda reply: _preference(reply, results[reply].outcome))
        outcome = attempts.history().add(results[chosen].outcome)
        if isinstance(outcome, Vote):
            self._cache.add(key, redacted_vote(question, outcome))
            self.usage.votes += 1
            return
        # A refused key, a full queue or an expired batch says nothing about this question.
        if chosen.has_run and outcome.remedy not in ("stop", "slow_down"):
            self._cache.add_attempt(key, outcome)
        why = outcome.reason if _is_answer(outcome) else secrets_in(question).hide(outcome.describe())
        why = why if chosen.has_run else "the batch expired or was cancelled before the request ran"
        self._warn(f"batch {outcome.code} {chosen.has_run}", f"a batch reply gave no vote: {why}")

    def _read(self, question: Question, index: int, reply: BatchReply) -> CallResult:
        result = self._voter.read_response(question, index, reply.status, jsontext.loads(reply.body))
        self.usage.replies += 1
        if result.usage:
            usage = self.at_batch_prices(result.usage, index)
            self.usage.input_tokens += usage.input_tokens
            self.usage.output_tokens += usage.output_tokens
            self.usage.cost = add_costs(self.usage.cost, usage.cost)
        return result

    def _attempts(self, key: str) -> VoteAttempts:
        return VoteAttempts(self._cache.get_attempts(key))

    def _requests(self) -> Iterator[BatchRequest]:
        models = self._profile.models
        addresses = [(model.model, model.api_base, model.api_key_env) for model in models]

        def destination(request: RequestId) -> int:
            return addresses.index(addresses[request.vote % len(models)])

        for request in sorted(self._within_caps(), key=destination):
            question, rejected = self._needed[request]
            body = self._voter.request_body(question, request.vote, rejected)
            assert not isinstance(body, Fault)
            yield BatchRequest(request, models[destination(request)].model, destination(request), body)

    def _within_caps(self) -> Iterator[RequestId]:
        """The requests that fit the caps. If a batch price is unknown, the live price is used."""
        left = self._options.max_cost
        for request in sorted(self._needed)[: self._options.max_calls]:
            if left is not None:
                live = self._voter.estimate(self._needed[request].question, request.vote).upper_bound
                bound = self.at_batch_prices(live, request.vote).cost or live.cost or 0
                if bound > left:
                    continue
                left -= bound
            yield request

    def _warn_once(self, message: str) -> None:
        self._warn(message, message)


def _is_answer(outcome: Vote | Fault) -> bool:
    return isinstance(outcome, Vote) or outcome.remedy == "ask_again"


def _preference(reply: BatchReply, outcome: Vote | Fault) -> tuple[bool, bool, bool, bytes]:
    """Sort key for the replies to one request. It ignores their verdicts and their order in the files."""
    is_binding = isinstance(outcome, Fault) and outcome.binds_later_replies
    digest = sha256(b"%d %b" % (reply.status, reply.body)).digest()
    return not is_binding, not isinstance(outcome, Vote), not _is_answer(outcome), digest
