import xml.etree.ElementTree as ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rubric
from rubric.results.junit import open_junit
from rubric.support import jsontext
from tests.helpers import cli, write_jsonl

RUBRIC = 'rubric "r" { required "greets": field_contains(replies.text, task.word) scored "odd": task.absent }'


def test_each_result_is_a_case(tmp_path):
    (tmp_path / "r.rubric").write_text(RUBRIC)
    compiled = rubric.load(tmp_path / "r.rubric")
    said = [{"role": "assistant", "content": "hello"}]
    tasks = {"a": {"word": "hello"}, "b": {"word": "bye"}, "c": {}}
    results = [compiled.score({"id": i, "model": "m", "task": t, "messages": said}) for i, t in tasks.items()]
    with open_junit(tmp_path / "out.xml", "suite") as junit:
        junit.add_results(b"".join(jsontext.dumps(result.to_dict()) + b"\n" for result in results))
    [suite] = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [suite.get(key) for key in ("name", "tests", "failures", "errors")] == ["suite", "3", "1", "1"]
    assert [(case.get("classname"), case.get("name"), case[0].tag) for case in suite] == [
        ("m", "a", "system-out"),
        ("m", "b", "failure"),
        ("m", "c", "error"),
    ]
    assert 'error: scored "odd"' in suite[0][0].text
    assert suite[1][0].get("message").startswith("greets: ")
    assert "r.rubric:1" in suite[1][0].text


def test_any_character_gives_valid_xml(tmp_path):
    markup, every = ']]> <a b="\'">&amp;\n\t😀', "".join(map(chr, range(0x10010)))
    with open_junit(tmp_path / "out.xml", every) as junit:
        junit.add_case(every, every, "error", every, every)
        junit.add_case(markup, markup, "skip", markup, markup)
    case = ElementTree.parse(tmp_path / "out.xml").getroot()[0][1]
    assert {case.get("classname"), case.get("name"), case[0].get("message"), case[0].text} == {markup}


def test_a_run_that_breaks_off_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out.xml").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), open_junit(tmp_path / "out.xml", "suite") as junit:
        junit.add_case("group", "name", "pass")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def names_of(path, episodes):
    rows = [{"task_id": "t", "model": "m", "status": "pass", "score": 1, **keys} for keys in episodes]
    with open_junit(path, "suite") as junit:
        for row in rows:
            junit.add_results(jsontext.dumps(row))
    return [(case.get("classname"), case.get("name")) for case in ElementTree.parse(path).getroot()[0]]


@pytest.mark.parametrize(
    ("episodes", "names"),
    [
        ([{"id": "a", "trial": 0}, {"id": "b", "trial": 1}], ["a", "b"]),
        ([{"id": "a"}, {"id": "a", "model": "other"}], ["a", "a"]),
        ([{"id": "a", "trial": 1}, {"id": "b"}, {"id": "a"}], ["a (trial 1)", "b", "a (trial 0)"]),
        ([{"id": "a"}, {"id": "a", "task_id": "<u>"}], ["a (task t)", "a (task <u>)"]),
        ([{"id": "a"}] * 3, ["a", "a #2", "a #3"]),
        ([{"id": "a"}, {"id": "a"}, {"id": "a #2"}], ["a", "a #3", "a #2"]),
        ([{"id": "\x00"}, {"id": "\\x00"}], ["\\x00", "\\x00 #2"]),
    ],
)
def test_only_a_shared_name_is_qualified(tmp_path, episodes, names):
    assert [name for _, name in names_of(tmp_path / "out.xml", episodes)] == names


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "id": st.sampled_from(["a", "a #2", "a (trial 0)", "a (trial 0) #2", "a (task t)"]),
                "task_id": st.sampled_from("tu"),
                "trial": st.integers(0, 1),
            }
        ),
        max_size=12,
    )
)
def test_names_are_unique_and_a_unique_one_is_kept(tmp_path, episodes):
    names = [name for _, name in names_of(tmp_path / "out.xml", episodes)]
    ids = [episode["id"] for episode in episodes]
    assert len(set(names)) == len(ids)
    assert all(name == own for name, own in zip(names, ids, strict=True) if ids.count(own) == 1)


def test_a_failing_trial_has_a_name_of_its_own(tmp_path):
    (tmp_path / "r.rubric").write_text('rubric "r" { required "greets": final.text == "hello" }')
    rows = [
        {"id": "a", "trial": trial, "messages": [{"role": "assistant", "content": text}]}
        for trial, text in enumerate(["bye", "hello"])
    ]
    cli("score", "r.rubric", write_jsonl(tmp_path / "runs.jsonl", rows), "--junit", "out.xml", cwd=tmp_path)
    [suite] = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert {case.get("name"): len(case) for case in suite} == {"a (trial 0)": 1, "a (trial 1)": 0}
