"""Where someone lives and when they were born."""

import re
from collections.abc import Iterator

from databuild.privacy.rules import Rule, Text, apply
from databuild.privacy.spans import ACCENTS, HAN, Span

_MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?)"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th)?"
_DATE = (
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|(?:19|20)[0-9]{6}"
    r"|[0-9]{2,4} ?年 ?[0-9]{1,2} ?月(?: ?[0-9]{1,2} ?[日号]?)?"
    rf"|{_DAY}(?: of)?[ -]{_MONTH}(?:,?[ -][0-9]{{2,4}})?|{_MONTH} {_DAY}\b(?:,? [0-9]{{4}})?"
)
_LETTER = f"A-Za-z\u00c0-\u024f\u0370-\u04ff{ACCENTS}"
_WORD = rf"(?![a-z\u00df-\u00ff])[{_LETTER}][{_LETTER}'-]{{1,24}}+"
_NUMBER = r"(?<![\w.:/-])[0-9]{1,5}[A-Za-z]?"
_STREET_TYPES = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Pl|Terrace|Way|Parkway|Pkwy"
    "|Highway|Hwy|Square|Crescent|Close|Circle|Gardens|Mews|Trail|Grove|Crossing|Plaza|Heights|Ridge|Alley"
    "|Quay|Parade|Esplanade|Marg|Nagar"
)
# Most languages of northern Europe join the type to the street's name, and those of the south put it first.
_ENDINGS = (
    "strasse|straße|str|weg|platz|allee|gasse|straat|gracht|laan|plein|gatan|vägen|gade|vej|stræde"
    "|veien|vegen"
    "|gata|katu|kuja|ntie|braut|stræti|utca|útja|tér|ulica|cesta"
)
_BEGINNINGS = "Calle|Avenida|Avda|Paseo|Rua|Travessa|Viale|Via|Piazza|Corso|Strada|Rue|ul"
_FLAT = r"(?i:apt|apartment|suite|ste|unit|flat|floor|#)\.? ?#?[0-9][0-9A-Za-z-]{0,5}"
_POSTCODE = r"(?:[A-Z]{2} )?[0-9]{4,6}(?:-[0-9]{4})?\b|[A-Z]{1,2}[0-9][0-9A-Z]? ?[0-9][A-Z][A-Z0-9]\b"
_BREAK = r"(?:, |,?(?:\r?\n[ >,]{0,8}){1,2})"
_TOWN = (
    rf"(?:\.?(?:{_BREAK}| ){_FLAT})?(?:(?:(?:{_BREAK}| )(?:[0-9]{{4,5}} )?{_WORD}){{1,7}}(?:{_BREAK}"
    rf"| )(?:{_POSTCODE})"
    rf"|(?:, (?:[0-9]{{4,5}} )?{_WORD}(?: {_WORD})?){{0,2}}(?:,? (?:{_POSTCODE}))?)"
)


def _is_street(value: str) -> bool:
    """A number and words, unlike a network or memory address, or a sentence about one."""
    if re.search(
        r"0x|://|@|[0-9]\.[0-9]|:[0-9]|[=({]|\b(?:bytes?|bits?|is|in|not|the|for|to|of|and|per|an)\b", value
    ):
        return False
    return bool(
        re.search(r"\b[0-9]{1,5}[A-Za-z]?\b", value)
        and re.search(r"[^\W\d]{3,}.* ", value + " ")
        and " " in value
    )


_RULES = (
    Rule(
        "birth-date",
        "BIRTH_DATE",
        "A date after a word such as 'born'.",
        r"(?:(?i:birth[ _]?(?:date|day)?|(?<![a-z])(?:d\.?o\.?b\.?|born|b-?day))|出生(?:日期|年月日?|于)?"
        r"|生日|生于)"
        r"(?: ?\([A-Za-z/.-]{6,12}\))?"  # the format that a form asks for
        rf"""(?i: is| was| on| of|'s)?[是为]?[\s"'\\:=>(*|`]{{0,8}}({_DATE})""",
        "birth|dob|d.o.b|born|bday|b-day|生",
        lines=2,
        reach=20,
    ),
    Rule(
        "chinese-birth-date",
        "BIRTH_DATE",
        "A date before 出生.",
        rf"(?<![0-9])({_DATE})(?=出?生)",
        "生",
    ),
    Rule(
        "street",
        "ADDRESS",
        "A house number and an English street name.",
        rf"(?:{_FLAT}, )?{_NUMBER},? (?:[NSEW]\.? )?"
        rf"(?:(?:{_WORD}|[0-9]{{1,3}}(?:st|nd|rd|th)) ){{1,3}}"
        rf"(?<!Google )(?<!Hard )(?<!USB )(?<!Connection )(?:{_STREET_TYPES})\b(?:\.(?=,))?"
        rf"(?: [NS][EW]\b)?{_TOWN}",
        "|".join(f"_{name}_" for name in _STREET_TYPES.lower().split("|")),
        lines=6,
        reach=120,
    ),
    Rule(
        "street-with-unit",
        "ADDRESS",
        "Any street, when the number of a flat, or a US state and ZIP code, follows.",
        rf"{_NUMBER}(?: [0-9]{{1,5}})? {_WORD}\.?(?: (?:[{_LETTER}'-]{{1,24}}+|[0-9]{{1,4}})\.?){{0,5}}?"
        rf"(?=(?:{_BREAK}| )(?:Apt|Apartment|Suite|Ste|Flat)\.? [0-9]"
        rf"|(?:, |\n){_WORD}(?: {_WORD}){{0,2}}, [A-Z]{{2}} [0-9]{{5}}\b){_TOWN}",
        "_apt_|_suite_0|_ste_|_flat_0|apartment|_00000_",
        lines=6,
        reach=200,
    ),
    Rule(
        "european-street",
        "ADDRESS",
        "A street in another European language, with its house number.",
        rf"(?:{_NUMBER} )?(?<![{_LETTER}])(?:(?={_WORD})(?:{_WORD} "
        rf"){{0,2}}[{_LETTER}-]{{0,24}}(?i:{_ENDINGS})\.?"
        r" [0-9]{1,4}[a-z]?\b"
        rf"|[0-9]{{1,4}},? (?i:rue|avenue|boulevard|chemin) (?:d[eu]s? |la |l'){{0,2}}{_WORD}(?: {_WORD})?"
        rf"|(?:{_BEGINNINGS})\.? (?:(?:d[a-z]{{1,4}} )?{_WORD},? ){{1,3}}[0-9]{{1,4}}\b"
        rf"(?!\.[0-9])(?:(?=,)|(?<![0-9]{{4}})(?! [a-z]))){_TOWN}",
        "|".join(
            f"{word} |{word}. "
            for word in f"{_ENDINGS}|{_BEGINNINGS}|avenue|boulevard|chemin".lower().split("|")
        ),
        lines=6,
        reach=90,
        needs=re.compile(r" [0-9]{1,4}[a-z]?\b|[0-9],? [RrAaBbCc]"),
    ),
    Rule(
        "post-box",
        "ADDRESS",
        "A post office box, or an address of the US forces.",
        rf"(?:P\.? ?O\.? Box [0-9]{{1,6}}|(?:PSC|Unit) [0-9]{{1,5}},? Box [0-9]{{1,5}}"
        rf"|US[A-Z]{{1,3}} {_WORD}(?=\s[ADF]PO ))" + _TOWN,
        "_box_0|po a",
        lines=3,
        reach=50,
    ),
    Rule(
        "labelled-address",
        "ADDRESS",
        "What follows 'address:', 'lives at' or 'ship to'.",
        r"(?i:(?:address(?:[ _]?line)?1?|addr|street"
        r"|(?:ship|deliver|bill)(?:ped|ed)?(?: it)?[ _]to)\\?[\"']?(?: is:?| ?[:=])"
        r"|\b(?:lives?|living) at|(?:ship|deliver)(?:ped|ed|s)?(?: it)? to) ?\\?[\"']?"
        r"""((?:[^\n"'\\.;?!<]|\.(?=,| [0-9])){6,100}+)""",
        "addr|street|ship|deliver|bill|_live|living",
        _is_street,
    ),
    Rule(
        "chinese-street",
        "ADDRESS",
        "A Chinese street with its house number.",
        rf"(?:(?<![{HAN}])(?![{HAN}]{{0,8}}[是在到为往])|(?<=[是在到为往址]))"
        rf"(?:(?![是在到为往])[{HAN}]){{2,24}}(?:路|街|大道|巷|弄|胡同|小区|花园"
        r"|村) ?[0-9一二三四五六七八九十]{1,5} ?[号弄栋幢]"
        rf"(?:[{HAN}]{{0,8}}?[0-9A-Z-]{{1,6}} ?(?:号楼|单元|[号栋幢室层楼座])){{0,4}}(?:[0-9]{{3,4}}\b)?",
        "号|弄|栋|幢",
        lambda value: not re.search("链路|线路|电路|思路|通路|回路", value),
    ),
    Rule(
        "labelled-chinese-address",
        "ADDRESS",
        "What follows 地址 or 寄到.",
        rf"(?:地址|住址|住在|寄到|送到)[是为: \"]{{0,4}}([{HAN}]{{2,8}}[省市区县][{HAN}0-9A-Za-z-]{{3,40}})",
        "址|住在|寄到|送到",
    ),
)


def find_addresses(text: Text) -> Iterator[Span]:
    return apply(_RULES, text)
