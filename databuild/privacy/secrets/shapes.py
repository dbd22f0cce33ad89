"""What a value looks like by itself: a random token, a password, a word, or a piece of code."""

import base64
import re
from functools import lru_cache
from operator import add
from typing import NamedTuple
from urllib.parse import unquote

from databuild.privacy.lexicon import is_ordinary, is_tool
from databuild.privacy.spans import words

# For each letter, those that commonly follow it in English words and identifiers.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxyz baeijlorsuy cacehiklorstuy dabdegilorsuvy eabcdefgijlmnpqrstvwxy faefilortuy "
    "gaeghilmnorsu haeimortuy iabcdefgklmnoprstvxz jaeosu kaeinsu labdefilostuvy mabdeilmopsuy "
    "nacdefgiklnopstuvy oabcdfgijklmnoprstuvwx paehiloprstuy qlu rabcdefgiklmnoprstuvy sacehiklmnopqstuwy "
    "tacefhilmoprstuwy uabcdefgilmnprst vaeio waehinors xaceipt ylmnopst zaeio"
)
_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:])
PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
UNUSUAL_WORD = re.compile(r"(?<![^\s(`|,])(?=[^\s()`]{0,300}[0-9])[^\s()`]{8,}+")
"""A long word with a digit in it, which no description of a secret has."""

_STAND_IN = re.compile(
    r"""^(?:<[^<>]*>(?:\.[a-z].*)?|<[a-z_-]*|\[[A-Za-z_ .-]*\]?|\$\{[\w{ ].*|\$\((?:<.*|[\w./-]*(?:[ )].*)?)
        |\{\{.*|\#\{.*|\{[\w.\[\]'"!:()-]*\}|%\(?\w+\)?[%s]|%[+\#]?[a-z]|\$[0-9]|\$[A-Z_][A-Z0-9_]*
        |\$[a-z_][A-Za-z_]*(?:(?:->|[.:\[]).*)?|[:@][a-z_]+|__\w+__|![A-Za-z][a-z]+|\W*|[0-]+
        |(?:String|Int|ID)!|\*[a-z]+\*|\?[A-Za-z][a-z.]+|yyy+
        |\$[A-Z]+_[A-Z_]+[-/:.].*|%?env\([\w:]+\)%?|%[a-z]+[._][a-z._]+%|\[[a-z]+\(.*\)\]|whsec_|[a-z]{2,3}_(?:[a-z]+_)?)$
    |(?i:(?:your|insert|replace|enter|paste|put|add)[-_ ]|your[a-z]*$|x{3,}$|dummy|replace[-_]?me
        |change[-_ ]?(?:me|this)(?![0-9]{4})
        |(?:env|vault|op|arn|ref\+\w+|file|secretsmanager):|enc[(\[])|anonymous@$""",
    re.VERBOSE | re.ASCII,
)
_STAND_IN_PART = re.compile(
    r"(?=[-_ xX*.rRpPeEaA…$\[%<])(?:(?i:[-_]your[-_]|[-_ ]here$|x{6}|[-_.]x{3,}$|redacted|placeholder"
    r"|example(?!\.)|abcdefghij)|\*{3}|\.{3}|…|\$\{[\w.]+\}|\[(?:a-z|A-Z|0-9)|%s\W{1,3}0?%s|AaBbCcDd"
    r"|<[A-Z_]+_[0-9]+>|A-Za-z|a-zA-Z| \$?\{\w| \$[A-Z]+_[A-Z_]+$)",
    re.ASCII,
)
_CODE = re.compile(
    r"""[*&!+]{0,2}[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][\w$]*)*(?:!?[(\[<{].*|[!?])?
    |[(\[{].*|/[\^\[(].*|\^.*\$""",
    re.VERBOSE | re.ASCII,
)
_EXPRESSION = re.compile(
    r"\(\)|::[A-Za-z]{2}|[a-z]{2}\.[A-Za-z]{3}\w*[(\[]|^[!*&]{0,2}[a-z]{2,}(?:\.[a-z]+)*\.[A-Z]{2}\w*!?$"
    r"|^[!*&][a-z]{2}\w*\.[A-Za-z]{2}|[a-z]{3}[!?]\.[a-z]{3}|^[!*&+][a-z]{2,}(?:64)?[A-Z][a-z]{2}[A-Za-z]*(?:64)?$"
)
_PATH = re.compile(
    r"(?:(?:[a-z+]{2,16}:|(?=//[\w.-]+[:.][\w.]+/))//|~/|\.{1,2}/|[A-Z]:\\)\S*"
    r"|(?:/[a-z_.][\w.-]*)+/?|//[0-9a-f]{64}|@?[a-z_.-]+(?:/[a-z_.][\w.-]*)+"
    r"|[\w./@+-]+\.(?:py|[cm]?[jt]sx?|jsonl?|ya?ml|toml|txt|md|pem|key|env|ini|conf|cfg|go|rs|rb|java"
    r"|sh|html|php|log|crt|p12|jks|pub|csv|xml|sql|com|org|net|io|css|png|jpg|svg"
    r"|so(?:\.[0-9]+)*|zip|t?gz|whl|xlsx|pdf|jar)(?:(?::L?[0-9]+)*|-[0-9]+-.*)"
    r"|[\w./@+-]+\.[a-z]{1,6}(?:#L[0-9L-]+|:[0-9]+:\S*)|[A-Za-z_]{3}[\w.]*\.(?:c|h|sdk|swift|kt|cs|cpp)"
)
_TERM = re.compile(
    r"""(?:sha|md|aes|rsa|hs|rs|es|ps|utf|base|argon|pbkdf|oauth|ed|x|ec|u?int|float|ipv|http|tls|ssl|python
        |node|rfc|iso|cve|pkcs|win|gpt|log|cl|auth|java|php|pep|uuidv?|ntlmv|wpa|fido|chacha|saml|secp|wcag
        |[bs]crypt|n?(?:var)?char|blake|[hikopsuv]|(?:scram|hmac|pbkdf2)[-_]sha)[-_ #]?[0-9][0-9.-]{0,9}
        (?:[a-z]{1,2}[0-9]?|url|array|string)?(?:[-_/][a-z]+[0-9]{0,4}){0,3}
    |[v^~(]?[0-9]+(?:[.:/-][0-9]+)+(?:[a-z]{1,2}|\+|[-+][a-z]+[0-9.]*)?|(?:\w+=)?[0-9]{4}-[0-9-]{5}t[0-9:.+z-]+
    |~?[0-9]{1,4}(?:\.[0-9]{1,3})?[-+]?(?:[kmg]?b(?:its)?/s|[a-z]{1,2}|min|[a-z]+s|char|bit|byte|digit|day|character)
    |\+?0[xo][0-9a-f]{1,16}|[0-9]+(?:[.x*/+][0-9]+)+(?:ms)?|[0-9]{2,5}/[a-z][\w/:.-]*|[0-9]+\*[a-z]+\.[a-z]+|1password
    |(?-i:(?:[a-z_]{2,}\.){3,}[a-z_]+[0-9]{0,3}|[a-z]+\|[a-z|]+[|:][a-z|:,0-9]+)  # a module, or form rules
    |(?:(?:[0-9a-f]{7,40}|head)(?:[~^+][0-9]{0,3})?\.{2,3}\S*|[0-9a-f]{7,40}[~^][0-9]{0,3})  # git revisions
    |(?-i:[0-9a-f]{2}/[0-9a-f]{6,38}(?:/[0-9]*)?)|[~<>]?\$[0-9][0-9,.-]*[kmb]?|[0-9.]{1,6}%|\.[a-z]+\.\w+
    |[-dl](?:[r-][w-][xst-]){3}[@+]?|[0-9]\.[0-9]+e[-+][0-9]+|[a-z]+controller\#[a-z_]+|tls_\w+_sha[0-9]+
    |[a-z]{2}_[a-z]{2}\.(?:utf|iso)[0-9-]+|\#[0-9a-f]+|[0-9]+\#[a-z_]+-?[0-9]+|--?[a-z][a-z-]*(?:=.*)?
    |(?-i:@?[a-z][a-z0-9/+-]*(?=@[0-9]+\.[0-9]+\.)|[a-z/-]+)@(?:[v^~]?[0-9]{1,2}(?:\.\w+)*|[0-9a-f]{7,})
    |(?-i:[A-Z]{2}[0-9]{2}[A-Z]{0,4}[0-9]{10,24}|[a-z]+/[A-Z_]+|@[a-z.-]+(?::[0-9]+)?)
    |(?=.*[.-][0-9])(?!.*[a-z]{3})[0-9.mlhvcsqtaz-]+  # the outline of an SVG icon
    |(?-i:[a-z-]{4,}-[0-9b-df]{8,10}-[b-df-hj-np-tv-xz24-9]{5})  # a Kubernetes pod
    |(?:ctrl|cmd|alt|shift)\+.*|\+?(?:%[a-z]{1,2}[0-9]*\W{0,2})+(?:[a-z]{3})?|[0-9%~–-]*[%–][0-9%~–-]*|u\+[0-9a-f]{4,5}(?:\W.*)?
    |(?:a?l?gpl|bsd|apache|mpl|cc)-[\w.-]+|(?:[a-z-]+@\^?)?v?[0-9]+\.[0-9]+\.[0-9]+[-+][a-z0-9.+-]+
    |[0-9]{4}-[01][0-9]-[0-3][0-9](?:[-_][\w-]+|(?:t[0-9:.z]+)?\|[a-z]+)|(?:[0-9]{1,3}[hm]){1,2}[0-9.]{1,6}s""",
    re.VERBOSE | re.IGNORECASE,
)
_TERM_IN_NAME = re.compile(
    r"""(?:(?<![A-Za-z0-9])|(?<=[a-z])(?=[A-Z]))(?i:v[0-9]{1,2}(?:_5)?
    |(?:[biufx]|base|arm|amd|u?int|float|utf)(?:8|16|32|64|86)|(?:sha|aes|rsa|[hre]s)-?(?:1|128|256|384|512)
    |(?:ed|x|curve)25519|secp256[kr]1|md5|oauth[24]|pkcs[0-9]+|iso8601|web3|e2e|i18n|l10n|a11y|blake[23]
    |k8s|s3|ec2|[12]fa)(?![0-9])""",
    re.VERBOSE,
)
_KEYWORDS = words(
    """none null nil true false yes no on off undefined str string bytes int bool boolean any text varchar
    char number object optional required empty unset hidden masked todo tbd default value input prompt ask
    await new self this lambda not and or if the a an see same is pass password passwd pwd secret token key
    include omit basic bearer authorization read write inherit auto enabled disabled ok n/a fail username user
    passphrase"""
)
_SAYS = {
    "secret": words("password passwd pwd pw pass passphrase secret token key credentials creds auth cookie"),
    "test": words("test fake mock invalid sample wrong expired valid bad stub foo abc some demo"),
    "boast": words("super top very my strong secure"),
    "numbered": words(
        """issue bug ticket order case build item task story invoice user room error err run job line step pr
        worker node host server srv db web app api prod staging dev vm pod team sprint release report session
        backend runner agent cluster replica shard tenant table row sess svc inc batch edge cache proxy
        gateway bastion gpu dataset customer region queue backup migration feature billing search version"""
    ),
    "sentence": words(
        """the is are must be to for of not or and a an in on at with from please your should does when
    that too
        very only again de la you we it what whatever which during as by if but"""
    ),
}
_ID_PREFIXES = words(
    """toolu srvtoolu tooluse call msg msgbatch req request resp rs chatcmpl cmpl gen run thread asst file
    batch ftjob vs org proj cus pi ch in sub price prod evt acct pm txn seti po tr si dpl prj team user usr
    wf job task trace span event order item node doc conv id sha1 sha256 sha384 sha512 md5 i ami vol sg ses"""
)
_PUBLIC_START = re.compile(
    r"Qm\w{44}$|baf[yk]|k51q|_Z|AAAA[BCE]|iVBOR|/9j/|R0lG|age1|bc1|-*WebKitForm|1Z[0-9A-Z]{16}$"
    r"|[A-Z]+_k[wg]D|MD[EIQ][6wx]|cache_key"
)
_DESCRIBES = re.compile(r"(?:ed|ing|ly|[ai]ble|al|ive|less|ous|[ae]nt|ory|ary|ic|text|crypt)$|^(?:un|in)")
_DATE = re.compile(r"20[0-9]{2}[-_][01][0-9][-_][0-3][0-9]|(?<![0-9])1[5-9][0-9]{8}")
is_letters = re.compile(r"[A-Za-z_.-]+").fullmatch
_LEET = str.maketrans("013457@$", "oieastas")


class Shape(NamedTuple):
    """A value's family, such as "random", and the finer traits that are evidence about it."""

    family: str
    traits: tuple[str, ...] = ()


@lru_cache(maxsize=1 << 12)
def wordiness(value: str) -> float:
    """The share of letters and digits that lie in pronounceable words. A random token has about 0.1."""
    pieces = PIECE.findall(value[:200])
    return sum(map(len, filter(_is_wordy, pieces))) / max(sum(map(len, pieces)), 1)


@lru_cache(maxsize=1 << 14)
def _is_wordy(piece: str) -> bool:
    if len(piece) < 3 or not piece.isalpha():
        return False
    lower = piece.lower()
    return len(lower) - 1 - _usual_pairs(lower) <= len(piece) // 6 or (len(piece) > 3 and is_ordinary(lower))


def _usual_pairs(lower: str) -> int:
    return sum(map(_PAIRS.__contains__, map(add, lower, lower[1:])))


def is_random(value: str) -> bool:
    """Whether `value` looks drawn from an alphabet, not written by a person."""
    varied = len(set(value)) >= min(8, len(value) // 2 + 1)
    return varied and wordiness(value) < 0.5 and any(map(str.isalpha, value))


def is_stand_in(value: str) -> bool:
    """`${TOKEN}`, `<your-key>`, `xxxx`: what people write where a credential would go."""
    return bool(_STAND_IN.match(value[:200]) or _STAND_IN_PART.search(value[:200]))


@lru_cache(maxsize=1 << 14)
def is_plain_name(value: str) -> bool:
    """Whether `value` is letters and joining signs without a random part. A UUID has 36 characters."""
    return len(value) < 36 and is_letters(value) is not None and not _token(value)


@lru_cache(maxsize=1 << 14)
def shape_of(value: str, role: str = "") -> Shape:
    """The family "harmless" is never a secret. `role` is what the value's place calls for, if anything."""
    if len(value) < 3 or is_stand_in(value) or value.lower() in _KEYWORDS:
        return Shape("harmless")
    family, *traits = _classify(value[:200], role)
    if family in ("harmless", "code"):
        return Shape(family)
    length = next((limit for limit in (5, 7, 11, 15, 19, 23, 31, 39) if len(value) <= limit), "more")
    traits.append(f"length={len(value) if family == 'hex' and len(value) in (32, 40, 64) else length}")
    pieces = [piece.lower() for piece in PIECE.findall(value[:200]) if piece.isalpha()]
    if family in ("random", "generated"):
        traits.append(f"wordy={int(wordiness(value) * 5)}")
        traits += ["has-word"] * any(len(piece) > 4 and is_ordinary(piece) for piece in pieces[1:] or pieces)
        traits += ["repetitive"] * (len(set(value)) < 0.6 * min(len(value), 30 if value.isalpha() else 16))
    elif family not in ("hex", "uuid"):
        traits += [f"says={name}" for name, group in _SAYS.items() if not group.isdisjoint(pieces)]
        usual = [is_ordinary(piece) for piece in pieces if len(piece) > 2]
        traits += ["says=tool"] * any(map(is_tool, pieces)) + ["dated"] * bool(_DATE.search(value[:200]))
        traits += (
            ["ordinary"] if all(usual) and (usual or not pieces) else ["two-ordinary"] * (sum(usual) > 1)
        )
        # A word and a long number is how most people choose a password, unless the word names a thing.
        habit = re.fullmatch(r"[A-Za-z][a-z]{3,}[A-Z]?[a-z]*_?(?:[0-9]{4,8}|123)_?", value)
        traits += ["habitual"] * bool(habit and {"says=numbered", "says=tool"}.isdisjoint(traits))
        traits += ["scrambled"] * (wordiness(value) < 0.4 and "ordinary" not in traits)
        traits += ["describes"] * bool(_DESCRIBES.search(value.partition(" ")[0]))
        traits.append("upper" if value.isupper() else "lower" if value.islower() else "mixed")
    return Shape(family, tuple(traits))


def _classify(value: str, role: str) -> list[str]:
    # Where a password belongs, `win2024` and `99problems` are no technical terms.
    chosen = role in ("password", "secret") and re.search(
        "[0-9]{3}|^[0-9]+[a-z]{7}", _TERM_IN_NAME.sub("", value)
    )
    traits = _classify_alone(value, may_be_a_term=not chosen)
    # Where a credential belongs, a long scramble is one, even if its dots and slashes suggest a path or code.
    named = role in ("token", "secret", "password") and re.fullmatch(r"[\w+/][\w+/.=-]{23,}", value)
    if named and traits[0] not in ("random", "hex", "uuid", "digits"):
        base64_like = not re.search("[._-]", value) and _is_drawn(re.sub("[+/=]", "", value))
        return ["random"] if base64_like or wordiness(value) < 0.4 else traits
    return traits


def _classify_alone(value: str, may_be_a_term: bool) -> list[str]:
    if value.lstrip("+-").isdigit():
        return ["digits"]
    if len(value) == 36 and re.fullmatch(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", value):
        return ["uuid"]
    if (may_be_a_term and _TERM.fullmatch(value)) or _PATH.fullmatch(value):
        return ["harmless"]
    if re.fullmatch(r"(?:0x)?(?=.*[0-9])(?:[0-9a-f]{7,}|[0-9A-F]{7,}|[0-9a-fA-F]{40})", value):
        traits = ["0x"] * value.startswith("0x") + ["upper"] * value.isupper()
        varied = len(set(value)) > 3 + (len(value) > 20)
        return ["hex", *traits] if varied or (len(value) < 13 and not may_be_a_term) else ["harmless"]
    if " " in value:
        if re.search(r" --?[a-z]|^--?[a-z]|/[\w-]+\.", value) and wordiness(value) > 0.7:
            return ["harmless"]  # a command
        scrambled = len(value) > 20 and wordiness(value) < 0.3 and value.count(" ") < 5 and is_random(value)
        return ["generated", "brackets"] if scrambled else ["phrase", f"spaces={min(value.count(' '), 3)}"]
    if (name := _TERM_IN_NAME.sub("", value)) != value and is_letters(name) and wordiness(name) > 0.6:
        return [*_written(f"{name}Term", "", []), "technical"]
    unescaped = unquote(value) if "%" in value and re.search("%[23][BDF]", value) else value
    if re.fullmatch(r"[\w+/.~-]+=*", unescaped, re.ASCII) and (token := _token(unescaped)):
        return token
    if _EXPRESSION.search(value) and _CODE.fullmatch(value):
        return ["code"]
    signs = re.sub(r"[\w.-]", "", value)
    brackets = ["brackets"] * bool(re.search(r"[^!@#$%^&*+?~]", signs))
    if signs and len(value) >= 8 and wordiness(value.translate(_LEET)) < 0.7 and _is_generated(value):
        return ["generated", *brackets, *["cases"] * (not value.islower() and not value.isupper())]
    if brackets and wordiness(value) > 0.2 and (_CODE.fullmatch(value) or len(signs) > 2 or "/" in signs):
        return ["code"]
    return _written(value, signs, brackets)


def _token(value: str) -> list[str]:
    """The traits of a machine-made token, or nothing if `value` has no random part."""
    if "/" in value and (wordiness(value) > 0.45 or re.search(r"[0-9a-f]{4}-[0-9a-f]{12}", value)):
        return []
    parts = value.replace("-", ".").replace("_", ".").split(".")
    body = max(parts, key=len)
    if not _is_drawn(body):
        if len(parts) > 2 and all(re.fullmatch("[A-Z0-9]{4,6}", part) for part in parts) and is_random(value):
            return ["random", "groups"]
        short = len(value) < (16 if len(parts) > 2 else 11)
        if short or value.islower() or not _is_drawn("".join(parts)) or wordiness(value) > 0.35:
            return []
    alphabet = "hex" if re.fullmatch("[0-9a-f]+", body) else "lower" if body.islower() else "mixed"
    traits = ["random", f"alphabet={'upper' if value.isupper() else alphabet}"]
    prefix = value[: value.index(body)].lower()
    # A random token starts with one or two letters and a dash by chance, but then it has more dashes.
    labelled = parts[0] in _ID_PREFIXES and len(parts) > 1 and (len(parts) == 2 or len(parts[0]) > 2)
    if _PUBLIC_START.match(value) or (labelled and "secret" not in value):
        traits.append("prefix=id")
    elif re.search(r"(?:\b|_)(?:\w?[sa]k|key|tok|token|secret|pat|api|live|prod|test)[-_.]", prefix):
        traits.append("prefix=key")
    elif re.fullmatch(r"(?:[a-z0-9]{1,14}[-_.])+", prefix) and not is_random(parts[0] * 2):
        traits.append("prefix=word")
    traits += ["starts=word"] * (wordiness(value[:8]) == 1) + ["suffix=word"] * (
        wordiness(value.rpartition(body)[2]) > 0.6
    )
    traits += ["short-body"] * (len(body) < 16 and wordiness(value) > 0.3) + ["padded"] * value.endswith("=")
    return [*traits, *_encoded(value)]


def _is_drawn(part: str) -> bool:
    """Random text changes between digits and cases far more often than a name does."""
    if len(part) < 8:
        return False
    if part.isalpha() and (part.islower() or part.isupper()):
        return len(part) >= 14 and _usual_pairs(part.lower()) < 0.68 * len(part)
    pieces = PIECE.findall(part)
    if len(part) >= 16 and len(pieces) >= len(part) / 2.6 and wordiness(part) < 0.65:
        return len(set(part)) >= 8 and not part.isdigit()
    return len(pieces) > 2 - (len(part) >= 16) and is_random(part) and not _is_leet(part)


def _is_leet(value: str) -> bool:
    stem = value.rstrip("0123456789!@#$%^&*?_")
    return bool(re.search("[A-Za-z][013457@$]{1,2}[a-z]", stem)) and wordiness(stem.translate(_LEET)) > 0.8


def _is_generated(value: str) -> bool:
    percent_encoded = re.search(r"%[0-9A-F]{2}.*%[0-9A-F]{2}", value)
    return not percent_encoded and len(PIECE.findall(value)) > 3 and is_random(value)


def _encoded(value: str) -> list[str]:
    try:
        decoded = base64.b64decode(value[: len(value) // 4 * 4], validate=True).decode("ascii").strip()
    except ValueError:
        return []
    if len(decoded) < 6 or not decoded.isprintable():
        return []
    readable = re.search(r'[a-z,] [A-Za-z]|^\{"', decoded) and not re.search(
        "(?i)pass|secret|key|token", decoded
    )
    return ["encodes=text" if readable else "encodes=value"]


def _written(value: str, signs: str, brackets: list[str]) -> list[str]:
    """The traits of something that a person made up: a password, a word or a name in code."""
    traits = []
    if number := re.search(r"([0-9]+)\W*_?$", value):
        year = re.fullmatch("(?:19|20)[0-9]{2}", number[1])
        traits = [f"number={'year' if year else '123' if number[1][:3] == '123' else min(len(number[1]), 5)}"]
    traits += ["leet"] * _is_leet(value) + ["capital"] * bool(re.match("[A-Z][a-z0-9@]", value))
    traits += ["prefix=id"] * ("_" in value and value.partition("_")[0] in _ID_PREFIXES)
    if signs:
        outline = re.sub("[0-9]+", "0", re.sub(r"[^\W\d]+", "a", re.sub(r"[^\w.-]+", "!", value)))
        return ["signed", f"outline={outline if len(outline) < 5 else 'long'}", *brackets, *traits]
    count = sum(piece.isalpha() for piece in PIECE.findall(value))
    joined = next(
        (name for sign, name in ((".", "dots"), ("-", "dashes"), ("_", "lines")) if sign in value), ""
    )
    if count == 1 and joined != "dots":
        return ["numbered" if re.search("[0-9]", value) else "word", f"joined={joined}", *traits]
    family = "numbered-words" if re.search("[0-9]", value) else "words"
    return [family, f"joined={joined}", f"words={min(count, 4)}", *traits]
