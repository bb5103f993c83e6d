"""Fits the embedded judge to a file of labels, and writes its profile."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from rubric.analysis.calibration.cases import LabelledCase
from rubric.analysis.calibration.judge_accuracy import judge_cases
from rubric.analysis.calibration.label_sources import read_label_source
from rubric.analysis.fitting.agreement import measure_agreement, why_no_help
from rubric.analysis.fitting.examples import TrainingExample, read_examples
from rubric.analysis.fitting.grouping import CaseGroup, group_cases, shortage
from rubric.analysis.fitting.probes import probes_for
from rubric.analysis.fitting.profile_file import criteria_in_target, write_profile
from rubric.analysis.fitting.report import CriterionFit, FitReport
from rubric.analysis.fitting.training import Trainer
from rubric.judging.embedded.fitted_table import FittedCriterion, FittedTable, read_fitted_table
from rubric.judging.embedded.voter import EmbeddedVoter
from rubric.judging.options import JudgeOptions
from rubric.judging.profile import Profile, load_profile
from rubric.judging.session import open_judge
from rubric.judging.storage.votes_file import Header
from rubric.model.templates import fixed_text
from rubric.model.vote import Verdict
from rubric.support.display import one_line
from rubric.support.errors import RubricError
from rubric.support.redaction import redact
from rubric.support.secrets.finding import find_secrets

_HAS_LEVELS = "questions with levels are not fitted"


class Fit:
    """The constructor checks the options and reads the labels. Only `run` loads the model."""

    def __init__(
        self, labels: Path, target: Path, options: JudgeOptions, notify: Callable[[str], None]
    ) -> None:
        self._target, self._options, self._notify = target, options, notify
        self._base = _embedded_profile(options)
        EmbeddedVoter(self._base)  # refuses weights that do not belong to the profile
        self._voter = EmbeddedVoter(self._base.model_copy(update={"fitted": {}}))
        self._replaced = criteria_in_target(target)
        cases, self._left_out = read_label_source(labels, notify)
        self._with_levels = Counter(case.template or case.criterion for case in cases if case.levels)
        self._groups = group_cases([case for case in cases if not case.levels])
        self._rows = {group.key: _planned(group) for group in self._groups}
        self._ready = [group for group in self._groups if self._rows[group.key].outcome == "not_tried"]

    @property
    def has_enough_labels(self) -> bool:
        return bool(self._ready)

    def plan(self) -> FitReport:
        with_levels = [
            CriterionFit(criterion=criterion, n=count, outcome="has_levels", reason=_HAS_LEVELS)
            for criterion, count in self._with_levels.items()
        ]
        return FitReport(criteria=[*self._rows.values(), *with_levels], left_out=dict(self._left_out))

    def run(self, on_progress: Callable[[int, int], None]) -> FitReport:
        probes = [probes_for(group.name * group.is_template, group.criteria) for group in self._ready]
        cases = [case for group in self._ready for case in group.cases]
        to_read = [*cases, *(probe for own in probes for probe in own)]
        total = len(cases) + len(to_read)
        # The session's notes advise a hosted judge, or labels, which would be out of place here.
        with open_judge(self._options, lambda _: None, lambda *_: self._voter) as session:
            judged = judge_cases(
                session, cases, session.concurrency, lambda done, _: on_progress(done, total)
            )
        if session.stopped:
            raise RubricError(session.stopped)
        read = read_examples(
            self._voter, to_read, session.concurrency, lambda done, _: on_progress(len(cases) + done, total)
        )
        verdicts = (each.judgement.verdict for each in judged)
        examples, probe_examples = iter(read[: len(cases)]), iter(read[len(cases) :])
        entries = []
        for group, own_probes in zip(self._ready, probes, strict=True):
            self._rows[group.key], entry = _fit_group(
                group,
                self._rows[group.key],
                list(islice(verdicts, len(group.cases))),
                list(islice(examples, len(group.cases))),
                list(islice(probe_examples, len(own_probes))),
            )
            entries += [entry] if entry else []
        return self._write(entries)

    def _write(self, new: list[FittedCriterion]) -> FitReport:
        tried = {group.key for group in self._ready}
        in_base = read_fitted_table(self._base).criteria
        carried = [entry for entry in in_base if entry.key not in tried]
        entries = sorted(map(self._with_exclusions, new + carried), key=lambda entry: entry.key)
        table = FittedTable(
            fitted_on=self._voter.feature_settings(),
            dimensions=len(entries[0].weights) if entries else 0,
            criteria=entries,
        )
        write_profile(self._target, self._base, table)
        earlier = {*self._replaced, *(entry.name for entry in in_base)}
        if self._replaced:
            self._notify(f"note: replaced the earlier fit in `{self._target}`")
        for name in sorted(earlier.difference(entry.name for entry in entries)):
            self._notify(f"warning: `{one_line(name)}` was fitted before, and is not in `{self._target}`")
        written = EmbeddedVoter(load_profile(str(self._target)))
        return replace(
            self.plan(),
            carried_over=[entry.name for entry in carried],
            profile=str(self._target),
            judge_hash=Header.of(written.name, written.identity(), 1, True).fingerprint,
        )

    def _with_exclusions(self, entry: FittedCriterion) -> FittedCriterion:
        """Keep a template from judging what was tried by itself and left unfitted."""
        unfitted = {
            group.name if group.is_template else fixed_text(group.name)
            for group in self._ready
            if not self._rows[group.key].fitted and any(map(entry.facts_of, group.criteria))
        }
        # Not `model_copy`, which would keep the cached digest.
        return FittedCriterion(**{**entry.model_dump(), "excluded": sorted({*entry.excluded, *unfitted})})


def _embedded_profile(options: JudgeOptions) -> Profile:
    if options.replay:
        raise RubricError(
            "`--fit` cannot be used with `--replay`, since it needs the embedded judge's model",
            "to learn from recorded votes, give the votes file as LABELS",
        )
    profile = load_profile(options.judge, options.api_base)
    if profile.kind == "chat":
        raise RubricError(
            f"only the embedded judge can be fitted, and `{options.judge}` is a chat judge",
            "to learn from its verdicts, write them with `--record FILE`, and give that file as LABELS",
        )
    for flag, is_given in (
        ("--record", options.record),
        ("--batch-out", options.batch_out),
        ("--batch-in", options.batch_in),
    ):
        if is_given:
            raise RubricError(f"`{flag}` cannot be used with `--fit`", "use it in a run of the fitted judge")
    return profile


def _planned(group: CaseGroup) -> CriterionFit:
    passes = sum(case.label for case in group.cases)
    row = CriterionFit(
        criterion=group.name,
        template=("inferred" if group.is_inferred else "given") if group.is_template else None,
        criteria=len(group.criteria),
        n=len(group.cases),
        labelled_pass=passes,
        labelled_fail=len(group.cases) - passes,
        repeated=group.repeated,
        conflicting=group.conflicting,
        outcome="not_tried",
        reason="it has enough labels",
    )
    if (hidden := redact(find_secrets(group.name).hide(group.name))) != group.name:
        return replace(
            row,
            criterion=hidden,
            outcome="has_secret",
            reason="it contains a secret, which the profile would store",
        )
    return _with_shortage(row, group.cases)


def _with_shortage(row: CriterionFit, cases: Sequence[LabelledCase], note: str = "") -> CriterionFit:
    if (why := shortage(cases)) is None:
        return row
    is_one_kind = row.n > 1 and not (row.labelled_pass and row.labelled_fail)
    return replace(row, outcome="one_kind" if is_one_kind else "too_few_labels", reason=note + why)


def _fit_group(
    group: CaseGroup,
    planned: CriterionFit,
    unfitted: Sequence[Verdict],
    examples: Sequence[TrainingExample],
    probes: Sequence[TrainingExample],
) -> tuple[CriterionFit, FittedCriterion | None]:
    labels = [case.label for case in group.cases]
    before = measure_agreement(labels, unfitted)
    usable = [example.case for example in examples if example.vector is not None]
    note = f"the guards decide {len(examples) - len(usable):,} cases, which leaves "
    row = _with_shortage(replace(planned, before=before), usable, note)
    if row.outcome != "not_tried":
        return row, None
    trainer = Trainer(group, examples, probes)
    after = measure_agreement(labels, trainer.cross_validate())
    row = replace(row, after=after)
    if why := why_no_help(labels, before, after):
        return replace(row, outcome="no_help", reason=why), None
    entry = trainer.train(range(len(examples)))
    if passed := trainer.probes_passed(entry):
        why = f"the fitted judge would pass the probe `{passed[0]}`"
        return replace(row, outcome="probe_passes", reason=why, probes_passed=passed), None
    return replace(row, fitted=True, outcome="fitted", reason="fitting raises agreement"), entry
