"""The Python API. The public names are those that `rubric/__init__.py` exports.

- `rubrics.load` and `rubrics.loads` compile a `rubrics.Rubric`, which scores episodes.
- `episodes.read` reads dumps, and `judge.Judge` is a judge that calls can share.
- `results.Results` holds what was scored; `frames` and `views` show it as data frames and reports.
- `project.Project` takes the defaults of `load`, `read` and `Judge` from rubric.toml.
- `comparing.compare` and `comparing.diff` set results against each other.
"""

from rubric.api.judge import Judge, JudgeChoice
from rubric.api.rubrics import Rubric, load

__all__ = ["Judge", "JudgeChoice", "Rubric", "load"]
