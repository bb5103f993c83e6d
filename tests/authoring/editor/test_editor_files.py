"""The files in grammar/ repeat the language's words, and must keep up with it."""

import json
import re
import shutil
import subprocess

import pytest
from lark.lexer import PatternStr

from rubric.language.grammar import grammar
from rubric.language.shapes import BUILT_IN
from rubric.support.resources import GRAMMAR


@pytest.mark.parametrize("name", ["rubric.tmLanguage.json", "rubric.vim"])
def test_every_keyword_and_stream_is_highlighted(name):
    fixed = {each.pattern.value for each in grammar().terminals if isinstance(each.pattern, PatternStr)}
    text = (GRAMMAR / name).read_text().replace("\\\\b", " ").replace("steps?", "step steps")
    assert {word for word in fixed if word.isalpha()} | set(BUILT_IN) <= set(re.findall(r"\w+", text))


# A line, the text in it to look at, and its highlight group.
VIM_CASES = [
    ("pass if score >= 0.7", "pass", "rubricKeyword"),
    ("pass if score >= 0.7", "score", "rubricKeyword"),
    ('expect "c" score 0.5', "score", "rubricKeyword"),
    ("let a = pass and score", "pass", ""),
    ("let a = pass and score", "score", ""),
    ('scored "s" weight (weight(c)): true', "weight (", "rubricKeyword"),
    ('scored "s" weight (weight(c)): true', "weight(", "rubricFunction"),
    ('scored "s" bucket(c.axis): true', "bucket", "rubricKeyword"),
    ("let a = 7 % 2", "%", "rubricOperator"),
    ("let a = task.reasoning", "reasoning", "rubricField"),
]


@pytest.mark.skipif(not shutil.which("vim"), reason="Vim is absent")
def test_vim_highlights_a_soft_keyword_only_where_it_is_one(tmp_path):
    (tmp_path / "a.rubric").write_text("\n".join(line for line, _, _ in VIM_CASES))
    shutil.copy(GRAMMAR / "rubric.vim", tmp_path)
    places = [[number, line.index(text) + 1] for number, (line, text, _) in enumerate(VIM_CASES, 1)]
    report = f"call writefile(map({places}, 'synIDattr(synID(v:val[0], v:val[1], 1), \"name\")'), 'groups')"
    command = ["vim", "-es", "-N", "-u", "NONE", "-i", "NONE", "-S", "rubric.vim", "-c", report, "-c", "q"]
    subprocess.run([*command, "a.rubric"], cwd=tmp_path, stdin=subprocess.DEVNULL, check=True)
    assert (tmp_path / "groups").read_text().splitlines() == [group for _, _, group in VIM_CASES]


def test_the_extension_names_files_that_exist():
    manifest = json.loads((GRAMMAR / "package.json").read_text())
    [language], [highlighting] = manifest["contributes"]["languages"], manifest["contributes"]["grammars"]
    assert (GRAMMAR / manifest["main"]).is_file()
    assert json.loads((GRAMMAR / language["configuration"]).read_text())["comments"] == {"lineComment": "#"}
    assert json.loads((GRAMMAR / highlighting["path"]).read_text())["scopeName"] == highlighting["scopeName"]
