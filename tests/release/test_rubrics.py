"""A rubric or a plugin that was written for a release keeps giving the same results."""

from tests.release import snapshots
from tests.release.releases import each_entry, passed_tests, with_corrected_steps


@each_entry("rubrics")
def test_a_rubric_gives_the_released_verdicts_and_hashes(open_release, folder, name):
    release = open_release(folder)
    for result, released in zip(release.replay(name), release.expected("verdicts")[name], strict=True):
        assert snapshots.verdict(result) == with_corrected_steps(released, result)


def test_results_keep_their_keys(release):
    results = [result.to_dict() for name in release.manifest["rubrics"] for result in release.replay(name)]
    assert snapshots.changed_keys(release.expected("result_keys"), results) == {}


def test_the_examples_pass_under_the_pytest_plugin(release):
    done = release.pytest(release.manifest["examples"]["arguments"])
    assert done.returncode == 0, done.stdout + done.stderr
    assert passed_tests(done) == release.expected("examples")
