"""The Python API. The public names are those that `rubric/__init__.py` exports.

`rubrics.load` compiles rubrics, and `judge.Judge` is a judge that calls can share.
"""

from rubric.api.judge import Judge, JudgeChoice
from rubric.api.rubrics import Rubric, load

__all__ = ["Judge", "JudgeChoice", "Rubric", "load"]
