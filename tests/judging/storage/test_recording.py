"""`--record` merges, prunes and tops up."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

import rubric
from rubric.commands.app import build_app
from rubric.judging.storage.votes_file import read_votes
from rubric.support.errors import RubricError
from tests.helpers import read_jsonl
from tests.judging.helpers import ask, ask_all, live, question, questions, replay, verdicts
from tests.judging.project import RUBRIC, clean, clean_statuses
from tests.scripted_server import Reply, in_turn, vote

EDITED = RUBRIC.replace("Is rude.", "Is very rude.")


@pytest.fixture
def recorded(project):
    """The bytes of a complete votes file, whose votes the cache no longer has."""
    assert project.score("--record", project.votes).returncode == 0
    project.forget()
    return project.votes.read_bytes()


def record(project, *flags):
    return project.score("--record", project.votes, *flags)


def top_up(project, *flags):
    return record(project, "--replay", project.votes, *flags)


def assert_replays_the_same(project, *flags):
    results = project.out.read_bytes()
    project.score("--replay", project.votes, *flags)
    assert project.out.read_bytes() == results


def criteria(project):
    return {row.criterion for row in read_votes(project.votes).records}


def beside(project):
    (path,) = project.folder.glob("votes.*.jsonl")
    return path


def command(*arguments):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)


def score_in_python(project, episodes, fail=False, **options):
    with rubric.Judge(
        project.judge[1], api_base=project.server.url, record=project.votes, **options
    ) as judge:
        for episode in read_jsonl(project.dump)[:episodes]:
            rubric.load(project.rubric).score(episode, judge)
        if fail:
            raise KeyboardInterrupt


PARTIAL = [
    ("--limit", 2),
    ("--only", "refunds"),
    ("--max-calls", 5),
    ("--skip-failed",),
]


@pytest.mark.parametrize("flags", PARTIAL)
@pytest.mark.parametrize("prune", [(), ("--prune",)])
def test_a_partial_run_drops_nothing(project, recorded, flags, prune):
    done = record(project, *flags, *prune)
    assert project.votes.read_bytes() == recorded
    assert ("nothing was pruned" in done.stderr) == bool(prune)


@pytest.mark.parametrize("flags", [(), ("--prune",), ("--votes", 5)])
def test_a_refused_key_replaces_no_verdict(project, recorded, flags):
    before = project.out.read_bytes()
    project.server.script = in_turn(Reply(status=401))
    assert record(project, *flags).returncode == 3
    assert "error" not in {row.verdict for row in read_votes(project.votes).records}
    project.score("--replay", project.votes)
    assert project.out.read_bytes() == before


def test_an_edited_criterion_stays_until_a_clean_run_prunes_it(project, recorded):
    project.rubric.write_text(EDITED)
    record(project)
    assert_replays_the_same(project)
    assert len(criteria(project)) == 3
    whole = project.dump.read_text()
    project.dump.write_text(whole + '{"messages": [\n')
    assert record(project, "--prune").returncode == 3
    assert len(criteria(project)) == 3
    project.dump.write_text(whole + '{"error": "the sandbox died"}\n')
    assert "pruned 6 questions" in record(project, "--prune").stderr
    assert "Is rude." not in criteria(project)
    assert_replays_the_same(project)


def test_votes_that_are_cast_again_count_and_the_earlier_ones_are_kept(project, recorded):
    earlier = read_votes(project.votes).records
    project.server.script = lambda request: vote("pass", "on second thoughts")
    record(project)
    assert_replays_the_same(project)
    assert [row.superseded for row in read_votes(project.votes).records] == [row.votes for row in earlier]
    merged = project.votes.read_bytes()
    record(project)
    assert project.votes.read_bytes() == merged


@pytest.mark.parametrize("options", [{"max_calls": 1}, {"votes": 1}])
def test_one_contrary_vote_does_not_unsettle_a_verdict(server, tmp_path, options):
    path, notes = tmp_path / "votes.jsonl", []
    for verdict, more in [("pass", {}), ("fail", options)]:
        server.script = in_turn(vote(verdict))
        with live(
            server, tmp_path, None, notes.append, record=path, cache=tmp_path / verdict, **more
        ) as judge:
            ask(judge)
            judge.save()
    assert verdicts(replay(path).recall(question())) == ["pass", "pass"]
    assert [each.verdict for each in read_votes(path).records[0].superseded] == ["fail"]
    assert "a replay will differ" in notes[-1]


def test_only_a_clean_run_changes_the_number_of_votes_that_a_replay_asks_for(project, recorded):
    assert "add `--votes 5`" in record(project, "--votes", 5, "--limit", 2).stderr
    assert_replays_the_same(project, "--votes", 5, "--limit", 2)
    assert project.score("--replay", project.votes).returncode == 0
    record(project, "--votes", 5)
    assert_replays_the_same(project)


@pytest.mark.parametrize("flags", PARTIAL)
def test_another_judge_records_beside_the_file_until_its_run_is_complete(project, recorded, flags):
    project.prepare(6, temperature=1)
    done = record(project, *flags)
    assert project.votes.read_bytes() == recorded
    assert str(beside(project)) in done.stderr
    assert read_votes(beside(project)).records
    assert "replaced the votes" in record(project).stderr
    assert read_votes(project.votes).header == read_votes(beside(project)).header
    assert not any(row.superseded for row in read_votes(project.votes).records)
    assert_replays_the_same(project)


def test_a_run_that_asks_nothing_leaves_the_file_alone(project, recorded):
    project.rubric.write_text('rubric "plain" { required "speaks": exists(replies) }')
    record(project, "--prune")
    project.judge = []
    record(project)
    rubric.Judge(record=project.votes, prune=True).close()
    assert project.votes.read_bytes() == recorded


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data.replace(b'"format":1', b'"format":2'),
        lambda data: data + b"not JSON\n",
        lambda data: data[:-20],
        lambda data: b'{"id": "a result"}\n',
    ],
)
def test_a_file_that_cannot_be_read_is_refused_before_any_request(project, recorded, damage):
    project.votes.write_bytes(damage(recorded))
    with pytest.raises(RubricError, match="`--record` will not change it"):
        record(project)
    assert (project.votes.read_bytes(), project.server.count) == (damage(recorded), 24)


@pytest.mark.parametrize("line", [1, 3])
def test_a_git_conflict_is_named_with_the_way_to_merge(project, recorded, line):
    lines = recorded.splitlines(keepends=True)
    lines.insert(line - 1, b"<<<<<<< HEAD\n")
    project.votes.write_bytes(b"".join(lines))
    for flag in ("--record", "--replay"):
        with pytest.raises(RubricError, match=f"git conflict at line {line}\n.*rubric votes .* --merge"):
            project.score(flag, project.votes)
    assert project.votes.read_bytes() == b"".join(lines)


def test_a_file_that_is_damaged_during_the_run_stays(project):
    project.server.script = lambda request: project.votes.write_text("<<<<<<< HEAD") and clean(request)
    record(project)
    assert project.votes.read_text() == "<<<<<<< HEAD"
    assert len(read_votes(beside(project)).records) == 12


def test_an_error_midway_keeps_what_was_paid_for(project):
    project.out = "/dev/full"
    project.prepare(30)
    with pytest.raises(OSError, match="No space"):
        record(project, "--concurrency", 1)
    recorded = sum(each.verdict != "error" for row in read_votes(project.votes).records for each in row.votes)
    assert 0 < project.server.count - 1 <= recorded < 120


def test_judges_that_record_at_once_lose_nothing_even_when_they_prune(server, tmp_path):
    path, asked = tmp_path / "votes.jsonl", questions(80)
    judges = [live(server, tmp_path, record=path, votes=1, prune=True) for _ in range(8)]
    for number, judge in enumerate(judges):
        with judge:
            ask_all(judge, asked[number::8])
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda judge: judge.save("complete"), judges))
    assert len(read_votes(path).records) == 80


def test_a_file_that_another_judge_wrote_meanwhile_is_not_replaced(server, tmp_path, project):
    judges = [live(server, tmp_path, {"temperature": each}, record=project.votes) for each in (0, 1)]
    server.script = in_turn(vote("pass"))
    for judge in judges:
        with judge:
            ask(judge)
            judge.save("complete")
    found = [read_votes(path).header.fingerprint for path in (project.votes, beside(project))]
    assert found == [judge.fingerprint for judge in judges]


def test_a_top_up_pays_only_for_the_new_check(project, recorded):
    assert top_up(project).requests == 0
    assert project.votes.read_bytes() == recorded
    project.rubric.write_text(EDITED)
    assert json.loads(top_up(project, "--dry-run", "--json").stdout)["fewest"]["calls"] == 12
    assert project.votes.read_bytes() == recorded
    done = top_up(project, "--jobs", 2)
    assert (done.returncode, done.requests) == (0, 12)
    assert "6 questions replayed, 12 calls" in done.stdout
    assert_replays_the_same(project)


def test_a_top_up_can_start_the_file(project):
    assert top_up(project).requests == 24
    assert_replays_the_same(project)


@pytest.mark.parametrize(
    ("rubric_text", "flags"), [(RUBRIC, ("--votes", 5)), (RUBRIC.replace('.")', '.", votes=5)'), ())]
)
def test_a_top_up_to_more_votes_pays_for_the_difference(project, recorded, rubric_text, flags):
    project.rubric.write_text(rubric_text)
    assert top_up(project, *flags).requests == 12
    assert_replays_the_same(project)
    project.forget()
    assert top_up(project).requests == 0


def test_a_top_up_casts_failed_votes_again_unless_they_were_outvoted(server, tmp_path):
    path, asked = tmp_path / "votes.jsonl", questions(2)
    good, bad = vote("pass"), Reply(status=400)
    server.script = in_turn(bad, good, good, bad, good, bad, good)
    with live(server, tmp_path, record=path, concurrency=1) as judge:
        first = [ask(judge, each) for each in asked]
        judge.save()
    assert [each.verdict for each in first] == ["pass", "error"]
    with live(server, tmp_path, record=path, replay=path, cache=tmp_path / "other") as judge:
        second = ask_all(judge, asked)
        judge.save()
    assert (server.count, second[0], verdicts(second[1])) == (7, first[0], ["pass", "pass"])
    assert [replay(path).recall(each) for each in asked] == second


def test_a_top_up_outlives_a_change_of_prompt_and_says_so_in_the_header(project, recorded):
    (project.folder / "prompt.txt").write_text("An improved prompt.")
    project.prepare(6, prompt="prompt.txt")
    assert (top_up(project).requests, project.votes.read_bytes()) == (0, recorded)
    project.rubric.write_text(EDITED)
    done = top_up(project)
    assert (done.requests, "a different prompt" in done.stderr) == (12, True)
    assert len(read_votes(project.votes).header.later_prompts) == 1
    assert_replays_the_same(project)


def test_another_judge_cannot_top_up(project, recorded):
    project.prepare(6, model="openai/other")
    with pytest.raises(RubricError, match="`openai/scripted`, not `openai/other`"):
        top_up(project)
    assert project.votes.read_bytes() == recorded


def test_a_top_up_with_no_judge_replays_and_prunes_but_asks_no_one(project, recorded):
    project.judge = []
    project.rubric.write_text(EDITED)
    done = top_up(project, "--prune")
    assert (done.returncode, done.requests, project.votes.read_bytes()) == (3, 0, recorded)
    assert "add `--judge` for `openai/scripted`" in done.stderr
    project.rubric.write_text("\n".join(line for line in RUBRIC.splitlines() if "rude" not in line))
    assert top_up(project, "--prune").returncode == 0
    assert (project.statuses(), len(criteria(project))) == (clean_statuses(6)[::2], 1)


def test_a_python_judge_merges_tops_up_and_prunes(project, recorded):
    score_in_python(project, 1)
    assert project.votes.read_bytes() == recorded
    project.rubric.write_text(EDITED)
    before = project.server.count
    with pytest.raises(KeyboardInterrupt):
        score_in_python(project, 3, fail=True, replay=project.votes, prune=True)
    assert (project.server.count - before, len(read_votes(project.votes).records)) == (6, 15)
    score_in_python(project, 2, replay=project.votes, prune=True)
    assert len(read_votes(project.votes).records) == 4


def test_another_python_judge_replaces_the_file_only_if_it_was_asked_all_of_it(project, recorded):
    project.prepare(6, temperature=1)
    score_in_python(project, 5)
    assert project.votes.read_bytes() == recorded
    score_in_python(project, 6)
    assert read_votes(project.votes).header == read_votes(beside(project)).header


def test_the_votes_command_merges_the_files_of_one_judge(project, recorded):
    parts = [project.folder / f"{name}.jsonl" for name in "abc"]
    for path, flags in zip(
        parts, [("--max-calls", 3), ("--only", "refunds"), ("--only", "is*")], strict=True
    ):
        project.score("--record", path, *flags)
    merged = project.folder / "merged.jsonl"
    assert "12 questions and 24 votes" in command("votes", *parts, "--merge", merged).stdout
    command("votes", parts[1], "--merge", parts[2])
    assert merged.read_bytes() == parts[2].read_bytes() == recorded
    with pytest.raises(RubricError, match="only two"):
        command("votes", *parts)

    project.prepare(6, temperature=1)
    project.score("--record", project.folder / "other.jsonl")
    with pytest.raises(RubricError, match="different judges"):
        command("votes", project.folder / "other.jsonl", "--merge", merged)
    assert merged.read_bytes() == recorded
