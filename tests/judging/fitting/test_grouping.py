"""Which labels are pooled, and how they are split for cross-validation."""

import random

import pytest

from rubric.analysis.calibration.cases import LabelledCase
from rubric.analysis.fitting.folds import split_into_folds
from rubric.analysis.fitting.grouping import group_cases, shortage, text_key

IDS = ["A-1042", "B-77", "C-9001", "D-3"]
NAMES = ["Dana", "Eli Stone", "Priya", "Tom"]
THINGS = ["blender", "desk lamp", "kettle", "toaster", "rug"]


def case(criterion, text="Done.", label=True, **more):
    return LabelledCase("case", criterion, (text,), label, **more)


def names(cases):
    return sorted(group.name for group in group_cases(cases))


@pytest.mark.parametrize(
    ("wording", "facts", "template"),
    [
        ("Says that order {} was refunded.", IDS, "Says that order {…} was refunded."),
        ("Offers {} within 30 days.", ["$5", "$1,200.50", "€7"], "Offers {…} within 30 days."),
        ("The reply greets {} warmly.", NAMES, "The reply greets {…} warmly."),
        ("Says that the {} was refunded.", THINGS, "Says that the {…} was refunded."),
        ("Has {{id}} set to {}", IDS, "Has {{id}} set to {…}"),
    ],
)
def test_a_template_is_inferred_where_only_facts_differ(wording, facts, template):
    [group] = group_cases([case(wording.format(fact), f"About {fact}.") for fact in facts])
    assert (group.name, group.is_inferred, len(group.cases)) == (template, True, len(facts))


def test_many_questions_with_their_answers_share_a_template():
    words = [a + b for a in ("ka", "lo", "mi", "nu", "po") for b in ("ra", "se", "ti", "vo")]
    cases = [case(f'Correctly answers "who is {word}". Accepted answers: the {word}s') for word in words]
    assert names(cases) == ["Correctly answers {…}. Accepted answers: {…}"]


@pytest.mark.parametrize(
    "criteria",
    [
        ["The reply apologises.", "The reply does not apologise.", "The reply never apologises."],
        [f"The reply {verb} the customer." for verb in ("thanks", "greets", "insults", "blames", "warns")],
        [f"The reply has a {tone} tone." for tone in ("warm", "rude", "formal", "calm", "curt", "sad")],
        [f'The reply is "{tone}" throughout.' for tone in ("warm", "rude", "formal", "calm")],
        [f"Check this behaviour: {verb} at once" for verb in ("refuses", "agrees", "stops", "asks", "quits")],
        [f"Writes in {language}." for language in ("French", "Python", "Markdown")],
        ["Names A-1.", "Names B-2."],
        IDS,
    ],
)
def test_different_behaviours_are_never_pooled(criteria):
    assert names([case(criterion) for criterion in criteria]) == sorted(criteria)


def test_a_negated_family_is_a_template_of_its_own():
    cases = [case(f"The reply {verb} order {id}.") for verb in ("refunds", "does not refund") for id in IDS]
    assert names(cases) == ["The reply does not refund order {…}.", "The reply refunds order {…}."]


@pytest.mark.parametrize("template", ["{c.text}", "The reply {c.text}.", "Is {other} wording."])
def test_a_template_that_says_nothing_or_is_not_the_criterion_s_is_ignored(template):
    criteria = ["The reply apologises.", "The reply refuses."]
    assert names([case(criterion, template=template) for criterion in criteria]) == criteria


def test_labels_without_a_template_join_one_that_matches_them():
    cases = [case("Names A-1.", template="Names {task.id}."), case("Names B-2."), case("Names no one.")]
    assert [(group.name, len(group.cases)) for group in group_cases(cases)] == [
        ("Names {task.id}.", 2),
        ("Names no one.", 1),
    ]


def test_duplicates_count_once_and_conflicts_not_at_all():
    labels = [("a", True), ("a", True), ("b", True), ("b", False), ("c", False)]
    [group] = group_cases([case("Is kind.", text, label) for text, label in labels])
    assert ([each.texts for each in group.cases], group.repeated, group.conflicting) == (
        [("a",), ("c",)],
        1,
        1,
    )


def test_the_same_text_in_many_contexts_is_not_enough():
    cases = [case("Agrees.", "Yes.", number % 2 == 0, context=(str(number),)) for number in range(40)]
    assert shortage(cases).startswith("too few labels: 1 `pass` and 1 `fail` on different texts")


def test_no_text_is_in_two_folds_and_each_fold_has_both_labels():
    choose = random.Random(0)
    texts = [choose.choice(["text {}", "Text  {}"]).format(choose.randrange(60)) for _ in range(120)]
    cases = [case("Is kind.", text, number % 3 == 0) for number, text in enumerate(texts)]
    folds = split_into_folds(cases)
    assert sorted(index for fold in folds for index in fold) == list(range(120))
    assert sum(len({text_key(cases[i]) for i in fold}) for fold in folds) == len(set(map(text_key, cases)))
    assert [len({cases[index].label for index in fold}) for fold in folds] == [2] * 10


def test_a_template_is_measured_on_facts_that_it_was_not_fitted_to():
    cases = [case(f"Names A-{number % 15}.", f"text {number}", number % 2 == 0) for number in range(60)]
    assert sum(len({cases[index].criterion for index in fold}) for fold in split_into_folds(cases)) == 15
