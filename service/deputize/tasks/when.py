"""Reading a time as people write it, in English or Chinese. Pure: the caller says what time it is."""

import re
import unicodedata
from datetime import date, datetime, time, timedelta

from deputize.errors import DeputizeError

FURTHEST = timedelta(days=366)
_LONGEST_TEXT = 100
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒", "秒钟"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes", "分", "分钟"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "小时", "钟头"), 3600),
    **dict.fromkeys(("d", "day", "days", "天"), 86_400),
    **dict.fromkeys(("w", "week", "weeks", "周", "星期"), 7 * 86_400),
}
_DAYS = {"today": 0, "tonight": 0, "今天": 0, "今": 0, "tomorrow": 1, "明天": 1, "明": 1, "后天": 2}
_DIGITS = {**{digit: value for value, digit in enumerate("零一二三四五六七八九")}, "两": 2}
_NUMERAL = re.compile("({0})?十({0})?|{0}".format(f"[{''.join(_DIGITS)}]"))
_PHRASES = (
    (r"half an hour|(?<!\d个)半个?小时", "30m"),
    (r"(\d+)个半小时", r"\1.5h"),
    (r"\ban? (?=[a-z])", "1"),
    (r"点半", ":30"),
    (r"点(\d+)分?", r":\1"),
    (r"点钟?", ":00"),
    (r"noon", "12:00"),
    (r"\b(?:at|and)\b|[个,]", " "),
)
_SPAN = rf"(\d{{1,6}}(?:\.\d+)?) *({'|'.join(sorted(_UNITS, key=len, reverse=True))})"
_LATER = re.compile(rf"(?:in |过)? *(?:{_SPAN} *)+(?:later|from now|[之以]?后)?")
_MOMENT = re.compile(
    rf"(?P<day>{'|'.join(_DAYS)}|\d{{4}}-\d\d-\d\d)?[ t]*(?P<part>凌晨|早上?|上午|中午|下午|傍晚|晚上?)? *"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d?)|(?= *[ap]m))(?::\d\d)? *(?P<half>[ap]m)?"
)


def read_time(text: str, now: datetime) -> datetime:
    """`now` and the result are aware. A clock time is local, and with no day it is the next to come."""
    try:
        moment = _read(text, now) if len(text) <= _LONGEST_TEXT else None
    except (ValueError, OverflowError, OSError):
        moment = None
    if moment is None:
        raise DeputizeError(
            "timeText is not a time that Deputize can read.",
            "Write it like `in 10 minutes`, `tomorrow 09:00`, `2027-01-31 14:30` or `10分钟后`.",
        )
    if not now < moment <= now + FURTHEST:
        raise DeputizeError("timeText is not within the coming year.", "Give a time that is.")
    return moment


def _read(text: str, now: datetime) -> datetime | None:
    text = unicodedata.normalize("NFKC", text).strip()
    if re.fullmatch(r"\d{4}-.*:\d\d(Z|[+-]\d\d:?\d\d)", text):
        return datetime.fromisoformat(text)
    text = _NUMERAL.sub(_in_digits, text.lower())
    for phrase, plain in _PHRASES:
        text = re.sub(phrase, plain, text).strip()
    if _LATER.fullmatch(text):
        return now + timedelta(seconds=sum(float(n) * _UNITS[unit] for n, unit in re.findall(_SPAN, text)))
    if not (found := _MOMENT.fullmatch(text)):
        return None
    day, hour, part = found["day"], int(found["hour"]), found["part"] or found["half"] or ""
    is_night = "晚" in part or day == "tonight"
    if is_night and hour < 5:  # The small hours after that evening.
        hour += 24 if day else 0
    elif hour < 12 and (is_night or part in ("pm", "下午") or (part == "中午" and hour < 3)):
        hour += 12
    elif hour == 12 and (is_night or part in ("am", "凌晨")):
        hour = 24 if is_night else 0
    elif hour > 23:
        return None
    today = now.astimezone().date()
    start = date.fromisoformat(day) if day and day not in _DAYS else today + timedelta(_DAYS.get(day, 0))
    naive = datetime.combine(start, time(0, int(found["minute"] or 0))) + timedelta(hours=hour)
    return (naive + timedelta(days=not day and naive.astimezone() <= now)).astimezone()


def _in_digits(numeral: re.Match[str]) -> str:
    if numeral[0] in _DIGITS:
        return str(_DIGITS[numeral[0]])
    return str(10 * _DIGITS.get(numeral[1], 1) + _DIGITS.get(numeral[2], 0))
