import random

import pytest

from rubric.transcripts import clock
from tests.grading import check_of, episode, reply
from tests.transcripts.helpers import UNKNOWN, column, episode_of, plain, said

START = "2031-05-06T12:00:00Z"


def times(start, *stamps):
    messages = [said("assistant", "hi", time=stamp) for stamp in stamps]
    return column(episode_of(*messages, start_time=start), "replies", "time")


@pytest.mark.parametrize("start", ["06/05/2031 12:00", "noon", "2031-05-06", 12, {"hour": 12}])
def test_no_date_counts_from_a_start_that_cannot_be_read(start):
    assert times(start, START, "2031-05-06T12:00:09Z", 30) == [UNKNOWN, UNKNOWN, 30]
    row = episode(reply("hi", time=START), start_time=start)
    assert check_of("within_window(replies, max=1m)", row)["status"] == "error"


@pytest.mark.parametrize("start", [None, ""])
def test_a_blank_start_is_no_start(start):
    assert times(start, START, "2031-05-06T12:00:09Z") == [0, 9]


def test_a_start_after_the_first_event_is_not_trusted():
    assert times(START, "2031-05-06T09:00:00Z", "2031-05-06T12:00:09Z") == [UNKNOWN, UNKNOWN]


@pytest.mark.parametrize("start", [START, None])
def test_a_stray_early_date_is_the_only_unknown_one(start):
    assert times(start, START, "1970-01-01T00:00:00Z", "2031-05-06T12:00:09Z") == [0, UNKNOWN, 9]


def test_an_effect_before_the_start_has_no_time():
    run = episode_of(start_time=START, effects={"sent": [{"time": "2031-05-06T11:00:00Z"}]})
    assert plain(run.effects["sent"]) == [{"time": UNKNOWN}]


def test_a_moment_of_skew_is_no_doubt():
    assert times(START, "2031-05-06T11:59:58.5Z", "2031-05-06T12:00:09Z") == [-1.5, 9]


def test_an_iso_time_is_read_as_the_general_parser_reads_it():
    rng, read = random.Random(17), 0
    for _ in range(2000):
        month, day, hour, minute = (rng.randrange(limit) for limit in (14, 33, 26, 62))
        ending = rng.choice(["", ".5", ".123456789"]) + rng.choice(["", "Z", "+02:00", "-25:00", " UTC"])
        text = f"2025-{month:02}-{day:02}{rng.choice('T ')}{hour:02}:{minute:02}:07{ending}"
        if when := clock._parse_iso_time(text):
            assert (repr(when), None) == (repr(clock.parse_datetime(text)), clock._parse_duration(text))
            read += 1
    assert read > 500
