"""Numbers that identify someone. Alone they must pass a check; after a cue their shape is enough."""

import re
from collections.abc import Iterator
from functools import partial
from string import ascii_lowercase

from databuild.privacy.personal.presidio import recognize
from databuild.privacy.rules import Rule, Text, apply
from databuild.privacy.spans import Span, words

_ALONE = r"(?<![\w.+/#$-])"
_END = r"(?![\w]|[.-][0-9])"
_PHONE_END = rf"(?:{_END}|(?=x[0-9]{{1,5}}\b))"
# Between a cue and its value: `": "`, ` number is `, `号码是`.
_LINK = (
    r"(?i:[ _-]?(?:number|num|no\.?|nr|id|#))?(?:号码?)?(?i: is| was| of| at| on"
    r"""|'s)?[是为]?[\s"'\\:=>(\[*|`]{0,8}"""
)


def _digits(value: str) -> str:
    return re.sub("[^0-9]", "", value)


def _is_real(value: str) -> bool:
    digits = _digits(value)
    return len(set(digits)) > 2 and digits not in "01234567890" and digits not in _TEST_CARDS


def _is_phone(value: str) -> bool:
    is_date = re.match(
        r"(?:19|20)[0-9]{2}([-./])[01][0-9]\1[0-3][0-9]|\+?[0-9]{5,}\.[0-9]+$|[0-9]+\.[0-9]+$"
        r"|(?:[0-9]{1,3}\.){3}[0-9]{1,3}$",
        value,
    )
    return 7 <= len(_digits(value)) <= 17 and _is_real(value) and not is_date


def _is_chinese_id(value: str) -> bool:
    total = sum(int(digit) * 2 ** (17 - index) for index, digit in enumerate(value[:17]))
    return "10X98765432"[total % 11] == value[17].upper()


_TEST_CARDS = words("4242424242424242 4111111111111111 378282246310005 4012888888881881 5555555555554444")
_PHONE = r"((?:\+|\b|(?=\())\(?[0-9]{1,15}\)?(?:[ .-]{0,2}\(?[0-9]{1,10}\)?){0,6})(?!(?!x[0-9])[\w:])"
_BEFORE_LETTER = [f"000{letter}_" for letter in ascii_lowercase]
_PROVINCES = "京津沪渝冀豫云辽黑湘皖鲁苏浙赣鄂桂甘晋蒙陕吉闽贵粤青藏川宁琼"
_THREE_DIGITS = re.compile("[0-9][ .()A-Z-]{0,8}[0-9][ .()A-Z-]{0,8}[0-9]")
_labelled = partial(Rule, lines=3, reach=20, needs=_THREE_DIGITS)
_BY_SHAPE_OR_CUE = (
    _labelled(
        "labelled-phone",
        "PHONE",
        "A number after a word such as 'phone' or 'fax'.",
        r"(?:(?i:(?:phone|mobile|msisdn|whatsapp|hotline|landline|tel[eé]f[oó]n[oe]?|téléphone|celular|handy"
        r"|contact(?=[ _]?n[uo])|callback(?= n)|(?<![a-z])(?:tel|cell|fax|mob|ph))\.?)"
        rf"|手机|电话|座机|手機|電話|联系方式|致电|拨打|打给|전화){_LINK}{_PHONE}",
        "phone|mobile|msisdn|whatsapp|hotline|landline|_tel|tél|_cel|handy|contact|callback|전화|_fax"
        "|_mob|_ph_|_ph0|手|电|座机|電話|联系|拨打|打给",
        _is_phone,
    ),
    Rule(
        "called-phone",
        "PHONE",
        "A number that someone calls or texts.",
        r"(?i:\b(?:(?:call|text|ring|reach|phone|whatsapp|contact)(?:ed)? (?:[a-z]{2,15} ){1,3}(?:at|on)"
        r"|(?:call|text|ring|dial)(?: me| him| her| back)?|(?:called|calls?|calling|texted) from"
        r"|(?:my|his|her|their|customer's|contact) (?:new )?number(?: is|:)?"
        rf"|(?:sms|otp|texts?) (?:[a-z]{{2,9}} ){{0,2}}to)) {_PHONE}",
        "_call_|_calls_|_called_|calling|_text_|_texts_|texted|_ring|reach|phone|whatsapp|contact|dial"
        "|number|sms|otp",
        _is_phone,
        needs=_THREE_DIGITS,
    ),
    _labelled(
        "labelled-card",
        "CARD",
        "A long number after a word such as 'card'.",
        r"(?:(?i:card(?:\W{1,3}(?:the |its )?number)?|visa|amex|(?<![a-z])(?:cc|pan)|pa(?:id|y"
        r"|ying) (?:with|by)|charged?)"
        rf"|卡){_LINK}((?:[2-6][0-9]{{3}}|1800)(?:[ .-]?[0-9]){{8,15}}){_END}",
        "card|visa|amex|_cc|_pan|paid|pay|charge|卡",
        _is_real,
    ),
    _labelled(
        "labelled-iban",
        "IBAN",
        "An account number after the word IBAN.",
        rf"(?i:iban){_LINK}([A-Za-z]{{2}}[0-9]{{2}}(?: ?[A-Z0-9]| ?[a-z]{{4}}(?= ?[0-9])){{11,30}})\b",
        "iban",
    ),
    Rule(
        "grouped-card",
        "CARD",
        "Four groups of four digits, near a word about payment.",
        rf"{_ALONE}[2-6][0-9]{{3}}(?:[ -][0-9]{{4}}){{3}}{_END}",
        "card|visa|卡|payment|charge",
        _is_real,
        lines=3,
        reach=200,
    ),
    _labelled(
        "labelled-ssn",
        "SSN",
        "A number after 'SSN' or 'social security'.",
        rf"(?i:(?<![a-z])(?:ssn|itin|sin)|social(?:[ _]security)?){_LINK}"
        rf"([0-9]{{3}}[ .-]?[0-9]{{2,3}}[ .-]?[0-9]{{3,4}}){_END}",
        "_ssn|_itin|_sin_|_sin0|social",
        _is_real,
    ),
    Rule(
        "chinese-id",
        "ID_NUMBER",
        "A Chinese resident's number whose check digit fits.",
        r"(?<![\w.])[1-8][0-9]{5}(?:19|20)[0-9]{2}[01][0-9][0-3][0-9]{4}[0-9Xx]\b",
        "00000000000000000",
        accept=_is_chinese_id,
    ),
    _labelled(
        "labelled-id",
        "ID_NUMBER",
        "A number after the name of a document, such as 'passport'.",
        r"(?:(?i:passport|driv(?:er'?s?|ing)[ _]licen[cs]e|national[ _](?:id|insurance)|id[ _]?card"
        r"|tax(?:payer)?[ _]?(?:id(?:entification)?|file|number)|aadhaa?r"
        r"|licen[cs]e[ _]plate|medicare|(?:employee|patient|student|staff)[ _]?(?:id|number|no)|personnummer"
        r"|codice fiscale|steuer-?id|(?:insurance|policy|member(?:ship)?|identity|resident)[ _](?:id|number"
        r"|no)|medical record|voter id"
        r"|(?<![a-z])(?:nino|ni number|nhs|cpf|dni|nie|nric|hkid|pesel|bsn|ein|mrn|vin|tfn|tin|nif|nir|curp"
        r"|rfc(?= [A-Z]{4})|rut|cnpj|ppsn|cpr|oib|nik|snils))|주민등록번호|マイナンバー|身份证|身分證|医保"
        r"|护照|驾驶证|驾照|社保|证件|工号|学号)"
        rf"{_LINK}((?:[A-Z]{{1,5}}[ -]?)?[0-9](?:[0-9A-Z]|[ .-](?=[0-9])|[ -][A-Z]\b|x\b){{4,22}})(?!\w)",
        "passport|licen|national|card|tax|aadha|medicare|employee|patient|student|staff|personn|fiscale"
        "|_nino|ni n|_dni|_nie|_nif|_nir|_nik|snils"
        "|_nhs|_cpf|_nric|hkid|pesel|_bsn|_ein|_mrn|_vin|steuer|insur|policy|member|identity|resident"
        "|medical|voter|_tfn|_tin"
        "|curp|_rfc|_rut|cnpj|ppsn|_cpr|_oib|주민|マイ|證|医保|证|护照|驾照|社保|工号|学号",
        _is_real,
    ),
    Rule(
        "national-id",
        "ID_NUMBER",
        "A personal number in the format of Brazil, Britain, India, Italy, Mexico, Korea, Hong Kong or "
        "Singapore.",
        rf"{_ALONE}(?:[0-9]{{3}}\.[0-9]{{3}}\.[0-9]{{3}}-[0-9]{{2}}|[A-Z]{{2}}(?: [0-9]{{2}}){{3}} [A-D]"
        r"|[A-Z]{3}P[A-Z][0-9]{4}[A-Z]"
        r"|[A-Z]{6}[0-9]{2}[A-Z][0-9]{2}[A-Z][0-9]{3}[A-Z]"
        r"|[A-Z]{4}[0-9]{6}[HM][A-Z]{5}[0-9A-Z][0-9]"
        r"|[0-9]{2}[01][0-9][0-3][0-9]-[1-4][0-9]{6}|[A-Z]{1,2}[0-9]{6}\([0-9A]\)"
        rf"|[STFG][0-9]{{7}}[A-Z]){_END}",
        "|".join(["000_000_00_|_00_00_00_|0_0000000_|000000_0_|000000_a_|000000h|000000m", *_BEFORE_LETTER]),
        reach=16,
    ),
    _labelled(
        "bank-account",
        "ACCOUNT",
        "A number after 'account number', 'routing' or the like.",
        r"(?:(?i:bank[ _]?account|account(?=[ _]?(?:n[uo]|#)| [0-9]{8})|aws[ _]account|acct|routing"
        r"|sort[ _]code|imei)|银行账[号户]|收款账[号户])"
        rf"{_LINK}([0-9](?:[ -]?[0-9]){{5,21}}){_END}",
        "account|acct|routing|sort code|sort_code|imei|账",
        lambda value: _is_real(value) and value != "123456789012",
    ),
    Rule(
        "coordinates",
        "ADDRESS",
        "A latitude and a longitude.",
        r"""(?i:\b(?:gps|coordinates|coords|location|lat(?:itude)?(?:/l\w{2,8})?)|坐标|定位)[^\n0-9-]{1,20}"""
        r"(-?[0-9]{1,3}\.[0-9]{4,15}[^\n0-9]{1,18}[0-9]{1,3}\.[0-9]{4,15})",
        "gps|coord|location|_lat|坐标|定位",
    ),
    Rule(
        "number-plate",
        "ID_NUMBER",
        "A Chinese number plate.",
        rf"[{_PROVINCES}][A-Z][· ]?(?=[A-Z]{{0,2}}[0-9])[A-Z0-9]{{5,6}}\b",
        "|".join(_PROVINCES),
    ),
)

# What these match still has to pass the presidio recognizer for the rule.
_CANDIDATES = (
    Rule(
        "spanish-id",
        "ID_NUMBER",
        "A Spanish DNI whose check letter fits.",
        rf"{_ALONE}[0-9]{{8}}-?[A-Z]{_END}",
        "00000000",
    ),
    Rule(
        "card",
        "CARD",
        "A card number whose check digit fits.",
        rf"{_ALONE}(?:[2-6][0-9]{{3}}|1800)(?:[0-9]{{9,15}}"
        rf"|([ -])[0-9]{{4,6}}\1[0-9]{{4,5}}(?:\1[0-9]{{3,4}})?){_END}",
        "000000000000|0000_0000",
    ),
    Rule(
        "iban",
        "IBAN",
        "An IBAN whose check digits fit.",
        r"(?<![A-Za-z0-9])(?:[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]){11,32}"
        r"|[a-z]{2}[0-9]{2}(?:[a-z]{4})?[0-9]{10,24})(?![A-Za-z0-9])",
        "0000000|0000_0000",
    ),
    Rule(
        "ssn",
        "SSN",
        "A number in the form of a US social security number.",
        rf"{_ALONE}[0-9]{{3}}-[0-9]{{2}}-[0-9]{{4}}{_END}",
        "000_00_0000",
    ),
    Rule(
        "international-phone",
        "PHONE",
        "A phone number with a country code.",
        rf"(?<![\w+)\]])\+[1-9][0-9]{{0,14}}(?:[ .-]?\(?[0-9]{{1,10}}\)?){{0,6}}{_PHONE_END}",
        "|".join(f"+{digit}" for digit in "123456789"),
    ),
    Rule(
        "us-phone",
        "PHONE",
        "A North American phone number.",
        rf"{_ALONE}(?:1[ .-])?(?:\([2-9][0-9]{{2}}\) ?[0-9]{{3}}[ .-]|[2-9][0-9]{{2}}([.-])[0-9]{{3}}\1"
        rf"|(?<![0-9] )[2-9][0-9]{{2}} [2-9][0-9]{{2}} (?![0-9]{{4}} [0-9]))[0-9]{{4}}{_PHONE_END}",
        "000_0000",
    ),
    Rule(
        "mobile-phone",
        "PHONE",
        "A mobile number of Britain, Germany, France, Australia, Japan or Korea.",
        rf"{_ALONE}0(?:[4-7][0-9]{{8}}|[17-9][0-9]{{9}}){_END}",
        "_0000000000",
    ),
    Rule(
        "national-phone",
        "PHONE",
        "A phone number that starts with 0 and fits a country's numbering plan.",
        rf"{_ALONE}(?<![0-9][ :])(?:\(0[1-9][0-9]{{0,3}}\) ?|0[1-9][0-9]{{0,3}}[ .-]"
        r"|00[1-9][0-9]{0,2} )[0-9]{2,8}(?:[ .-][0-9]{2,8}){0,3}(?![\w:]| [0-9]|[.-][0-9])",
        "00_00_00|00_000|0__000",
    ),
    Rule(
        "chinese-phone",
        "PHONE",
        "A Chinese mobile number.",
        rf"{_ALONE}(?:86[ -]?)?1[3-9][0-9]([ -]?)[0-9]{{4}}\1[0-9]{{4}}{_END}",
        "00000000000|000_0000",
    ),
)
_COUNTED = re.compile(
    r"(?:(?:\b|_)(?:id|ids|run|job|build|order|invoice|tracking|trace|seed|size|offset|ts|timestamp|inode"
    r"|nonce|serial|sku|isbn|part|total|count|bytes|value|shape|dims?|sizes)"
    r"|[a-z]{3}id|订单号?|编号|流水号|单号)(?: number| no)?\W{0,4}$"
)
_UNIT = re.compile(r" ?(?:bytes|[kmg]i?b|[mnu]s|rows|records|tokens|字节|条|行)(?![a-z])")


def find_numbers(text: Text) -> Iterator[Span]:
    found = list(apply(_BY_SHAPE_OR_CUE, text))
    yield from found
    yield from _checked(text, {span[:2] for span in found})


def _checked(text: Text, found: set[tuple[int, int]]) -> Iterator[Span]:
    for rule in filter(text.keywords.__contains__, _CANDIDATES):
        for match in rule.matches(text):
            value, start = match[0], match.start()
            if match.span() in found or not _is_real(value):
                continue
            if rule.kind == "PHONE" and not (_is_phone(value) and len(_digits(value)) > 8):
                continue
            if (
                rule.kind not in ("IBAN", "ID_NUMBER")
                and value[0] not in "+("
                and (_COUNTED.search(text.before(start, 24)) or _UNIT.match(text.after(match.end(), 10)))
            ):
                continue
            hits = recognize(rule, value.upper())
            if not hits and value[0] == "+" and _is_grouped(value):
                hits = [(0, len(value))]
            yield from (rule.span(start + first, start + last) for first, last in hits)


def _is_grouped(number: str) -> bool:
    """Written as people write a phone number, though too long or short for its country."""
    return re.fullmatch(r"\+[0-9]{1,3}(?:[ -]\(?[0-9]{1,8}\)?){2,5}", number) is not None
