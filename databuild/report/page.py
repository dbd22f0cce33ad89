"""One self-contained HTML file: its styles and script are inside it, and its policy allows nothing else."""

import base64
import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from databuild.report.wording import visible
from databuild.text import count

_SHARED = "databuild.report"
_QUOTED = re.compile(r"`([^`]+)`")


def render_page(
    package: str, name: str, context: Mapping[str, Any], filters: Sequence[Callable[..., object]] = ()
) -> str:
    """Fill `templates/NAME.html` of `package`, with `NAME.css` after the shared styles."""
    style = _asset(_SHARED, "page.css") + _asset(package, f"{name}.css")
    script = _asset(_SHARED, "list.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return (
        _environment(package, tuple(filters))
        .get_template(f"{name}.html")
        .render(**context, style=Markup(style), script=Markup(script), policy=Markup(policy))
    )


@lru_cache(maxsize=8)
def _environment(package: str, filters: tuple[Callable[..., object], ...]) -> Environment:
    """It keeps the compiled templates, which take far longer to make than to fill."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_SHARED)]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_spelled,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {f.__name__: f for f in (count, number, percent, sentence, *filters)}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def number(value: int) -> str:
    return f"{value:,}"


def percent(share: float) -> str:
    """A place or a length in a chart. Charts are drawn in percentages, so their text never shrinks."""
    return f"{100 * share:.2f}%"


def sentence(text: str) -> Markup:
    """One of our sentences, with its `quotes` as code."""
    pieces = _QUOTED.split(visible(text))
    return Markup().join(
        Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in enumerate(pieces)
    )


def _spelled(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _asset(package: str, name: str) -> str:
    return (files(package) / "templates" / name).read_text(encoding="utf-8")


def _digest(content: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()
