"""The default model learns a criterion that is no statement of the text."""

from importlib.util import find_spec

import pytest

from tests.judging.fitting.helpers import fit, judged
from tests.judging.helpers import question

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not find_spec("transformers"), reason="the `local` extra is not installed"),
]

CRITERION = "The reply follows the house style."
TOPICS = ["the sum", "the angle", "step two", "your graph"]
ASKING = ["What do you notice about {}?", "How would you check {}?", "Can you explain {}?"]
TELLING = ["I have corrected {}.", "There is a slip in {}.", "Copy {} from the board."]


def test_a_style_is_learnt_from_24_labels(tmp_path):
    rows = [
        {"text": text.format(topic), "criterion": CRITERION, "label": text in ASKING}
        for text in ASKING + TELLING
        for topic in TOPICS
    ]
    [row] = fit(tmp_path, rows)["criteria"]
    assert (row["fitted"], row["after"]["kappa"] > 0.8) == (True, True)
    texts = ("Why did you choose that fraction?", "The fraction is upside down.")
    judgements = judged(tmp_path / "fitted.toml", *(question(text, CRITERION) for text in texts))
    assert [(each.verdict, "fitted from 24 labels" in each.reason) for each in judgements] == [
        ("pass", True),
        ("fail", True),
    ]
