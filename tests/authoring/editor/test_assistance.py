"""Completion, hover and definitions. `‸` marks the cursor."""

from pathlib import Path

import pytest

pytest.importorskip("pygls", reason="the `lsp` extra is absent")

from rubric.authoring.editor import glossary
from rubric.authoring.editor.completion import complete
from rubric.authoring.editor.documents import OpenDocument
from rubric.authoring.editor.navigation import definition, hover
from rubric.authoring.editor.vocabulary import Vocabulary, vocabulary_of
from rubric.evaluation.functions import FUNCTIONS
from rubric.language.shapes import BUILT_IN, STREAM_FIELDS
from rubric.transcripts.dump_summary import summarize_dump
from rubric.transcripts.dumps import episode_from_dict

CHECK = 'rubric "r" {\n  let refunds = calls where .name == "refund"\n  required "c": '
CALL_FIELDS = " ".join(STREAM_FIELDS["calls"])
TOOLS = "refund web.search"


def at_cursor(text):
    return OpenDocument(Path("unsaved.rubric"), text.replace("‸", ""), FUNCTIONS, {}), text.index("‸")


@pytest.fixture(scope="module")
def offered(episode):
    vocabulary = vocabulary_of(summarize_dump([episode_from_dict(episode)]))
    return lambda text: {each.text for each in complete(*at_cursor(text), vocabulary).suggestions}


@pytest.mark.parametrize("rest", ["", "\n}", '\n  required "next": true\n}'])
@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("exists(calls where .‸", CALL_FIELDS),
        ("exists(calls where .na‸me == 1)", CALL_FIELDS),
        ("final.‸", " ".join(STREAM_FIELDS["replies"])),
        ("exists(calls where .args.‸", "order_id query"),
        ("field_contains(refunds.args.‸", "order_id"),
        ("last(refunds).args.‸", "order_id"),
        ("all(r.args.‸ for r in refunds", "order_id"),
        ('exists(calls where .name in ["web.search"] and .args.‸)', "query"),
        ('exists(calls where .name == "‸', TOOLS),
        ('exists(calls where .name == "web.s‸")', TOOLS),
        ('exists(calls where .name in ["refund", "‸', TOOLS),
        ('field_contains(replies.text, "‸', ""),
        ("effects.‸", "sent"),
        ('effects["‸', "sent files-made"),
        ("exists(effects.sent where .‸", "channel step time"),
        ('effects["files-made"].‸', "path step time"),
        ("task.‸", "order customer"),
        ("episode.task.customer.‸", "email cards"),
        ("meta.‸", "effort"),
        ('field_contains(final.text, f"Order {task.‸', "order customer"),
        ('field_contains(final.text, f"Order {task.‸} is done")', "order customer"),
        ("true\n  if has(task.‸", "order customer"),
        ("true # calls.‸", ""),
        ("true\n  hidden ‸", "required scored diagnostic"),
        ('true\n  scored "s" weight 2 ‸', "bucket goal"),
        ('true\n  example "e" { ‸', "episode"),
        ('true\n  example "e" { episode "f" expect "c" ‸', "pass fail error score"),
        ("true\n  let ‸", ""),
        ("true\n  let f(a, ‸", ""),
        ("sum([r.args.‸ for r in refunds", "order_id"),
        ("sum([r.args.n for r in refunds where .‸", CALL_FIELDS),
        ("first([r for r in refunds]).‸", CALL_FIELDS),
        ("true\n  let f(c) = c.args.‸\n  let used = f(last(refunds))", "order_id"),
        ("true\n  let f(xs) = xs where .‸\n  let used = f(calls)", CALL_FIELDS),
        ("true\n  let f(unused) = unused.‸", ""),
        ('true\n  for c in task.customer.cards { scored "s" weight (2 * c.‸', "last4"),
        ('true\n  for c in task.customer.cards { scored "s" bucket f"{c.‸', "last4"),
        ('true\n  scored "s" weight (1) bucket (task.order) ‸', "goal"),
        ("exists(transcript where .‸", " ".join(STREAM_FIELDS["transcript"])),
        ("[r.‸ for r in reasoning]", " ".join(STREAM_FIELDS["reasoning"])),
        ("exists((user + replies) where .‸", " ".join(STREAM_FIELDS["user"])),
        ("[c.‸ for n, c in zip([1], task.customer.cards)]", "last4"),
        ("[r.args.‸ for r, n in zip(refunds, [1])]", "order_id"),
        ("true\n  pass ‸", "if"),
        ("true\n  pass if ‸", "score"),
        ("true\n  pass if score >= task.‸", "order customer"),
        ('matches_calls(calls, ["refund", "‸', TOOLS),
        ('matches_calls(calls, [{"name": "‸', TOOLS),
        ('matches_calls(calls, [{"name": "refund", "args": {"name": "‸', ""),
    ],
)
def test_exactly_these_are_offered(offered, written, expected, rest):
    assert offered(CHECK + written + rest) == set(expected.split())


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        ("‸", "rubric let import", "required calls"),
        ('rubric "r" {\n  req‸', "required let for if example waive", "rubric calls and"),
        (CHECK + "fi‸", "field_contains refunds calls all not", "required whole="),
        (CHECK + "exists(calls ‸", "where and or", "calls required"),
        (CHECK + 'field_contains(final.text, "a", case=true, ‸', "whole= ignore=", "case= votes="),
        (CHECK + "all(‸ for r in refunds)", "r refunds", ""),
        (CHECK + "all(true for r in ‸)", "refunds", "r"),
        (CHECK + "‸\n let later = 1 }", "refunds", "later"),
        (CHECK + '1 +\n for h in task.hosts { let own = 1 required "d": ‸', "h own refunds", ""),
        (CHECK + 'true if true { let own = 1 } else { required "d": ‸', "refunds", "own"),
        (CHECK + "true waive ‸", "idle_passes", "calls"),
        ('let writes = ["‸', TOOLS, ""),
        (CHECK + "[‸ for a, b in task.pairs]", "a b " + " ".join([*FUNCTIONS, *BUILT_IN]), ""),
        (CHECK + "[x for x in ‸", "refunds", "x"),
        (CHECK + "[x for x in calls ‸", "where", "required"),
        (CHECK + "1 * ‸", "refunds", "required"),
        (CHECK + "matches_calls(calls, [], ‸", "ordered= extra=", ""),
        ("let f(a) = 1 let g(b, c) = ‸\n let h(d) = 1", "f b c", "a d g h"),
        ('let regex(a, b, c) = true let x = regex(final, "a", ‸', "regex", "case="),
    ],
)
def test_suggestions_depend_on_the_position(offered, text, present, absent):
    found = offered(text)
    assert found >= set(present.split())
    assert not found & set(absent.split())


def test_pass_if_is_offered_inside_a_rubric(offered):
    assert "pass if" in offered(CHECK + "true\n  pa‸") - offered("pa‸")


def test_a_stream_has_fields_without_a_dump():
    found = complete(*at_cursor(CHECK + "refunds.‸"), Vocabulary())
    assert {each.text for each in found.suggestions} == set(STREAM_FIELDS["calls"])


@pytest.mark.parametrize(
    "text",
    [
        CHECK + 'all(regex(r.args["a"], f"{task.b}", case=true) for r in refunds) # c\n  if 1.5 {} else {} }',
        'let f(a) = [x % 2 for x, y in a] rubric "r" { scored "s" weight (f(1)): 1 pass if score > 0 }',
    ],
)
def test_every_position_in_a_text_that_is_being_typed_gets_an_answer(text):
    for end in range(len(text) + 1):
        document, offset = at_cursor(text[:end] + "‸")
        assert complete(document, offset, Vocabulary()).start <= offset
        assert (found := hover(document, offset)) is None or found[1].start <= offset


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('field_con‸tains(final.text, "a") }', FUNCTIONS["field_contains"].signature.help),
        ("field_con‸tains(final.text, ", FUNCTIONS["field_contains"].signature.help),
        (
            'field_contains(final.text, "a", wh‸ole=true) }',
            FUNCTIONS["field_contains"].signature.option("whole").help,
        ),
        ("exists(ref‸unds) }", 'let refunds = calls where .name == "refund"'),
        ("exists(‸calls) }", glossary.NAMES["calls"]),
        ("exists(calls wh‸ere .ok) }", glossary.KEYWORDS["where"]),
        ("exists(refunds where .o‸k) }", glossary.FIELDS["ok"]),
        ("a‸ll(true for r in refunds) }", glossary.QUANTIFIERS["all"]),
        ("true pa‸ss if score >= 0.5 }", glossary.KEYWORDS["pass"]),
        ("true pass if sc‸ore >= 0.5 }", glossary.KEYWORDS["score"]),
        ('true scored "s" wei‸ght (task.n): true }', glossary.MODIFIERS["weight"]),
        ("true let f(c) = c.o‸k let a = f(last(calls)) }", glossary.FIELDS["ok"]),
        ("true let count(x) = 1 let a = cou‸nt(calls) }", "let count(x) = 1\n```\n\nIt returns a number."),
        ("true let f(x) = x let a = ‸f(1, 2) }", "let f(x) = x"),
        ("true let f(x) = x let a = ‸f(1, ", "let f(x) = x"),
        ("exists(ref‸unds where", "let refunds ="),
        ("true\n  # Apart.\n\n  # One.\n  # Two.\n  let ‸a = 1 }", "rubric\n# One.\n# Two.\nlet a = 1"),
        ("true # Of the check.\n  let ‸a = 1 }", "rubric\nlet a = 1"),
    ],
)
def test_hover(written, expected):
    assert expected in hover(*at_cursor(CHECK + written))[0]


@pytest.mark.parametrize("written", ['"ca‸lls" == "" }', "all(us‸er.ok for user in refunds) }", "task.o‸k }"])
def test_no_hover_for_a_word_that_only_looks_built_in(written):
    assert hover(*at_cursor(CHECK + written)) is None


def test_a_name_leads_to_the_definition_in_scope():
    text = 'let a = 1\nrubric "r" { let a = 2 for x in [a] { required f"{‸a}": x == a } }'
    assert definition(*at_cursor(text)).start == text.index("a = 2")
    assert definition(*at_cursor(text.replace("‸", "").replace("x ==", "x‸ =="))).start == text.index("x in")


def test_a_parameter_leads_to_its_function_and_not_to_an_argument():
    text = "let a = 1 let f(a) = [x * ‸a for x in [1]] let b = f(2)"
    assert definition(*at_cursor(text)).start == text.index("a)")
    assert definition(*at_cursor(text.replace("x * ‸", "‸x * "))).start == text.index("x in") - 1


def test_the_glossary_covers_the_language():
    assert set(glossary.NAMES) == set(BUILT_IN)
    assert set(glossary.FIELDS) == {name for fields in STREAM_FIELDS.values() for name in fields}
