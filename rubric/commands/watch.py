"""`rubric score --watch`: score again on every save, and show the verdicts that changed."""

import gc
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rubric.commands.console import print_stderr, print_stdout
from rubric.commands.dump_flags import reading_inputs
from rubric.commands.score_run import STDOUT, ScoreOptions, score
from rubric.evaluation.rulebook import check_rubrics
from rubric.support import jsontext
from rubric.support.display import plural
from rubric.support.errors import RubricError
from rubric.support.plugin_files import read_plugins
from rubric.support.tables import table

_POLL_SECONDS = 0.2
_MAX_ROWS = 30
_EPISODE = "(the episode)"
_WORST_FIRST = ("error", "fail", "skipped", "pass")

# By episode id, which copy of that id it is, rubric and check name.
Verdicts = dict[tuple[str, int, str, str], str]


def watch(options: ScoreOptions) -> None:
    before: Verdicts | None = None

    def score_again(current: ScoreOptions) -> None:
        nonlocal before
        after = _score(current, summarise=before is None)
        if before is not None:
            print_stdout(changes(before, after))
        before = after

    on_every_save(options, score_again)


def on_every_save(options: ScoreOptions, work: Callable[[ScoreOptions], object]) -> None:
    """Do the work now, and again whenever one of the options's inputs changes, until Ctrl-C."""
    if "-" in options.dumps or options.out == STDOUT or options.as_json:
        raise RubricError(
            "`--watch` cannot read stdin, or print results or JSON", "remove `-`, `--out -` and `--json`"
        )
    if options.judging.max_calls is not None or options.judging.max_cost is not None:
        print_stderr("note: `--max-calls` and `--max-cost` apply to each run separately, not to the total")
    with suppress(KeyboardInterrupt):
        while True:
            watched = _watched(options)
            versions = _file_versions(options, watched)
            try:
                plugins = read_plugins([plugin.path for plugin in options.reading.plugins])
                work(replace(options, reading=replace(options.reading, plugins=plugins)))
            except RubricError as error:
                print_stderr(f"error: {error}")
            # Loading froze this round's rubrics, which are garbage now.
            gc.unfreeze()
            sys.stdout.flush()
            print_stderr("\nwatching for changes; press Ctrl-C to stop\n")
            while _file_versions(options, watched) == versions:
                time.sleep(_POLL_SECONDS)
            # Editors save in several steps.
            time.sleep(_POLL_SECONDS)


def _score(options: ScoreOptions, summarise: bool) -> Verdicts:
    verdicts: Verdicts = {}
    copies: Counter[str] = Counter()

    def collect(line: bytes) -> None:
        result = jsontext.loads(line)
        copies[result["id"]] += 1
        episode = result["id"], copies[result["id"]]
        verdicts[*episode, "", _EPISODE] = result["status"]
        for check in result["checks"]:
            key = (*episode, sys.intern(check["rubric"]), sys.intern(check["name"]))
            # Iterations of a loop may share a name, and then the worst status is shown.
            status = "skipped" if check.get("skipped") else sys.intern(check["status"])
            verdicts[key] = min(status, verdicts.get(key, "pass"), key=_WORST_FIRST.index)

    score(options, collect, tables=summarise)
    return verdicts


def changes(before: Verdicts, after: Verdicts) -> str:
    changed = [key for key in after if key in before and before[key] != after[key]]
    rows = [[key[0], key[3], before[key], after[key]] for key in changed[:_MAX_ROWS]]
    lines = [table(["episode", "check", "was", "now"], rows)] if rows else []
    rest = f", of which {_MAX_ROWS} are shown" if len(changed) > _MAX_ROWS else ""
    lines.append(f"{plural(len(changed), 'verdict')} changed{rest}" if changed else "no verdict changed")
    for word, one, other in (("new", after, before), ("gone", before, after)):
        counts: dict[str, Counter[str]] = {}
        for key in (key for key in one if key not in other):
            counts.setdefault(key[3], Counter())[one[key]] += 1
        for name, statuses in list(counts.items())[:_MAX_ROWS]:
            lines.append(
                f"{word}: {name}: " + ", ".join(f"{n:,} {status}" for status, n in sorted(statuses.items()))
            )
    return "\n".join(lines)


def _watched(options: ScoreOptions) -> list[Path]:
    named = [*reading_inputs(options.reading), *options.judging.read_files]
    with suppress(RubricError):
        named += [file.source.path for file in check_rubrics(options.rubrics).files]
    return [options.rubrics, *map(Path, options.dumps), *filter(None, named)]


def _file_versions(options: ScoreOptions, watched: list[Path]) -> dict[Path, tuple[int, int]]:
    written = {
        path.resolve() for path in (options.out, options.junit, *options.judging.written_files) if path
    }
    versions = {}
    for path in watched:
        for file in (
            path.rglob("[!.]*.rubric" if path == options.rubrics else "[!.]*") if path.is_dir() else [path]
        ):
            with suppress(OSError):
                if file.is_file() and file.resolve() not in written:
                    status = file.stat()
                    versions[file] = status.st_mtime_ns, status.st_size
    return versions
