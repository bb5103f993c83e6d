"""Groups labelled cases by what one classifier is fitted to: a criterion, or a template."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rubric.analysis.calibration.cases import LabelledCase
from rubric.analysis.fitting.template_inference import infer_templates
from rubric.judging.embedded.fitted_table import FactRule
from rubric.judging.embedded.template_matching import (
    FACT_KINDS,
    canonical_text,
    fact_kind,
    filled_facts,
    is_template,
    template_parts,
)
from rubric.model.question import Passage, Question

MIN_LABELS = 20
MIN_OF_EACH_KIND = 5

_QuestionKey = tuple[tuple[Passage, ...], str, tuple[Passage, ...]]


@dataclass(slots=True)
class CaseGroup:
    """`cases` has each question once. `conflicting` counts the questions left out for having both labels."""

    name: str
    is_template: bool = False
    is_inferred: bool = False
    cases: list[LabelledCase] = field(default_factory=list)
    repeated: int = 0
    conflicting: int = 0

    @property
    def key(self) -> tuple[str, ...]:
        return template_parts(self.name) if self.is_template else (self.name,)

    @property
    def criteria(self) -> list[str]:
        return sorted({canonical_text(case.criterion) for case in self.cases})

    def facts_of(self, criterion: str) -> tuple[str, ...]:
        return (filled_facts(self.name, criterion) or ()) if self.is_template else ()

    def fact_rules(self) -> list[FactRule]:
        """Rules that allow facts like the labelled ones, and somewhat longer. None is `required`."""
        return [
            FactRule(
                kind=max(map(fact_kind, facts), key=FACT_KINDS.index),
                max_words=max(len(fact.split()) for fact in facts) * 3 // 2 + 2,
                required=False,
            )
            for facts in zip(*map(self.facts_of, self.criteria), strict=True)
        ]


def text_key(case: LabelledCase) -> tuple[str, ...]:
    """The same for cases that show the model the same text."""
    return tuple(canonical_text(text).casefold() for text in case.texts if text.strip())


def shortage(cases: Iterable[LabelledCase]) -> str | None:
    """Why these labels are too few to fit, if they are. Labels on the same text count once."""
    labelled = [(case.label, text_key(case)) for case in cases if case.question]
    distinct = set(labelled)
    passes = sum(label for label, _ in distinct)
    fails = len(distinct) - passes
    if len(distinct) >= MIN_LABELS and min(passes, fails) >= MIN_OF_EACH_KIND:
        return None
    needed = f"fitting needs {MIN_LABELS}, with at least {MIN_OF_EACH_KIND} of each kind"
    texts = " on different texts" if len(distinct) < len(labelled) else ""
    if len(distinct) > 1 and not (passes and fails):
        return f"all {len(labelled):,} labels are `{'pass' if passes else 'fail'}`; {needed}"
    return f"too few labels: {passes:,} `pass` and {fails:,} `fail`{texts}; {needed}"


def group_cases(cases: Sequence[LabelledCase]) -> list[CaseGroup]:
    """Group the cases that have no levels, as the fitted judge will match their criteria."""
    by_criterion: dict[str, list[LabelledCase]] = defaultdict(list)
    for case in cases:
        by_criterion[canonical_text(case.criterion)].append(case)
    named: dict[tuple[str, ...], CaseGroup] = {}
    plain: dict[str, list[LabelledCase]] = {}
    for criterion, labelled in sorted(by_criterion.items()):
        templates = [each for each in {case.template for case in labelled} if _is_source(each, criterion)]
        if templates:
            template = canonical_text(max(templates, key=lambda each: (_fixed_length(each), each)))
            named.setdefault(template_parts(template), CaseGroup(template, True)).cases += labelled
        else:
            plain[criterion] = labelled
    _add_to_templates(plain, named.values())
    passing = {name: [_shown(case) for case in labelled if case.label] for name, labelled in plain.items()}
    for criterion, template in infer_templates(passing).items():
        if _is_source(template, criterion):
            group = named.setdefault(template_parts(template), CaseGroup(template, True, is_inferred=True))
            group.cases += plain.pop(criterion)
    groups = [*named.values(), *(CaseGroup(name, cases=labelled) for name, labelled in plain.items())]
    for group in groups:
        _remove_duplicates(group)
    return sorted(groups, key=lambda group: (-len(group.cases), group.name))


def _is_source(template: str, criterion: str) -> bool:
    return is_template(template) and filled_facts(template, criterion) is not None


def _fixed_length(template: str) -> int:
    return len("".join(template_parts(template)))


def _add_to_templates(plain: dict[str, list[LabelledCase]], groups: Iterable[CaseGroup]) -> None:
    """Move the criteria that a template will match, unless they have enough labels of their own."""
    for group in sorted(groups, key=lambda group: -_fixed_length(group.name)):
        rules = group.fact_rules()
        for criterion in list(plain):
            facts = group.facts_of(criterion)
            if facts and all(map(FactRule.allows, rules, facts)) and shortage(plain[criterion]):
                group.cases += plain.pop(criterion)


def _shown(case: LabelledCase) -> tuple[Passage, ...]:
    question = case.question
    return (*question.evidence, *question.context) if question else ()


def _question_key(case: LabelledCase) -> _QuestionKey:
    question = case.question or Question(case.criterion, ())
    return question.evidence, canonical_text(case.criterion), question.context


def _remove_duplicates(group: CaseGroup) -> None:
    by_question: dict[_QuestionKey, list[LabelledCase]] = defaultdict(list)
    for case in group.cases:
        by_question[_question_key(case)].append(case)
    agreed = [same for same in by_question.values() if len({case.label for case in same}) == 1]
    group.conflicting = len(by_question) - len(agreed)
    group.repeated = sum(len(same) - 1 for same in agreed)
    # Sorted, so that the order of a file's rows changes no weight.
    group.cases = sorted((same[0] for same in agreed), key=_question_key)
