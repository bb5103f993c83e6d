"""The judge of one run, with its cache, caps and votes file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rubric.judging.judgement import question_key
from rubric.judging.options import JudgeOptions
from rubric.judging.replay import ReplayJudge
from rubric.judging.storage.recorder import Coverage, read_if_present
from rubric.judging.top_up import TopUpWithoutJudge
from rubric.judging.usage import Usage
from rubric.model.judgement import Judgement, JudgeProtocol
from rubric.model.question import Question

if TYPE_CHECKING:
    from rubric.judging.estimate import Estimator
    from rubric.judging.live import LiveJudge
    from rubric.judging.storage.labels import Labels
    from rubric.judging.voter import Voter
    from rubric.judging.voter_factory import WrapVoter


def open_judge(
    options: JudgeOptions,
    notify: Callable[[str], None],
    wrap_voter: "WrapVoter | None" = None,
    own_voter: "Voter | None" = None,
) -> "JudgeSession":
    """Check the options and the profile. No cache is opened and no model is loaded until one is needed.

    `notify` may be called from another thread. `wrap_voter` can send the calls elsewhere, where
    `build_voter(profile)` makes the same voter again. `own_voter` takes the place of `options.judge`.
    """
    if options.only_replays:
        return JudgeSession(ReplayJudge(options.replay, options.votes), options.labels)
    from rubric.judging.live import LiveJudge

    earlier = read_if_present(options.record) if options.record else None
    lacks_judge = options.tops_up and not (options.judge or own_voter or options.uses_batches)
    if earlier and lacks_judge and not earlier.header.is_embedded:
        return JudgeSession(TopUpWithoutJudge(options, earlier, notify), options.labels)
    return JudgeSession(LiveJudge(options, earlier, notify, wrap_voter, own_voter), options.labels)


class JudgeSession:
    """A `JudgeProtocol` that any thread and any event loop may use."""

    def __init__(self, source: "ReplayJudge | LiveJudge", labels: Path | None = None) -> None:
        self._source = source
        self._live = None if isinstance(source, ReplayJudge) else source
        self._recording = source if isinstance(source, TopUpWithoutJudge) else self._live
        self._judge: JudgeProtocol = source
        self.labels: Labels | None = None
        if labels is not None:
            from rubric.judging.label_overrides import LabelledJudge

            self._judge = labelled = LabelledJudge(source, labels)
            self.labels = labelled.labels

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self.close()
        finally:
            if failure and self._live:
                self._live.save_after_failure()

    @property
    def fingerprint(self) -> str:
        return self._judge.fingerprint

    @property
    def replaying(self) -> bool:
        """Whether votes are only read from a file, which any worker can do for itself."""
        return self._recording is None

    @property
    def concurrency(self) -> int:
        """The maximum number of concurrent calls. Ask at least this many questions at once to reach it."""
        return self._live.concurrency if self._live else 1

    @property
    def stopped(self) -> str | None:
        """Why no more requests are made. Questions without cached votes then get `error` at once."""
        return self._recording.stopped if self._recording else None

    def recall(self, question: Question) -> Judgement | None:
        return self._judge.recall(question)

    async def decide(self, question: Question) -> Judgement:
        return await self._judge.decide(question)

    def usage(self) -> Usage:
        return replace(self._source.usage)

    def estimator(self) -> "Estimator":
        from rubric.judging.estimate import Estimator, RequiredCalls

        if self._live:
            self._live.stop_recording()
            self._live.check_settings()

        def calls_for(question: Question) -> RequiredCalls:
            return (
                RequiredCalls()
                if self._live is None or self.recall(question)
                else self._live.required_calls(question)
            )

        return Estimator(lambda question: (question_key(question), question.quote, question.votes), calls_for)

    def save(self, coverage: Coverage = "partial") -> None:
        """Write the votes file and the batch, if asked for. Only a `complete` run can remove votes."""
        if self._recording:
            self._recording.save("partial" if self.stopped else coverage)

    def recover_by_itself(self) -> None:
        """After a stop, probe the judge as questions arrive, and continue once it answers."""
        if self._live:
            self._live.recover_by_itself()

    def resume(self) -> None:
        """Let a long-lived session try again after a stop, and repeat failed votes. Caps still apply."""
        if self._live:
            self._live.resume()

    def close(self) -> None:
        """Cancel the calls in flight and close the cache. A later question opens it again."""
        if self._live:
            self._live.close()
