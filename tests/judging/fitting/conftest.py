import re
from functools import cache
from zlib import crc32

import numpy as np
import pytest

from rubric.judging.embedded import runner, voter
from rubric.judging.embedded.model import Pooled, Score


class BagOfWords:
    """Stands in for the model. It entails nothing, and its features say which words the text has."""

    capacity = 500

    def __init__(self):
        self.size, self.loads = 200, 0

    def load(self, name, revision):
        self.loads += 1
        return self

    def count_tokens(self, text):
        return len(text.split())

    def score_batch(self, pairs):
        return dict.fromkeys(pairs, Score(0, 0))

    def pool(self, request):
        words = re.findall("[a-z]{3,}", request.premise.lower())
        vectors = [np.random.default_rng(crc32(word.encode())).normal(size=self.size) for word in words]
        return Pooled(sum(vectors, np.zeros(self.size)), np.zeros(1), 1)


@pytest.fixture
def stand_in(monkeypatch):
    model = BagOfWords()
    monkeypatch.setattr(runner, "load_model", model.load)
    monkeypatch.setattr(runner, "runner_for", cache(runner.ModelRunner))
    monkeypatch.setattr(voter, "require_extra", lambda: None)
    return model
