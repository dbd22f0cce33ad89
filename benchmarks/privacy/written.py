"""Reads cases for the anonymizer, one a line. They are model-written, and credentials are drawn from a seed.

Under the heading `[secret]`, `[pii]`, `[name]` or `[clean]`, `«...»` marks what must go and `¶` ends a line.
`{a32}` stands for 32 random characters of an alphabet, and `{pw}` for a password. The slots with one
capital letter, such as `{P}`, are those of `varied.MAKERS`.
"""

import base64
import random
import re
import string
import uuid
from collections.abc import Iterator
from pathlib import Path

from benchmarks.privacy.scoring import Case
from benchmarks.privacy.values import card, chinese_id
from benchmarks.privacy.varied import MAKERS

DEVELOPMENT = sorted(Path(__file__).with_name("cases").glob("*.txt"))
"""The cases that the rules were written for and the scorer is fitted on."""
HELD_OUT = Path(__file__).with_name("held_out.txt")
"""Cases of the same kind that the scorer is not fitted on. Their misses have been read once."""
SECOND_LOOK = Path(__file__).with_name("second_look.txt")
"""Cases that were written without reading the others. Their misses have been read too."""
AROUND = ("Can you check this?", "Then run the tests.")

ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "H": "0123456789ABCDEF",
    "U": string.ascii_uppercase + string.digits,
    "l": string.ascii_lowercase + string.digits,
    "u": string.ascii_uppercase + "234567",
    "w": string.ascii_letters + string.digits + "-_",
}


def draw(rng: random.Random, alphabet: str, length: int) -> str:
    return "".join(rng.choices(ALPHABETS[alphabet], k=length))


def password(rng: random.Random) -> str:
    word = rng.choice(["Falcon", "mango", "Harbor", "velvet", "Summer", "dragon", "Qwerty", "zhangwei"])
    sign, year = rng.choice("!@#$%&*_"), rng.randrange(1970, 2030)
    mixed = f"{draw(rng, 'a', 5)}{sign}{draw(rng, 'd', 1)}{draw(rng, 'a', 6)}"
    return rng.choice([f"{word}{sign}{year}", f"{word}{year}{sign}", f"{word}{year}", mixed])


def fill(template: str, rng: random.Random) -> str:
    makers = {
        "pw": lambda: password(rng),
        "uuid": lambda: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "basic": lambda: base64.b64encode(f"svc:{password(rng)}".encode()).decode(),
        "card": lambda: card(rng),
        "cnid": lambda: chinese_id(rng),
        "dashes": lambda: "-" * 5,
    }
    template = re.sub(r"\{([PWTNRIS])\}", lambda slot: MAKERS[slot[1]](rng), template)
    template = re.sub(rf"\{{({'|'.join(makers)})\}}", lambda slot: makers[slot[1]](), template)
    return re.sub(r"\{([abdhluwHU])([0-9]+)\}", lambda slot: draw(rng, slot[1], int(slot[2])), template)


def read_cases(path: Path, seed: int) -> Iterator[Case]:
    rng, group = random.Random(seed), ""
    for line in path.read_text("utf-8").splitlines():
        if heading := re.fullmatch(r"\[(secret|pii|name|clean)\]", line):
            group = heading[1]
        elif line:
            text = fill(line, rng).replace("¶", "\n")
            values = re.findall("«([^»]*)»", text)
            parts = [part for value in values for part in (value.split() if group == "name" else [value])]
            message = "\n".join([AROUND[0], re.sub("[«»]", "", text), AROUND[1]])
            yield Case(group, message, tuple(parts), line, AROUND)
