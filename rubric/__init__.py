"""A declarative rubric engine for AI agent transcripts. docs/python.md describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rubric.api import Judge, Rubric, load
    from rubric.api.comparing import compare, diff
    from rubric.api.episodes import read
    from rubric.api.project import Project
    from rubric.api.results import Results, read_results
    from rubric.api.rubrics import loads
    from rubric.evaluation.plugins import condition
    from rubric.judging.function_question import JudgeQuestion
    from rubric.results.model import CheckResult, Result
    from rubric.support.errors import RubricError
    from rubric.transcripts.plugin_readers import reader

__version__ = "0.2.0"
__all__ = [
    "CheckResult",
    "Judge",
    "JudgeQuestion",
    "Project",
    "Result",
    "Results",
    "Rubric",
    "RubricError",
    "compare",
    "condition",
    "diff",
    "load",
    "loads",
    "read",
    "read_results",
    "reader",
]

# Imported on first use, so that the command line and the pytest plugin start quickly.
_MODULE_OF = {
    "CheckResult": "results.model",
    "Judge": "api",
    "JudgeQuestion": "judging.function_question",
    "Project": "api.project",
    "Result": "results.model",
    "Results": "api.results",
    "Rubric": "api",
    "RubricError": "support.errors",
    "compare": "api.comparing",
    "condition": "evaluation.plugins",
    "diff": "api.comparing",
    "load": "api",
    "loads": "api.rubrics",
    "read": "api.episodes",
    "read_results": "api.results",
    "reader": "transcripts.plugin_readers",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'rubric' has no attribute {name!r}")
    return getattr(import_module(f"rubric.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
