"""The outcome of `rubric test`, as text, JSON and JUnit."""

from dataclasses import dataclass
from pathlib import Path

from rubric.authoring.selftest.coverage import CoverageGap
from rubric.authoring.selftest.examples import ExampleOutcome
from rubric.authoring.selftest.mutation import Mutant, MutantStatus
from rubric.authoring.selftest.mutation_operators import MutationKind
from rubric.support.display import one_line, plural
from rubric.support.tables import table

_ADVICE: dict[MutationKind, str] = {
    "drop": "the check passes when there are no such events; add an `exists(…)` condition",
    "near_miss": "compare the value with the expected one; when searching text, add `whole=true`",
    "failed_call": "add `and .ok` to the filter on `calls`",
    "out_of_window": "apply the window to the same events whose content is checked",
    "extra_call": "give the match a check of its own, so that it is not one side of an `or`",
    "out_of_order": "check the order of the same calls whose content is checked",
    "same_turn": "check the order of the same calls whose content is checked",
}


@dataclass
class SelfTestReport:
    """`mutants` is None unless they were asked for."""

    outcomes: list[ExampleOutcome]
    gaps: list[CoverageGap]
    mutants: list[Mutant] | None

    @property
    def passed(self) -> bool:
        return (
            bool(self.outcomes) and all(o.passed for o in self.outcomes) and not self._with_status("survived")
        )

    def _with_status(self, status: MutantStatus) -> list[Mutant]:
        return [mutant for mutant in self.mutants or [] if mutant.status == status]

    def to_json(self) -> dict[str, object]:
        examples = [
            {
                "rubric": outcome.example.rubric.name,
                "name": outcome.example.name,
                "at": outcome.example.at,
                "status": "pass" if outcome.passed else "fail",
                "failures": outcome.failures,
            }
            for outcome in self.outcomes
        ]
        gaps = [
            {"rubric": gap.rubric, "check": gap.name, "at": gap.at, "never": gap.never} for gap in self.gaps
        ]
        report: dict[str, object] = {"passed": self.passed, "examples": examples, "uncovered": gaps}
        return report if self.mutants is None else report | {"mutants": list(map(_mutant_json, self.mutants))}

    def text(self) -> str:
        parts = [failure for outcome in self.outcomes for failure in outcome.failures]
        if self.outcomes:
            rows = [
                ["ok" if o.passed else "FAILED", o.example.rubric.name, o.example.name, o.example.at]
                for o in self.outcomes
            ]
            parts.append(table(["", "rubric", "example", "at"], rows))
        if self.gaps:
            rows = [[gap.name, " or ".join(gap.never), gap.at] for gap in self.gaps]
            parts.append(table(["check", "no example makes it", "at"], rows))
        parts += map(_survivor_text, self._with_status("survived"))
        return "\n\n".join([*parts, "\n".join(self._summary())])

    def _summary(self) -> list[str]:
        if not self.outcomes:
            return [
                'there is no example to run; write one in a rubric: example "name" { episode … expect pass }'
            ]
        total, failed = len(self.outcomes), sum(not outcome.passed for outcome in self.outcomes)
        covered = "every check has a passing and a failing example"
        lines = [
            f"{plural(total, 'example')}: {total - failed:,} ok, {failed:,} failed; "
            + (
                f"{plural(len(self.gaps), 'check')} without both a passing and a failing example"
                if self.gaps
                else covered
            )
        ]
        if self.mutants == []:
            lines.append("no mutants: no passing example has events that could be mutated")
        elif self.mutants:
            noticed, survived = len(self._with_status("noticed")), len(self._with_status("survived"))
            lines.append(f"{plural(len(self.mutants), 'mutant')}: {noticed:,} noticed, {survived:,} survived")
            if undecided := self._with_status("undecided"):
                lines[-1] += f", {len(undecided):,} undecided ({one_line(undecided[0].reason or '', 200)})"
                lines.append(
                    "to decide them, run with `--mutate` and a live judge; `--record` keeps its votes"
                )
        return lines

    def write_junit(self, path: Path) -> None:
        from rubric.results.junit import open_junit

        with open_junit(path, "rubric test") as junit:
            for outcome in self.outcomes:
                example, details = outcome.example, "\n\n".join(outcome.failures)
                message = details.partition("\n")[0].removeprefix("error: ")
                junit.add_case(
                    example.rubric.name, example.name, "fail" if details else "pass", message, details
                )
            for mutant in self.mutants or []:
                example = mutant.source.case.example
                group, name = example.rubric.name, f"{example.name}: {mutant.mutation.description}"
                if mutant.status == "survived":
                    junit.add_case(group, name, "fail", "no check noticed", _survivor_text(mutant))
                else:
                    junit.add_case(group, name, "skip" if mutant.reason else "pass", mutant.reason or "")


def _mutant_json(mutant: Mutant) -> dict[str, object]:
    example = mutant.source.case.example
    return {
        "rubric": example.rubric.name,
        "example": example.name,
        "episode": mutant.source.result.id,
        "kind": mutant.mutation.kind,
        "damage": mutant.mutation.description,
        "checks": [one_line(check.applied.name, 200) for check in mutant.checks],
        "status": mutant.status,
        "reason": mutant.reason,
    }


def _survivor_text(mutant: Mutant) -> str:
    example, episode_id = mutant.source.case.example, mutant.source.result.id
    where = "" if episode_id == example.name else f", episode `{one_line(episode_id)}`"
    checks = ", ".join(
        f'"{one_line(c.applied.name)}" ({c.applied.check.node.span.at})' for c in mutant.checks[:5]
    )
    return "\n".join(
        [
            f"survived: {one_line(mutant.mutation.description, 400)}",
            f"  --> {example.at}, example `{one_line(example.name)}`{where}",
            f"   = used by: {checks}",
            f"   = help: {_ADVICE[mutant.mutation.kind]}",
        ]
    )
