import random

import pytest

from rubric.support import globs
from rubric.support.globs import GlobIndex, matches_glob


def test_the_index_agrees_with_trying_every_glob():
    rng = random.Random(0)

    def text(alphabet):
        return "".join(rng.choices(alphabet, k=rng.randrange(6)))

    for _ in range(200):
        groups = [[text("aab/**?[]!\n") for _ in range(rng.randrange(3))] for _ in range(rng.randrange(8))]
        index = GlobIndex(groups)
        for name in [*(text("aaab/[]\n") for _ in range(20)), *(glob for group in groups for glob in group)]:
            expected = [
                number
                for number, group in enumerate(groups)
                if not group or any(matches_glob(name, glob) for glob in group)
            ]
            assert index.matching(name) == expected, (name, groups)


@pytest.mark.parametrize("glob", ["suite/x/task_{}/a", "*/task_{}/*", "*_{}/a", "suite/?/*_{}/[ab]"])
def test_only_a_few_of_many_globs_are_tried(glob, monkeypatch):
    tried = []
    monkeypatch.setattr(globs, "matches_glob", lambda *pair: tried.append(pair) or matches_glob(*pair))
    index = GlobIndex([[glob.format(n)] for n in range(1000)])
    assert index.matching("suite/x/task_17/a") == [17]
    assert len(tried) <= 1
