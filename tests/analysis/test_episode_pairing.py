from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from rubric.analysis.episode_pairing import pair_episodes
from rubric.analysis.rows import RowBuilder
from rubric.results.model import Result
from tests.analysis.builders import result, unreadable


def pairing(old, new):
    builder = RowBuilder()
    return pair_episodes(
        *([builder.build(Result.model_validate(r), Path()) for r in side] for side in (old, new))
    )


def paired(old, new, field="episode_hash"):
    pairs = pairing(old, new).pairs
    return [(getattr(p.old.result, field), getattr(p.new.result, field), p.paired_by) for p in pairs]


def bare(stem, transcripts, facts=None):
    """Results of rows that name no id, task or model."""
    return [
        result(f"{stem}.jsonl:{n}", model=stem, id=f"{stem}.jsonl:{n}", source=f"dumps/{stem}.jsonl:{n}")
        | {"episode_hash": transcript, "task": {"answer": facts[n - 1]} if facts else {}}
        for n, transcript in enumerate(transcripts, 1)
    ]


def test_trials_that_share_an_id_are_paired_by_trial_even_if_their_transcripts_swap():
    old, new = (
        [result(id="x", trial=n, episode_hash=h) for n, h in enumerate(side)] for side in ("ab", "ba")
    )
    assert paired(old, new[::-1]) == [("b", "a", "id"), ("a", "b", "id")]


def test_a_rerun_with_new_ids_is_paired_by_task_and_trial():
    old, new = ([result(task, id=side + task, episode_hash=side) for task in "12"] for side in "ab")
    assert paired(old, new[::-1], "id") == [("a2", "b2", "task"), ("a1", "b1", "task")]


def test_duplicate_ids_are_paired_by_transcript_before_order():
    old, new = ([result(episode_hash=h) for h in side] for side in ("abcd", "xcya"))
    assert paired(old, new) == [
        ("b", "x", "position"),
        ("c", "c", "id"),
        ("d", "y", "position"),
        ("a", "a", "id"),
    ]


def test_arms_that_share_ids_and_transcripts_are_paired_by_meta():
    old = [result(episode_hash="a", meta={"effort": effort}) for effort in ("low", "high")]
    assert [a == b for a, b, _ in paired(old, old[::-1], "meta")] == [True, True]


def test_default_ids_follow_the_transcript_when_a_row_is_inserted():
    found = pairing(bare("runs", "abac"), bare("runs", "xabac"))
    assert [pair.same_transcript for pair in found.pairs] == [True] * 4
    assert [row.result.episode_hash for row in found.only_new] == ["x"]


def test_a_renamed_dump_is_paired():
    old, new = bare("monday", "aabc"), bare("tuesday", "aabx")
    assert paired(old, new) == [(h, h, "transcript") for h in "aab"] + [("c", "x", "position")]
    assert pairing(old, new).models == {"monday": "tuesday"}


def test_short_replies_that_recur_are_not_taken_for_moved_rows():
    old, new = bare("runs", "abab", "AAAA"), bare("runs", "baab", "AAAA")
    assert len(paired(old, new)) == 4
    assert all(a == b for a, b, _ in paired(old, new, "id"))
    assert all(a == b for a, b, _ in paired(bare("runs", "ab", "AB"), bare("runs", "ba", "AB"), "id"))


def test_renamed_models_are_matched_by_their_transcripts_and_other_models_are_not():
    def run_of(model, transcripts):
        return [result(n, model=model, episode_hash=h) for n, h in enumerate(transcripts)]

    old = [*run_of("a", "abc"), *run_of("b", "def"), *run_of("dropped", "ghi")]
    new = [*run_of("b2", "def"), *run_of("added", "gxy"), *run_of("a2", "abx")]
    found = pairing(old, new)
    assert found.models == {"a": "a2", "b": "b2"}
    assert {row.result.model for row in (*found.only_old, *found.only_new)} == {"dropped", "added"}


def test_an_unreadable_row_is_paired_by_its_place():
    broken = unreadable()
    mended = result(source=broken["source"], episode_hash="a")
    assert paired([broken], [mended], "status") == [("error", "pass", "position")]


EPISODES = st.lists(
    st.builds(
        result,
        task=st.sampled_from("12"),
        model=st.sampled_from("mn"),
        id=st.sampled_from(["x", "y", "runs.jsonl:1"]),
        episode_hash=st.sampled_from(["a", "b", None]),
    ),
    max_size=8,
)


@given(EPISODES, EPISODES)
def test_every_result_is_used_once_and_a_side_pairs_with_itself(old, new):
    found = pairing(old, new)
    for rows, side in (
        ([p.old for p in found.pairs] + found.only_old, old),
        ([p.new for p in found.pairs] + found.only_new, new),
    ):
        assert sorted(row.result.source for row in rows) == sorted(row["source"] for row in side)
    assert [(a, b) for a, b, _ in paired(old, old, "source")] == [(row["source"],) * 2 for row in old]
