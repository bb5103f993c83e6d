import pytest

from rubric.integrations.trl import rubric_reward


@pytest.fixture
def reward_for(tmp_path):
    def make(checks, globs="", **options):
        (tmp_path / "quiz.rubric").write_text(f'rubric "quiz" {globs} {{ {checks} }}')
        return rubric_reward(tmp_path / "quiz.rubric", **options)

    return make
