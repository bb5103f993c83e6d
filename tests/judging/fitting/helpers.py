"""Labelled texts that a bag of words can tell apart, and the commands that use them."""

import json
import random
from types import SimpleNamespace

from typer.testing import CliRunner

from rubric.commands.app import build_app
from rubric.judging.embedded.voter import EmbeddedVoter
from rubric.judging.options import JudgeOptions
from rubric.judging.profile import load_profile
from rubric.judging.session import open_judge
from rubric.support.errors import RubricError
from tests.helpers import write_jsonl
from tests.judging.helpers import ask_all

KIND = "The reply is encouraging."
WARM = ["Great effort", "Lovely progress", "Great thinking", "Lovely effort", "Great progress"]
COLD = ["Wrong again", "Careless slip", "Wrong method", "Careless again", "Wrong slip"]
TOPICS = "fractions angles decimals graphs ratios powers primes areas volumes sequences".split()  # noqa: SIM905
REFUNDS = "Confirms that the order {} was refunded."


def tutoring(count=40, criterion=KIND, label=lambda is_warm: is_warm):
    texts = [
        (f"{opening} on {topic}.", openings is WARM)
        for topic in TOPICS
        for pair in zip(WARM, COLD, strict=True)
        for opening, openings in zip(pair, (WARM, COLD), strict=True)
    ]
    return [
        {"text": text, "criterion": criterion, "label": label(is_warm)} for text, is_warm in texts[:count]
    ]


def noise(seed):
    choose = random.Random(seed)
    return tutoring(50, label=lambda _: choose.random() < 0.5)


def refunds(facts, **columns):
    """No label shows a reply with the wrong fact."""
    return [
        {"text": text.format(fact), "criterion": REFUNDS.format(fact), "label": label, **columns}
        for fact in facts
        for text, label in [("Money returned for {}.", True), ("Still looking into {}.", False)]
    ]


def command(*arguments):
    """Run a command in this process, which has the stand-in."""
    done = CliRunner().invoke(build_app((arguments[0],)), list(map(str, arguments)))
    if isinstance(done.exception, RubricError):
        return SimpleNamespace(exit_code=2, stdout=done.stdout, stderr=f"{done.stderr}{done.exception}")
    if not isinstance(done.exception, SystemExit | None):
        raise done.exception
    return done


def fit(folder, rows, *flags, name="fitted.toml"):
    """Fit to the rows, and return the `--json` report."""
    done = command(
        "calibrate", write_jsonl(folder / "cases.jsonl", rows), "--fit", folder / name, "--json", *flags
    )
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def voter(profile):
    return EmbeddedVoter(load_profile(str(profile)))


def judged(profile, *questions):
    with open_judge(JudgeOptions(judge=profile), lambda line: None) as judge:
        return ask_all(judge, questions)


def verdicts(profile, *questions):
    return [judgement.verdict for judgement in judged(profile, *questions)]
