"""The addresses of machines: public IP addresses and hardware addresses."""

import ipaddress
import re
from collections.abc import Iterator
from itertools import product

from databuild.privacy.rules import Rule, Text, apply
from databuild.privacy.spans import Span, words

_PAIR = "[0-9A-Fa-f]{2}"
_EXAMPLE_MACS = words("00:11:22 aa:bb:cc 01:23:45")
_BY_SHAPE = (
    Rule(
        "ec2-address",
        "IP",
        "The IP address in the name of an EC2 host.",
        r"\bec2-((?:[0-9]{1,3}-){3}[0-9]{1,3})\.",
        "ec2-",
    ),
    Rule(
        "mac-address",
        "MAC",
        "The hardware address of a network card.",
        rf"(?<![\w-])(?<!{_PAIR}:){_PAIR}(?:(?::{_PAIR}){{5}}|(?:-{_PAIR}){{5}})(?![\w:-])",
        "|".join(f"{a}{sign}{b}" for sign in ":-" for a in "123456789abcdef" for b in "123456789abcdef"),
        needs=re.compile(r"[:-]\w\w[:-]\w\w[:-]"),
        accept=lambda mac: len(set(mac.lower())) > 4 and mac[:8].lower() not in _EXAMPLE_MACS,
    ),
)
_IPV4 = Rule(
    "ipv4",
    "IP",
    "A public IPv4 address.",
    r"(?<![\w.])(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?![\w]|\.[0-9]|-[a-z])",
    "0_0_0|0_00_0|0_000_0",
)
_IPV6 = Rule(
    "ipv6",
    "IP",
    "A public IPv6 address.",
    r"(?<![\w:.])[23][0-9A-Fa-f]{3}(?::[0-9A-Fa-f]{0,4}){2,7}(?![\w:])",
    "|".join(f"_0{a}{b}{c}_" for a, b, c in product("0abcdef", repeat=3)),
    reach=4,
)
_WELL_KNOWN_IPS = words(
    "8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 9.9.9.9 1.2.3.4 114.114.114.114 223.5.5.5 223.6.6.6 119.29.29.29 "
    "123.45.67.89 208.67.222.222 93.184.216.34 2001:4860:4860::8888 2606:4700:4700::1111"
)
_VERSION_CUE = re.compile(
    r"(?:version|\bv|\bver|release|build|\btag|^#{1,6}|firmware|driver|section|\boid|版本号?|[=~<>]="
    r"|[a-z]{3}[/-])(?: is"
    r"| to)?[\s\"':=(\[]{0,4}$"
)
_ADDRESS_CUE = re.compile(
    r"(?:@|//|(?:\b|_)(?:ip|host|server|addr|address|ssh|ping|curl|client|dns|peer|allow|deny)\W{1,4}|服务器"
    r"|地址)$"
)


def find_network_addresses(text: Text) -> Iterator[Span]:
    yield from apply(_BY_SHAPE, text)
    for rule in (_IPV4, _IPV6):
        for match in rule.matches(text):
            try:
                address = ipaddress.ip_address(match[0])
            except ValueError:
                continue
            if not address.is_global or address.is_multicast or match[0] in _WELL_KNOWN_IPS:
                continue
            before, after = text.before(match.start(), 24), text.after(match.end(), 20)
            if address.version == 6 or not _is_version(address.packed, before, after):
                yield rule.span(*match.span())


def _is_version(parts: bytes, before: str, after: str) -> bool:
    if _ADDRESS_CUE.search(before):
        return False
    small = (parts[0] < 24 and max(parts[1:3]) < 32) or parts[1:3] == b"\0\0"
    # A changelog gives each version its date or its link, and no machine's address ends in 0.
    listed = re.match(r"\]? (?:[-–—] |\()20[0-9]{2}-|\](?:: |\()http", after) and parts[0] < 24
    return bool(small or listed or (parts[3] == 0 and after[:1] != "/") or _VERSION_CUE.search(before))
