"""Secrets that are certain by their form: vendors' tokens, key blocks and recovery codes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from databuild.privacy.lexicon import listed
from databuild.privacy.rules import Rule, Text, apply, runs_of
from databuild.privacy.secrets.shapes import is_random, is_stand_in, shape_of, wordiness
from databuild.privacy.spans import Span

_PREFIXES = r"""
    (?:sk|pk|rk|ak|ck)[-_](?:live|test|prod)[-_] sk- sk_ gsk_ hf_ api_org_ xai- pplx- r8_ nvapi- fw_ csk-
    tvly- fc- jina_ pcsk_ lsv2_ ls__ tgp_v1_ e2b_ wandb_v1_ gh[pousr]_ github_pat_
    gl(?:pat|dt|rt|cbt|ptt|ft|oas|soat|agent)- GR1348941 gl(?:c|sa)_ ATATT ATBB ATCTT bkua_ CCIPAT_
    xox[a-z][-.] xapp- xwfp- whsec_ sq0(?:atp|csp)- EAAA shp(?:at|ca|pa|ss)_ AIza GOCSPX- ya29\. 1//0 SG\.
    xkeysib- xsmtpsib- re_ key- npm_ pypi- rubygems_ dckr_(?:pat|oat)_ oy2 cio AKCp cmVmdGtu ntn_ secret_
    lin_(?:api|oauth)_ figd_ do[opr]_v1_ dapi dp\.(?:pt|st|ct|sa)\. hv[sbr]\. pul- pscale_(?:tkn|pw|oauth)_
    sbp_ sb_secret_ nf[pcou]_ rnd_ fo1_ fm[12][ar]?_ vc[pkiar]_ tskey- PMAK- sntry[su]_ NR(?:AK|II|AA)-
    ph[xs]_ sq[uap]_ ops_ HRKU- AVNS_ npg_ napi_ dt0c01\. AGE-SECRET-KEY-1 sl\. pat-(?:na|eu)1- CFPAT- waka_
    SEC SCT p8e- AIK_ apify_api_ ABSK BBDC- CCIPRJ_ CLOJARS_ cf[ua]t_ csa_ CCDB1_ AstraCS: dd[op]_ dvc_
    apk_ cog_
    SWM(?:TKN|KEY)- duffel_ EZ[AT]K essu_ FLWSECK fio-u- AQ\. glffct- glimt- ico- lip_ llx- mlsn\. mdb_sa_sk_
    os_v2_ sha256~ pdl_ polar_ pnu_ ramp_sec_ rdme_ rpa_ rootly_ sgp_ shippo_ unkey_ zpka_ packagist_ PMAT-
    \$aact_ sc(?:auth)?_ BSA bk[a-z]{2,3}_ gcntfy- v1\.0-(?=\w{24}-) configcat-sdk-1/ EAA[CM] eyJrIjoi
    eyJtaXJv ion_ s-s4t2(?:ud|af)- [ps]at\. nyk_ API- phc_ pin[acr]_ prf_ tk-us- sm_[aps]at_ tss_ ucat_ vtwn_
    al- pa- xnd_ 100[0-9]\.(?=\w{32}) t1\.(?=\w{20}) NRJS- PRD- apikey_ (?<![+/])A{21} 00D\w{12}!
    tfp_ dnkey- STS\. persona_(?:production|sandbox)_ api_live(?:_\w\w)?\.
    authress_ Mid-server- access-(?:production|development)-
"""
_START = r"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{2}))"
_LONG_RUN = runs_of(r"\w.+/=,$~:%!-", 16, unless=r"(?:[A-Z]?[a-z./=,:-]++)++")
# Hardly any long word, name or path has one of these, and hardly any token lacks them all.
_MACHINE_MADE = re.compile(r"[0-9][A-Za-z]|[A-Z][A-Z]|[0-9]{8}|_[a-z]{18}")
# A slash, dot or `=` continues a token, unless a word follows, as in a path or the name of a file.
_BODY = r"/?[\w+-]++(?:[./=]++(?![a-z]{1,12}(?![\w+-]|\.\w{6}))[\w+-]++)*+={0,2}"
_CODE = r"(?:\w{4,6}(?:-\w{4,6}){1,3}|(?=[A-Za-z]{0,11}[0-9])\w{6,12})\b"
_KEY_LABEL = r"(?:[A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?|OpenVPN [\w -]{1,30}key(?: V1)?)"
# Between the lines of a pasted key stand quotes, the signs of a diff or a comment, and line numbers.
_GAP = r"""(?:[\s"'+>#*,\\→-]|(?<=\s)[0-9]{1,6}(?=[→\t]))"""
_KEY_LINE = (
    rf"(?:{_GAP}{{0,40}}?(?:[A-Za-z0-9+/=]{{16,}}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{{1,80}}+))"
)
_KEY_END = (
    rf"(?:{_GAP}{{1,40}}[A-Za-z0-9/=][A-Za-z0-9+/=]{{0,14}}){{0,2}}{_GAP}{{0,40}}?-{{3,5}} ?END "
    rf"{_KEY_LABEL} ?-{{3,5}}"
)


def _has_random_body(token: str) -> bool:
    """`sk-learn-compatible-estimators` and `hf_hub_download_with_retry` start like keys too."""
    if is_stand_in(token) or token.lower().count("x") > len(token) / 2:
        return False
    parts = [part for part in re.split(r"[-_.]", token[:400]) if len(part) >= 16]
    if any(is_random(part) or (not part.isalpha() and wordiness(part) < 0.6) for part in parts):
        return True
    mixed = not token[4:].islower() and not token.isupper()
    return is_random(token[3:]) and (mixed or sum(map(str.isdigit, token)) >= 10)


def _is_real(token: str) -> bool:
    return not is_stand_in(token) and len(set(token)) > 6


_TOKENS = (
    Rule(
        "vendor-prefix",
        "SECRET",
        "A random token that starts as a known vendor's tokens do.",
        rf"{_START}(?=\S{{18}})(?:{'|'.join(_PREFIXES.split())})(?=[\w+/.-]{{10}}){_BODY}",
        accept=_has_random_body,
    ),
    Rule(
        "self-named-token",
        "SECRET",
        "A random token whose prefix says what it is, as in acme_live_ or acme_api_.",
        rf"(?<![\w-])(?:(?:[a-z]{{2,16}}_){{1,2}}(?:api|key|pat|token|secret|live|production)|api_live)_"
        rf"(?=[\w.-]{{20}}){_BODY}",
        accept=lambda token: not token.islower() and _has_random_body(token),
    ),
    Rule(
        "vendor-format",
        "SECRET",
        "A token in the fixed format of AWS, Azure, Twilio, Discord, Telegram or another vendor.",
        rf"{_START}(?:(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}}|LTAI[A-Za-z0-9]{{12,24}}|AK(?:ID|LT)\w{{28,60}}"
        r"|(?:SK|AC)[0-9a-f]{32}|[0-9a-f]{32}(?:-us[0-9]{1,2}|\.\w{16,24})|pat\w{14}\.[0-9a-f]{64}"
        r"|\w{14}\.atlasv1\.[\w=-]{60,}+|\w{6}_\w{29}_mmk|key_[0-9a-f]{64}|[cs][sk]_[0-9a-f]{40}"
        r"|A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}|FLWSECK(?:_TEST)?-\w{12,32}(?:-X)?"
        r"|[sr]k_(?:live|test)_(?=\w{0,9}[A-Z])[A-Za-z0-9]{10,}+"
        r"|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,60}|[\w~.-]{3}[0-9]Q~[\w~.-]{31,34})(?![A-Za-z0-9])"
        r"|(?<![0-9])[0-9]{8,11}:A[\w-]{33,}+",
        accept=_is_real,
    ),
    Rule(
        "jwt",
        "SECRET",
        "A JSON Web Token.",
        rf"{_START}(?<!base64,)eyJ[\w-]{{8,}}+(?:\.[\w-]*+){{1,3}}(?:\.[\w-]++|(?<!\.))=*",
        accept=_is_real,
    ),
    Rule(
        "password-hash",
        "SECRET",
        "The hash of a password, from which a weak one can be recovered.",
        r"\$(?:2[aby]|argon2i?d?|apr1|[156y]|scrypt|pbkdf2[\w-]{0,8})\$[\w./+=,$]{20,}+",
        accept=_is_real,
    ),
)
_KEY_BLOCK = Rule(
    "private-key",
    "PRIVATE_KEY",
    "A private key block, even if its start or its end is cut off.",
    rf"-{{3,5}} ?BEGIN {_KEY_LABEL} ?-{{3,5}}{_KEY_LINE}++(?:{_KEY_END}"
    rf"|\s{{1,9}}[A-Za-z0-9+/]{{1,15}}={{0,2}}$)?"
    r"|(?<![A-Za-z0-9+/=])(?:[A-Za-z0-9+/=]{16,80}+\s{1,9}+){1,60}(?:[A-Za-z0-9+/=]{1,15}\s{1,9})?"
    rf"-{{5}}END {_KEY_LABEL}-{{5}}"
    r"|Private-Lines: [0-9]{1,3}\s{1,9}((?:\s{0,9}[A-Za-z0-9+/=]{4,}+(?=[\r\n\"']|\Z))++)",
    "private key|openvpn|private-lines",
)
_GROUPED = (
    Rule(
        "grouped-code",
        "SECRET",
        "Recovery codes, an app password or an authenticator's key, written in groups.",
        r"(?i:(?:backup|recovery) codes?|恢复码)(?:(?: [\w']{1,12}){0,6}(?::| are)|是|:)?"
        rf":?\s{{1,4}}({_CODE}(?:[,\s]{{1,3}}{_CODE}){{0,20}})|\b((?:[0-9]{{6}}-){{7}}[0-9]{{6}})\b"
        r"""|(?i:app password|secret|key|seed|密钥|pass(?:word)?(?= ?[:=]))[^\n]{0,40}?\b"""
        r"((?:[A-Z2-7]{4} ){3,15}[A-Z2-7]{4}|(?:[a-z0-9]{4} ){3,7}[a-z0-9]{4})\b",
        "backup code|recovery|bitlocker|恢复|app pass|2fa|mfa|otp|authenticator|two-factor|两步|smtp|mail",
        lambda code: is_random(code) or bool(re.match("[0-9]{4}", code)),
        lines=22,
        reach=120,
    ),
    Rule(
        "vendor-name",
        "SECRET",
        "A random value that is assigned to the bare name of a service.",
        rf"""(?<![a-z0-9])(?:{"|".join(sorted(listed("vendors")))})(?:[_-]?(?:api|key|access|prod))?+"""
        r"""\\?["']? ?(?:[:?]?=>?|[:>]|\|\|) ?\\?["'`]?([\w+/-][\w+/.:-]{15,400}+=*)(?<![.:])(?![@(])""",
        "|".join(f"_{name}" for name in sorted(listed("vendors"))),
        lambda value: is_random(value) and shape_of(value).family != "harmless",
        reads="lower",
        reach=1,
        needs=re.compile(r"[:=>|]"),
    ),
    Rule(
        "seed-phrase",
        "SECRET",
        "The twelve or more words that restore a wallet.",
        r"(?i:mnemonic|(?:seed|recovery)[ _]?(?:phrase|words)|助记词)(?: is|是|为)?\W{1,5}"
        r"((?:[a-z]{3,9} ){11,23}[a-z]{3,9})\b",
        "mnemonic|seed|recovery|助记词",
        lambda value: not {"the", "and", "for", "with"} & set(value.split()),
        lines=2,
    ),
)
_PUBLIC_BLOCK = re.compile(
    r"-----BEGIN (?:CERTIFICATE(?: REQUEST)?|[A-Z ]{0,9}PUBLIC KEY(?: BLOCK)?|(?:PGP|SSH) SIGNATURE)-----"
    r"(?:\s{1,40}(?:Version: [\w .()/-]{1,60}+|Comment: (?:https?://[\w./-]++|[0-9A-F ]++)))*+"
    # Other output may follow a block that was cut, so a short line belongs to it only before its END.
    r"(?:\s{1,40}[A-Za-z0-9+/]{60,}+={0,2}(?=\s*?[\r\n\"']|\Z))*+"
    r"(?:(?:\s{1,40}=?[A-Za-z0-9+/]++={0,2}){1,2}(?=\s{1,40}-----END ))?"
)
PUBLIC_KEYS = (
    _PUBLIC_BLOCK,
    re.compile(r'"kty": ?"\w++"(?:,\s{0,40}"(?:kid|use|alg|crv|[xyne]|x5t)": ?"[\w.-]*+")++'),
    re.compile(r"v=DKIM1(?:; ?[a-z]=[\w+/=]*+)++"),
)
"""Keys that are meant to be published: in PEM, in a JSON Web Key and in a mail domain's record."""


def find_certain(text: Text) -> Iterator[Span]:
    yield from apply(_GROUPED, text)
    if _KEY_BLOCK in text.keywords:
        for block in _KEY_BLOCK.pattern.finditer(text.plain):
            yield _KEY_BLOCK.span(*block.span(block.lastindex or 0))
    for run in _LONG_RUN.finditer(text.plain):
        for rule, start, end in _tokens_in(run[1]):
            yield rule.span(run.start(1) + start, run.start(1) + end)


@lru_cache(maxsize=1 << 13)
def _tokens_in(run: str) -> list[tuple[Rule, int, int]]:
    rules = _TOKENS if _MACHINE_MADE.search(run) else ()
    matches = ((rule, match) for rule in rules for match in rule.pattern.finditer(run))
    return [(rule, *match.span()) for rule, match in matches if rule.accept and rule.accept(match[0])]
