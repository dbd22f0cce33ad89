"""The scorer `json`: the reply is JSON that fits a schema, or equals a value."""

import json
import re
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from databuild.example import Example
from databuild.text import cut
from evolve.runners.rollout import Rollout
from evolve.scorers.reading.markup import without_thinking
from evolve.scorers.score import BadAnswer, Score, Scorer, ScorerContext, pass_or_fail

_ASSERTIONS = set(Draft202012Validator.VALIDATORS) - {"format"}
_OTHER_KEYWORDS = {"$schema", "$id", "$defs", "$comment", "definitions", "title", "description"}
_OTHER_KEYWORDS |= {"default", "examples", "format", "then", "else"}
_SURELY_SCHEMA = {"$schema", "$ref", "type", "const", "enum", "allOf", "anyOf", "oneOf", "not", "if"}
_KEYWORDS_OF = {
    "number": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    "string": "pattern minLength maxLength",
    "array": "items prefixItems contains minItems maxItems uniqueItems unevaluatedItems",
    "object": "properties required additionalProperties patternProperties propertyNames minProperties "
    "maxProperties dependentRequired dependentSchemas unevaluatedProperties",
}
_FENCED = re.compile(r"```\w*[ \t]*\r?\n(.*?)```[ \t]*\r?$", re.DOTALL | re.MULTILINE)
_OWN_LINES = re.compile(r"^([{\[](?:.*[}\]]|.*\n(?:[ \t\"].*\n)*+[}\]]))[ \t\r]*$", re.MULTILINE)


def build(context: ScorerContext) -> Scorer:
    return json_shape


def json_shape(row: Example, rollout: Rollout, salt: str) -> Score:
    """The reply's JSON fits the answer's JSON Schema. An answer that is no schema must be equalled."""
    schema = _schema(row.expected_behavior)
    try:
        value = _json_in(rollout.reply)
    except (ValueError, RecursionError) as error:
        return Score(0.0, f"The reply should be JSON and nothing else ({error}).")
    schema = _disambiguated(schema, value)
    # An empty registry keeps a row's "$ref" from fetching a URL or a file.
    validator = validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())
    try:
        fault = best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError):
        raise BadAnswer("its schema has a $ref that leads outside it, or in a circle") from None
    return pass_or_fail(fault is None, f"At {fault.json_path}: {cut(fault.message, 400)}" if fault else "")


def _json_in(reply: str) -> Any:
    """The whole reply, or else the one JSON value that stands in a code block or on lines of its own."""
    with suppress(ValueError):
        return _strict_json(reply)
    text = without_thinking(reply)
    blocks = _FENCED.findall(text) or _OWN_LINES.findall(text) or [text]
    values = []
    for block in blocks:
        with suppress(ValueError):
            values.append(_strict_json(block))
    if any(value != values[0] for value in values):
        raise ValueError("it holds several different values")
    return values[0] if values else _strict_json(blocks[-1])


def _disambiguated(schema: dict[str, Any], value: object) -> dict[str, Any]:
    """An answer such as {"minimum": 3} may be a schema or a value, and as a schema any object fits it.

    So it is a schema only for a reply of the type that its keywords speak of, and otherwise a value.
    """
    if schema.keys() & _SURELY_SCHEMA or {"properties", "required"} <= schema.keys():
        return schema
    spoken_of = [kind for kind, keywords in _KEYWORDS_OF.items() if schema.keys() & set(keywords.split())]
    has_type = any(Draft202012Validator.TYPE_CHECKER.is_type(value, kind) for kind in spoken_of)
    has_its_keys = isinstance(value, dict) and value.keys() & schema.keys() & _ASSERTIONS
    return schema if has_type and not has_its_keys else {"const": schema}


def _strict_json(text: str) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def _schema(answer: str) -> dict[str, Any]:
    try:
        value = _strict_json(answer)
    except (ValueError, RecursionError) as error:
        raise BadAnswer(f"it is not JSON ({error})") from None
    keys = set(value) if isinstance(value, dict) else set()
    if "$schema" not in keys and not (keys & _ASSERTIONS and keys <= _ASSERTIONS | _OTHER_KEYWORDS):
        return {"const": value}
    try:
        validator_for(value, default=Draft202012Validator).check_schema(value)
    except (SchemaError, AttributeError, TypeError, RecursionError):
        raise BadAnswer('it is not a valid JSON Schema; if it is a value, write {"const": VALUE}') from None
    return dict(value)
