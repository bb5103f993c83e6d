"""Runs `rubric test` and decides its exit code."""

from pathlib import Path

from rubric.authoring.selftest.coverage import find_gaps
from rubric.authoring.selftest.examples import dump_of, list_examples, load_cases, run_cases
from rubric.authoring.selftest.mutation import mutate
from rubric.authoring.selftest.report import SelfTestReport
from rubric.commands.console import print_stderr, print_stdout, print_warnings
from rubric.commands.dump_flags import reading_inputs
from rubric.evaluation.plugins import functions_with
from rubric.evaluation.rulebook import load_rulebook
from rubric.judging.options import JudgeOptions
from rubric.judging.session import open_judge
from rubric.support import jsontext
from rubric.support.files import refuse_to_overwrite_any
from rubric.transcripts.dumps import local_files
from rubric.transcripts.options import ReadOptions
from rubric.transcripts.read_warnings import ReadWarnings


def run_examples(
    rubrics: Path,
    reading: ReadOptions,
    judging: JudgeOptions,
    *,
    with_mutants: bool,
    junit: Path | None,
    as_json: bool,
) -> int:
    rulebook, read_warnings = load_rulebook(rubrics, functions_with(reading.plugins)), ReadWarnings()
    for warning in rulebook.program.mistakes:
        print_stderr(f"{warning}\n")
    examples = list_examples(rulebook)
    cases = load_cases(examples, reading, read_warnings)
    inputs = [*(file.source.path for file in rulebook.program.files), *reading_inputs(reading)]
    inputs += [
        *local_files([str(dump) for dump in dict.fromkeys(map(dump_of, examples)) if dump]),
        *judging.read_files,
    ]
    refuse_to_overwrite_any([junit, *judging.written_files], inputs)
    with open_judge(judging, print_stderr) as judge:
        outcomes = run_cases(cases, judge)
        mutants = mutate(outcomes, judge) if with_mutants else None
        report = SelfTestReport(outcomes, find_gaps(rulebook, outcomes), mutants)
        judge.save("complete" if report.passed else "partial")
    if junit:
        report.write_junit(junit)
    print_stdout(jsontext.pretty(report.to_json()) if as_json else report.text())
    print_warnings(read_warnings.lines())
    for line in judge.usage().lines():
        print_stderr(line)
    if judge.stopped:
        print_stderr(f"error: {judge.stopped}")
    if not report.passed:
        return 1
    is_incomplete = not judge.replaying and any(mutant.status == "undecided" for mutant in mutants or [])
    return 3 if is_incomplete else 0
