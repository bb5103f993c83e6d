"""The disagreements between the judge and the labels that a corrected rate counts."""

from typing import Literal, get_args

import msgspec

from rubric.analysis.calibration.label_cases import LabelCase

DisagreementKind = Literal["false_pass", "too_high", "false_fail", "too_low", "no_level", "unsettled"]
_WORST_FIRST: tuple[DisagreementKind, ...] = get_args(DisagreementKind)


class LabelDisagreement(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`kind` is the check's, so under `not` a false pass has a case that was judged `fail`.

    It is counted once for each of `episodes`. `cases` are the questions that differ from their labels.
    """

    rubric: str
    check: str
    model: str | None = None
    kind: DisagreementKind
    episodes: list[str]
    cases: list[LabelCase]


class Disagreements:
    """Lists the episodes that share a disagreement together."""

    def __init__(self) -> None:
        self._found: dict[tuple[object, ...], LabelDisagreement] = {}

    def add(
        self, group: tuple[str, str, str | None], kind: DisagreementKind, episode: str, cases: list[LabelCase]
    ) -> None:
        rubric, check, model = group
        new = LabelDisagreement(rubric=rubric, check=check, model=model, kind=kind, episodes=[], cases=cases)
        self._found.setdefault((group, kind, *(case.row for case in cases)), new).episodes.append(episode)

    def worst_first(self) -> list[LabelDisagreement]:
        return sorted(
            self._found.values(), key=lambda each: (_WORST_FIRST.index(each.kind), each.rubric, each.check)
        )
