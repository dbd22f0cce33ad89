"""Makers of passwords, tokens and harmless look-alikes in many styles, for the slots of written cases."""

import string
import uuid
from collections.abc import Callable
from random import Random


def split_words(text: str) -> list[str]:
    return text.split()


WORDS = split_words("""
    falcon mango harbor velvet summer dragon winter tiger purple monkey correct horse battery staple orange
    coffee river silver thunder maple rocket pepper hunter sunshine swordfish letmein welcome blue green
    ocean shadow copper lantern walnut otter meadow glacier pumpkin biscuit cactus penguin marble spring
    autumn night castle forest banana cherry phoenix ninja wizard turtle kettle window garden paper stone
    cloud fox owl bluebird trustno iloveyou liverpool berlin oslo zhangwei qwerty starlight moonbeam
    tangerine
""")
WORK_WORDS = split_words("""
    admin root prod staging db secret pass password redis mysql oracle backup deploy super master
""")
THINGS = split_words("""
    worker node host server db web app api runner build batch cluster replica edge cache proxy gateway
    bastion jenkins kafka gpu ubuntu windows android chrome sprint release report order invoice table
    dataset user tenant customer region shard queue backup migration feature billing search staging prod
""")
CODE_WORDS = split_words("""
    folder metadata handle info request fetch source result review output event message state config helper
    member row schema index export import grid layout queue upload deploy list object payload label screen
    encrypted derived pending signature workspace checkpoint parse validate normalize retry migration vault
    user auth client stream reader writer count limit format filter render sync remote local draft plan
""")
_ALNUM = string.ascii_letters + string.digits
_HEX = "0123456789abcdef"
_LEET = str.maketrans("oeias", "03145"), str.maketrans("oea", "03@"), str.maketrans("oe", "03")


def _draw(rng: Random, alphabet: str, *lengths: int) -> str:
    return "".join(rng.choices(alphabet, k=rng.choice(lengths)))


def password(rng: Random) -> str:
    words = [rng.choice(WORK_WORDS if rng.random() < 0.15 else WORDS) for _ in range(3)]
    a, b, c = words
    sign, joint = rng.choice("!!!@#$%&*?^"), rng.choice("-_.")
    number = rng.choice(
        [str(rng.randrange(1975, 2030)), str(rng.randrange(2, 100)), "123", str(rng.randrange(9999))]
    )
    leet = (a.title() + b.title() * rng.randrange(2)).translate(rng.choice(_LEET))
    tame = _draw(rng, _ALNUM, 2, 4) + sign + _draw(rng, _ALNUM + "!@#$%^&*" * 2, 5, 7, 10, 14)
    chosen = rng.choice(
        [
            f"{a}{number}",
            f"{a.title()}{number}",
            f"{a.title()}{number}{sign}",
            f"{a.title()}{sign}{number}",
            f"{a}{number}{sign}",
            f"{a}{b}{number}",
            f"{a.title()}{b.title()}{number}",
            f"{a.title()}{b.title()}{number}{sign}",
            f"{a.title()}{sign}{b.title()}{number}",
            f"{a.title()}{joint}{b.title()}{joint}{number}",
            f"{a}{joint}{b}{joint}{number}",
            f"{a}{number[:2]}{b.title()}{sign}",
            f"{a}-{b}-{c}-{number}",
            f"{a.title()}_{number}{sign}",
            f"{a.title()}_{rng.randrange(100, 9999)}",
            f"{leet}{number}",
            f"{leet}{sign}{number}",
            f"{leet.lower()}{number[:1]}{sign}",
            tame,
            tame,
            tame + rng.choice("(+=<[~-_:") + _draw(rng, _ALNUM, 3),
            _draw(rng, _ALNUM, 8, 10, 12, 16, 20),
            _draw(rng, _ALNUM, 12, 14, 16),
            _draw(rng, string.ascii_lowercase + string.digits, 10, 12, 16),
        ]
    )
    return chosen.rstrip("?") if len(chosen) > 6 else password(rng)


def token(rng: Random) -> str:
    prefix = rng.choice(["tok_", "key_", "ak_", "svc_", "acme_live_", "v1.", "at-", "rt_", "app-", "pat_"])
    return rng.choice(
        [
            _draw(rng, _ALNUM, 20, 24, 32, 40, 48, 64),
            _draw(rng, _ALNUM, 16, 20, 32),
            _draw(rng, _HEX, 32, 32, 40, 64),
            _draw(rng, _HEX, 20, 24, 32, 48),
            _draw(rng, _ALNUM + "+/", 43) + "=",
            _draw(rng, _ALNUM + "+/", 40),
            _draw(rng, _ALNUM, 2) + _draw(rng, _ALNUM + "-_", 20, 32, 41) + "q",
            _draw(rng, string.ascii_lowercase + string.digits, 20, 24, 32, 40),
            _draw(rng, string.ascii_uppercase + string.digits, 16, 20, 32),
            prefix + _draw(rng, rng.choice([_ALNUM, _HEX]), 16, 24, 32),
            str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        ]
    )


def numbered_name(rng: Random) -> str:
    a, b = rng.sample(THINGS, 2)
    number = rng.choice(["01", "02", "2", "7", "12", "0012", "003", "42", "2024", str(rng.randrange(99999))])
    styles = [f"{a}{number}", f"{a}-{number}", f"{a}-{b}-{number}", f"{a}_{b}{number}", f"{a}-{b}-v2"]
    return rng.choice([*styles, f"{a[:3].upper()}-{number}", f"{a}-us-east-1"])


def identifier(rng: Random) -> str:
    """A name in code. Some end in a number or hold a term such as V2."""
    first, *rest = rng.sample(CODE_WORDS, rng.choice([1, 2, 2, 3, 3, 4]))
    ending = rng.choice(["", "", "1", "2", "0", "V2", "B64", "Sha256"] if rest else ["1", "2", "0"])
    camel = first + "".join(map(str.title, rest)) + ending
    snake = "_".join(filter(None, [first, *rest, ending.lower()]))
    return rng.choice(
        [camel, camel, camel[0].upper() + camel[1:], snake, f"{first}1.{rng.choice(CODE_WORDS)}"]
    )


def slug(rng: Random) -> str:
    """The name of a branch, a folder, a fixture or a machine."""
    parts = rng.sample(CODE_WORDS, rng.choice([2, 2, 3, 4]))
    parts[:0] = [rng.choice(["acme", "qx", "zentra"])] * (rng.random() < 0.3)
    day = f"202{rng.randrange(8)}-0{rng.randrange(1, 10)}-{rng.randrange(10, 29)}"
    number = rng.choice(
        [day, day, "v2", "2", "phase1", "m2", "17" + _draw(rng, string.digits, 8), "x64", "123"]
    )
    parts.insert(rng.choice([0, 1, 9, 9, 9]), number)
    return rng.choice([name := "-".join(parts), name, name.replace("-", "_"), name.title()])


def record_id(rng: Random) -> str:
    return rng.choice(
        [
            _draw(rng, _ALNUM, 12, 16, 20, 21, 22, 27),
            _draw(rng, _HEX, 12, 16, 24, 32),
            "01H" + _draw(rng, "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 23),
            "cl" + _draw(rng, string.ascii_lowercase + string.digits, 23),
            str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        ]
    )


MAKERS: dict[str, Callable[[Random], str]] = {
    "P": password,
    "W": lambda rng: rng.choice([word for word in WORDS if len(word) > 4]),
    "T": token,
    "N": numbered_name,
    "R": record_id,
    "I": identifier,
    "S": slug,
}
