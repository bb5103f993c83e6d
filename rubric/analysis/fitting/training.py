"""Trains a group's classifier, and cross-validates all of that training."""

from collections.abc import Sequence

import numpy as np

from rubric.analysis.fitting.examples import TrainingExample
from rubric.analysis.fitting.folds import split_into_folds
from rubric.analysis.fitting.grouping import CaseGroup
from rubric.judging.embedded.classifier import train_classifier
from rubric.judging.embedded.fitted_table import FactRule, FittedCriterion, FittedMatch
from rubric.judging.embedded.template_matching import shows_fact
from rubric.model.vote import Verdict

# A probe counts for little at first, since it is not a real text, and for more while any probe passes.
_PROBE_IMPORTANCE = (0.25, 1.0, 4.0, 16.0)
# A fact is required of a passing text if this share of those that are labelled `pass` show it.
_MIN_SHOWN = 0.9


class Trainer:
    """`probes` are trained on as texts that fail, and are never among the cases that are measured."""

    def __init__(
        self, group: CaseGroup, examples: Sequence[TrainingExample], probes: Sequence[TrainingExample]
    ) -> None:
        self._group, self._examples, self._probes = group, examples, probes
        self._rules = group.fact_rules()
        self._shown = [self._facts_shown(example) for example in examples]

    def train(self, indices: Sequence[int]) -> FittedCriterion:
        """The entry that these examples give. Nothing is taken from the others' labels."""
        labelled = [self._examples[index] for index in indices]
        rows = [(vector, each.case.label) for each in labelled if (vector := each.vector) is not None]
        probes = [vector for probe in self._probes if (vector := probe.vector) is not None]
        vectors = np.array([*(vector for vector, _ in rows), *probes])
        labels = np.array([*(label for _, label in rows), *[False] * len(probes)], dtype=np.bool_)
        facts = self._fact_rules(indices)
        for importance in _PROBE_IMPORTANCE:
            weights, bias = train_classifier(
                vectors, labels, np.array([1.0] * len(rows) + [importance] * len(probes))
            )
            entry = FittedCriterion(
                criterion="" if self._group.is_template else self._group.name,
                template=self._group.name if self._group.is_template else "",
                facts=facts,
                labels=len(labelled),
                bias=bias,
                weights=weights.tolist(),
            )
            if not self.probes_passed(entry):
                break
        return entry

    def probes_passed(self, entry: FittedCriterion) -> list[str]:
        passed = (probe.case.name for probe in self._probes if self._verdict(probe, entry) == "pass")
        return list(dict.fromkeys(passed))

    def cross_validate(self) -> list[Verdict]:
        """Each example's verdict from an entry that was trained without its fold."""
        verdicts: dict[int, Verdict] = {}
        for fold in split_into_folds([example.case for example in self._examples]):
            entry = self.train(sorted(set(range(len(self._examples))).difference(fold)))
            verdicts |= {index: self._verdict(self._examples[index], entry) for index in fold}
        return [verdicts[index] for index in range(len(self._examples))]

    def _verdict(self, example: TrainingExample, entry: FittedCriterion) -> Verdict:
        return example.verdict(FittedMatch(entry, self._group.facts_of(example.case.criterion)))

    def _facts_shown(self, example: TrainingExample) -> list[bool]:
        evidence = next((asked.evidence for asked in example.readings), ())
        return [shows_fact(evidence, fact) for fact in self._group.facts_of(example.case.criterion)]

    def _fact_rules(self, indices: Sequence[int]) -> list[FactRule]:
        passing = [self._shown[index] for index in indices if self._examples[index].case.label]
        return [
            rule.model_copy(
                update={"required": sum(shown[number] for shown in passing) >= _MIN_SHOWN * len(passing)}
            )
            for number, rule in enumerate(self._rules)
        ]
