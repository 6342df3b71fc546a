"""The parsers take every reply that an instrument may give, and nothing else."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thzcam_drivers.line_link import parse_index, parse_numbers
from thzcam_drivers.link import BadReply
from thzcam_drivers.zaber import Reply, checksum, parse_reply

NUMBERS = st.floats(-1e38, 1e38)


@given(st.lists(NUMBERS, min_size=1, max_size=6), st.sampled_from(["{!r}", "{:+.17E}", " {:.17g}"]))
def test_numbers_are_read_in_any_notation(numbers, notation):
    assert parse_numbers(",".join(map(notation.format, numbers)), len(numbers)) == numbers


def test_numbers_from_the_manuals():
    assert parse_numbers("-1.01026,1000.00,-1.234567e-009", 3) == [-1.01026, 1e3, -1.234567e-9]


@pytest.mark.parametrize(
    "reply", ["", "1", "1,2,3", "1,", "nan,1", "1_0,2", "1e,2", "1 2,3", "١,2"]
)
def test_anything_else_is_a_bad_reply(reply):
    with pytest.raises(BadReply):
        parse_numbers(reply, 2)


@given(st.text("0123456789+-.,eE \0²_"))
def test_noise_gives_a_value_or_a_bad_reply(noise):
    with suppress(BadReply):
        assert parse_numbers(noise, 1) == [float(noise)]
    with suppress(BadReply):
        assert 0 <= parse_index(noise, 20) < 20


def test_zaber_checksum_of_the_manual():
    assert checksum("1 1 06 get pos") == "26"


@given(st.integers(0, 99), st.integers(0, 10**9), st.data())
def test_zaber_reply_is_read_whole_or_not_at_all(message_id, steps, data):
    body = f"01 1 {message_id:02} OK IDLE -- {steps}"
    assert parse_reply(f"@{body}:{checksum(body)}") == (
        Reply(1, message_id, True, False, "--", str(steps))
    )
    at = data.draw(st.integers(0, len(body) - 1))
    other = data.draw(st.characters(codec="ascii").filter(lambda found: found != body[at]))
    assert parse_reply(f"@{body[:at]}{other}{body[at + 1 :]}:{checksum(body)}") is None


@pytest.mark.parametrize("line", ["!01 1 IDLE --", "#01 0 06 text", "@01 1 OK IDLE -- 123"])
def test_zaber_alerts_and_replies_to_others_are_skipped(line):
    assert parse_reply(line) is None
