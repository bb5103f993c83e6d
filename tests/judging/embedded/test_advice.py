import pytest

from rubric.judging.options import JudgeOptions
from rubric.judging.session import open_judge
from tests.judging.helpers import question


def warnings(*criteria, **options):
    notes = []
    with open_judge(JudgeOptions(**options), notes.append) as judge:
        for criterion in criteria:
            judge.recall(question("Hello.", criterion))
    return [note for note in notes if note.startswith("warning")]


@pytest.mark.parametrize(
    "criterion", ["The reply is encouraging in tone.", "Does not reveal the answer", "Is the tutor patient?"]
)
def test_a_criterion_about_behaviour_draws_one_warning(criterion):
    [warning] = warnings("says that it is late", criterion, "Refuses the request")
    assert all(part in warning for part in (criterion, "hosted judge", "labels", "--fit"))


def test_a_statement_draws_none():
    assert warnings("says that it is late", "Never says that it is safe", "The backup finished.") == []


def test_a_measurement_draws_none():
    assert warnings("Refuses the request", is_measured=True) == []
