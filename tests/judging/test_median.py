"""The median of levels, against a count that tries every way in which the other votes could go."""

from functools import cache
from itertools import product
from statistics import median

import pytest

from rubric.judging.counting import calls_at_best, calls_due, deciding_votes, votes_still_needed
from rubric.judging.judgement import build_judgement, question_key
from rubric.model.vote import Vote
from tests.judging.helpers import question

FAILED, NO_EVIDENCE = "error", "no_evidence"


def as_votes(answers):
    return [Vote("level", level=each) if type(each) is int else Vote(each, code="down") for each in answers]


def outcome(answers, top):
    if 2 * answers.count(NO_EVIDENCE) > len(answers):
        return NO_EVIDENCE
    return tuple(median(each if type(each) is int else fill for each in answers) for fill in (1, top))


@pytest.mark.parametrize(("asked", "top"), [(1, 3), (3, 2), (3, 5), (5, 3)])
def test_votes_stop_exactly_when_the_median_cannot_change(asked, top):
    kinds = [*range(1, top + 1), FAILED, NO_EVIDENCE]
    asked_question = question(levels=tuple("abcde"[:top]))

    @cache
    def outcomes(start):
        return {outcome(start + rest, top) for rest in product(kinds, repeat=asked - len(start))}

    for answers in product(kinds, repeat=asked):
        used = deciding_votes(as_votes(answers), asked, top)
        assert len(used) == next(n for n in range(asked + 1) if len(outcomes(answers[:n])) == 1), answers
        record = build_judgement(asked_question, "key", used, asked).record
        expected = outcome(answers, top)
        if expected == NO_EVIDENCE:
            assert (record.verdict, record.level, record.level_range) == (NO_EVIDENCE, None, [])
        elif expected[0] == expected[1]:
            assert (record.verdict, record.level, record.level_range) == ("level", expected[0], [])
        else:
            assert (record.verdict, record.level) == ("error", None)
            assert tuple(record.level_range or (1, top)) == expected


def test_votes_that_are_certainly_needed_are_cast_together():
    assert votes_still_needed([], 7, 5) == 4
    assert votes_still_needed(as_votes([1, 1, 5, 5]), 7, 5) == 2
    assert calls_due([*as_votes([1, 3]), None], 3) == [2]
    assert calls_at_best([*as_votes([2]), None, None], 3) == [1]


@pytest.mark.parametrize("vote", [Vote("pass"), Vote("level"), Vote("level", level=4), Vote("fail", level=3)])
def test_a_stored_vote_that_is_no_level_of_the_question_decides_nothing(vote):
    judgement = build_judgement(question(levels=("a", "b", "c")), "key", [vote] * 3, 3)
    assert (judgement.verdict, judgement.record.level_range) == ("error", [])


def test_a_level_does_not_decide_a_question_without_levels():
    assert build_judgement(question(), "key", as_votes([1, 1, 1]), 3).verdict == "error"


def test_levels_and_their_order_are_part_of_the_key():
    variants = [(), ("a", "b"), ("b", "a"), ("a", "bc"), ("ab", "c"), ("a", "b", "c")]
    assert len({question_key(question(levels=levels)) for levels in variants}) == len(variants)
