"""From a scored run to a sheet and back. The judge passes `promised`, where only `refunded` is right."""

import csv
import io
import json
from pathlib import Path

import pytest

from rubric.judging.storage.labels import read_labels
from rubric.support.errors import RubricError
from tests.helpers import ROOT, read_jsonl, write_jsonl
from tests.scripted_server import ScriptedServer, vote

RUBRIC = """rubric "shop" {
  required "refunds": field_semantic_match(replies.text, "says that it was refunded")
  scored "does not refund": not field_semantic_match(replies.text, "says that it was refunded")
  scored "is brief": count(replies) < 2
}"""
# Four are truly refunded, the judge passes seven, and two are settled without it.
TEXTS = [*(f"refunded {n}" for n in range(4)), *["promised"] * 3, "=1+1 é", "no", "no", "", ""]


@pytest.fixture
def score(run):
    def lenient(request):
        return vote("pass" if "refunded" in request.evidence or "promised" in request.evidence else "fail")

    def score(*flags, texts=TEXTS, out="results.jsonl"):
        rows = [
            {"id": f"e{n}", "model": f"m{n % 2}", "messages": [{"role": "assistant", "content": text}]}
            for n, text in enumerate(texts)
        ]
        Path("shop.rubric").write_text(RUBRIC)
        run(
            "score", "shop.rubric", write_jsonl(Path("runs.jsonl"), rows), "--out", out, *server.flags, *flags
        )
        return read_jsonl(Path(out))

    with ScriptedServer(lenient) as server:
        yield score


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def fill(run, *flags, encoding="utf-8-sig", delimiter=","):
    rows = rows_of(run("label", "results.jsonl", *flags).stdout)
    with Path("sheet.csv").open("w", encoding=encoding, newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(row | {"label": "TRUE" if "refunded" in row["text"] else "Fail"} for row in rows)


def corrected(run, results="results.jsonl", *flags):
    return json.loads(run("label", results, "--labels", "sheet.csv", "--json", *flags).stdout)


def test_the_sheet_is_seeded_blind_and_safe(run, score):
    score()
    small, again, other, large = (
        run("label", "results.jsonl", "-n", size, "--seed", seed).stdout
        for size, seed in [(6, 1), (6, 1), (6, 2), (99, 1)]
    )
    assert small == again != other
    keys = [[row["question"] for row in rows_of(sheet)] for sheet in (small, large)]
    assert keys[1][: len(keys[0])] == keys[0]
    assert sorted(row["text"] for row in rows_of(large)) == ["'=1+1 é", "no", "promised", *TEXTS[:4]]
    assert not any(word in large for word in ("pass", "fail", "scripted", "m0", "m1"))


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t")])
def test_labels_correct_each_checks_rate(run, score, encoding, delimiter):
    score()
    fill(run, encoding=encoding, delimiter=delimiter)
    refunds, negated = corrected(run)["checks"]
    keys = ("n", "labelled", "false_passes", "false_fails", "judge_pass_rate", "corrected_pass_rate")
    assert [refunds[key] for key in keys] == pytest.approx([12, 10, 3, 0, 7 / 12, 4 / 12])
    assert [negated[key] for key in keys] == pytest.approx([12, 10, 0, 3, 3 / 12, 6 / 12])
    assert "33.3%" in run("label", "results.jsonl", "--labels", "sheet.csv").stdout


def test_labels_override_verdicts_and_the_correction_stays_the_same(run, score):
    before = score()
    fill(run)
    after = score("--labels", "sheet.csv", out="overridden.jsonl")
    assert [result["status"] for result in after] == ["pass"] * 4 + ["fail"] * 8
    [judgement] = after[4]["checks"][0]["judgements"]
    assert (judgement["overridden"], judgement["verdict"], judgement["judge_verdict"]) == (
        True,
        "fail",
        "pass",
    )
    assert judgement["votes"] == before[4]["checks"][0]["judgements"][0]["votes"]
    assert after[4]["judge_hash"] != before[4]["judge_hash"]
    assert corrected(run, "overridden.jsonl") == corrected(run)


def test_episodes_that_only_share_a_question_are_not_in_the_sample(run, score):
    score(texts=["promised"] * 40)
    fill(run, "-n", 10)
    assert [row["labelled"] for row in corrected(run)["checks"]] == [5, 5]
    by_model = corrected(run, "results.jsonl", "--by-model")["checks"]
    assert sorted((row["model"], row["n"]) for row in by_model) == [("m0", 20)] * 2 + [("m1", 20)] * 2


def test_rows_left_blank_are_reported(run, score):
    score()
    fill(run)
    Path("sheet.csv").write_bytes(Path("sheet.csv").read_bytes().replace(b"TRUE", b"", 1))
    assert "2 drawn checks left out (1 question without a label)" in corrected(run)["warnings"][0]


def test_long_evidence_runs_on_into_more_columns(run, score):
    text = "refunded " + "😀 -" * 20_000
    score(texts=[text])
    [row] = rows_of(run("label", "results.jsonl").stdout)
    cells = [cell for name, cell in row.items() if name.startswith("text")]
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert "".join(cell.removeprefix("'") for cell in cells) == text


def test_a_sheet_with_labels_is_never_overwritten(run, score):
    score()
    for _ in range(2):
        run("label", "results.jsonl", "--out", "sheet.csv")
    with pytest.raises(RubricError, match="has no labels yet"):
        score("--labels", "sheet.csv")
    fill(run)
    with pytest.raises(RubricError, match="would be lost"):
        run("label", "results.jsonl", "--out", "sheet.csv")


def test_a_sheet_from_another_run_is_refused(run, score):
    score()
    fill(run)
    score(texts=["something else"] * 12)
    with pytest.raises(RubricError, match="no labelled check is in these results"):
        corrected(run)


KEY = "q-" + "0" * 32


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (f"{KEY},perhaps,1", "sheet.csv row 2: `perhaps` is not a label"),
        ("1.2E+31,pass,1", "is not the key of a question"),
        (f"{KEY},pass,1\n{KEY},no,1", "sheet.csv row 3: row 2 gives this question the other label"),
        (f"{KEY},pass,3", "labels format 3"),
    ],
)
def test_a_bad_sheet_is_named(tmp_path, rows, message):
    (tmp_path / "sheet.csv").write_text(f"question,label,format\n{rows}\n")
    with pytest.raises(RubricError, match=message):
        read_labels(tmp_path / "sheet.csv")


def test_the_frozen_sheet_still_overrides_and_corrects(run, score):
    """Its labels are model-labelled."""
    Path("sheet.csv").write_bytes((ROOT / "tests" / "frozen" / "labels-1.csv").read_bytes())
    assert sum(result["status"] == "pass" for result in score("--labels", "sheet.csv")) == 4
    assert [row["labelled"] for row in corrected(run)["checks"]] == [10, 10]
