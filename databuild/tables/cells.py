"""A spreadsheet's number, date or time as text: what the cell shows, with no digit lost."""

import datetime
import re
from decimal import Decimal
from typing import NamedTuple

Typed = int | float | datetime.datetime | datetime.date | datetime.time | datetime.timedelta

_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|[_*].'
    r"|(?P<code>\[[hms]+\]|AM/PM|General|y+|m+|d+|h+|s+|[0#?,.]+|%)|\[[a-z]+\d*\]|(?P<plain>.)",
    re.IGNORECASE | re.DOTALL,
)
_PLAIN_NUMBER = re.compile(r"(?P<whole>[#,]*0*|[#0,]*0)(?:\.(?P<fraction>0*#*))?")
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}


class Shown(NamedTuple):
    """A cell as text, and whether the spreadsheet shows just that."""

    text: str
    exact: bool


class _Part(NamedTuple):
    text: str
    is_code: bool


def shown(value: Typed, number_format: str | None) -> Shown:
    """`value` under an Excel number format, or under none if the format is not known.

    A format that would round the value or that is not understood gives all of the value, and is not exact.
    Dates are always written as 2024-01-31, since their order on the screen depends on the computer.
    """
    if isinstance(value, datetime.date):
        return _date(value, number_format or "")
    if isinstance(value, datetime.time | datetime.timedelta):
        return _clock(value, _parts((number_format or "").split(";")[0]))
    number = Decimal(repr(value))
    # Excel keeps 15 digits of a fraction. The rest, as in 0.30000000000000004, is the noise of binary.
    number = (number if number == number.to_integral() else Decimal(f"{value:.15g}")).normalize()
    if number_format is None:
        return Shown(f"{number:f}", exact=False)
    sections = number_format.split(";")
    if number < 0 and len(sections) > 1:
        # Brackets or a colour may stand for the sign there, and the sign must not be lost.
        text = f"-{_number(-number, _parts(sections[0])).text}"
        return Shown(text, text == _number(-number, _parts(sections[1])).text)
    result = _number(abs(number), _parts(sections[0]))
    return Shown("-" * (number < 0) + result.text, result.exact and (bool(number) or len(sections) < 3))


def _parts(section: str) -> list[_Part]:
    return [
        _Part(token[token.lastgroup], token.lastgroup == "code")
        for token in _TOKEN.finditer(section)
        if token.lastgroup
    ]


def _number(number: Decimal, parts: list[_Part]) -> Shown:
    plain = Shown(f"{number:f}", exact=False)
    codes = [part.text for part in parts if part.is_code and part.text != "%"]
    if [part.text.lower() for part in parts] in (["general"], ["@"]):
        return Shown(plain.text, exact=True)
    if any(not part.is_code and part.text in "Ee/[" for part in parts if part.text):
        return plain
    if _Part("%", True) in parts:
        number = number.scaleb(2)
    digits, _, decimals = f"{number:f}".partition(".")
    if len(codes) == 1 and (pattern := _PLAIN_NUMBER.fullmatch(codes[0])) and not codes[0].endswith(","):
        whole, fraction = pattern["whole"], pattern["fraction"] or ""
        decimals = decimals.ljust(fraction.count("0"), "0")
        digits = (digits.lstrip("0") if decimals else digits).zfill(whole.count("0"))
        digits = re.sub(r"\B(?=(?:[0-9]{3})+$)", ",", digits) if "," in whole else digits
        pieces, exact = [f"{digits}.{decimals}" if decimals else digits], len(decimals) <= len(fraction)
    elif codes and not decimals and set("".join(codes)) <= {"0", "#"}:
        pieces, exact = _spread(digits, codes), True
    else:
        return plain
    filled = iter(pieces)
    text = "".join(next(filled) if part.is_code and part.text != "%" else part.text for part in parts)
    return Shown(text.strip(), exact)


def _spread(digits: str, codes: list[str]) -> list[str]:
    """Digits dealt from the right over a pattern such as 000-00-0000."""
    pieces = []
    for code in reversed(codes[1:]):
        pieces.append(digits[-len(code) :].zfill(code.count("0")))
        digits = digits[: -len(code)]
    return [digits.zfill(codes[0].count("0")), *reversed(pieces)]


def _date(value: datetime.date, number_format: str) -> Shown:
    text = str(value).removesuffix(" 00:00:00")
    iso = "yyyy-mm-dd hh:mm:ss"[: len(text)]
    return Shown(text, "".join(part.text for part in _parts(number_format.split(";")[0])).lower() == iso)


def _clock(value: datetime.time | datetime.timedelta, parts: list[_Part]) -> Shown:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    total = value.total_seconds()
    hours, rest = divmod(abs(total), 3600)
    whole = f"{'-' * (total < 0)}{hours:02.0f}:{rest // 60:02.0f}:{rest % 60:06.3f}".removesuffix(".000")
    codes = [part.text.lower() for part in parts if part.is_code]
    units = [code.strip("[]")[0] for code in codes if code != "am/pm"]
    if not units or not set(units) <= _SECONDS_IN.keys() or total < 0 or total % _SECONDS_IN[units[-1]]:
        return Shown(whole, exact=False)
    if not codes[0].startswith("[") and total >= (24 if units[0] == "h" else 60) * _SECONDS_IN[units[0]]:
        return Shown(whole, exact=False)

    def written(code: str) -> str:
        if code == "am/pm":
            return "AM" if hours < 12 else "PM"
        unit = code.strip("[]")
        amount = int(total) // _SECONDS_IN[unit[0]]
        if unit[0] == "h" and "am/pm" in codes:
            amount = (amount - 1) % 12 + 1
        return str(amount if unit[0] == units[0] else amount % 60).zfill(len(unit))

    return Shown("".join(written(part.text.lower()) if part.is_code else part.text for part in parts), True)
