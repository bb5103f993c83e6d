"""The public view of a question, which a judge that is a Python function gets."""

from collections.abc import Callable
from dataclasses import dataclass

from rubric.model.judgement import StoredPassage


@dataclass(frozen=True, slots=True)
class JudgeQuestion:
    """What a function judge is asked.

    Attributes:
        criterion: What to decide, with the task's facts filled in.
        evidence: The values to grade. Each has a `text`, and its event's other short `fields`.
        context: Values of the same kind, which help to decide and are not graded.
        levels: The levels to choose from, lowest first. Empty where the answer is true or false.
    """

    criterion: str
    evidence: tuple[StoredPassage, ...]
    context: tuple[StoredPassage, ...] = ()
    levels: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """The texts of `evidence`, with a blank line between them."""
        return "\n\n".join(passage.text for passage in self.evidence)


JudgeFunction = Callable[[JudgeQuestion], object]
