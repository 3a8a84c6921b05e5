from contextlib import suppress
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deputize.errors import DeputizeError
from deputize.tasks.when import FURTHEST, read_time

NOW = datetime(2027, 1, 30, 14, 0).astimezone()
READINGS = {
    "01-30 14:10": ["in 10 minutes", "10分钟后", "十分钟之后", "１０分钟后", "In 10m", "10 mins from now"],
    "01-30 14:25": ["二十五分钟后"],
    "01-30 14:30": ["in half an hour", "半小时后", "半个小时以后", "14:30", "2:30pm", "下午两点半"],
    "01-30 15:00": ["in an hour", "一个小时后", "today at 3 PM", "今天15点"],
    "01-30 15:30": ["in 1h30m", "in 1 hour and 30 minutes", "一个半小时后", "in 1.5 hours"],
    "01-30 20:00": ["tonight 8:00", "今晚8点", "今天晚上八点"],
    "01-31 00:00": ["12am", "今晚12点"],
    "01-31 01:00": ["tonight 1am", "今晚1点", "晚上一点"],
    "01-31 09:00": ["tomorrow 09:00", "tomorrow at 9am", "明天9点", "明早九点", "明天 09：00", "09:00"],
    "01-31 12:00": ["tomorrow noon", "明天中午12点"],
    "02-01 09:05": ["后天上午9点5分", "2027-02-01 09:05", "2027-02-01T09:05:00"],
    "02-01 14:00": ["in 2 days", "两天后"],
}


@pytest.mark.parametrize(("text", "moment"), [(text, at) for at, texts in READINGS.items() for text in texts])
def test_a_time_is_read_as_people_mean_it(text, moment):
    assert f"{read_time(text, NOW):%m-%d %H:%M}" == moment


def test_an_offset_is_kept():
    assert read_time("2027-03-01T09:00+08:00", NOW) == datetime.fromisoformat("2027-03-01T01:00Z")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "10",
        "tomorrow",
        "25:00",
        "9:75",
        "today 09:00",
        "in 0s",
        "in 999 days",
        "every 5 minutes",
        "in 3 months",
    ],
)
def test_what_is_unclear_or_past_is_refused(text):
    with pytest.raises(DeputizeError, match="timeText"):
        read_time(text, NOW)


@given(st.integers(1, 9999), st.sampled_from(["in {} minutes", "{}分钟后", "{}m"]))
def test_any_count_of_minutes_is_exact(count, form):
    assert read_time(form.format(count), NOW) - NOW == timedelta(minutes=count)


@given(
    st.lists(st.sampled_from([*"0129:-. 点半十后个TZ+", "in ", "明天", "pm", "分钟", "2027-", "h"])).map(
        "".join
    )
)
def test_any_text_is_a_time_to_come_or_a_clear_error(text):
    with suppress(DeputizeError):
        assert NOW < read_time(text, NOW) <= NOW + FURTHEST
