"""Each role's model and settings, and whether it works, for `databuild models`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from pydantic import BaseModel

from databuild.endpoint import Endpoint
from databuild.errors import DatabuildError
from databuild.models.backends.protocol import Request
from databuild.models.budget import Budget
from databuild.models.caller import Caller
from databuild.models.shapes import could_be_constrained, describe, schema_of
from databuild.progress import Reporter
from databuild.settings import NoModel, Role, Settings

_SHOWN = ("concurrency", "timeout", "retries", "max_tokens", "reasoning", "input_price", "output_price")


@dataclass(frozen=True)
class ModelCheck:
    """What one tiny call showed."""

    works: bool | None
    """None when nothing was asked."""
    summary: str
    served_by: str = ""


@dataclass(frozen=True)
class RoleModel:
    """One role's model, or the reason why it has none."""

    role: Role
    endpoint: Endpoint | None
    problem: str = ""
    check: ModelCheck | None = None

    @property
    def settings(self) -> dict[str, Any]:
        if not self.endpoint:
            return {}
        shown = {name: getattr(self.endpoint, name) for name in _SHOWN}
        if self.endpoint.answers_later:  # It asks everything once, and waits without a limit.
            shown |= dict.fromkeys(("concurrency", "timeout", "retries"))
        return shown | {"extra_body": sorted(self.endpoint.extra_body)}  # A value may be a credential.


class _Greeting(BaseModel):
    greeting: str


def role_models(settings: Settings, model: str | None = None) -> list[RoleModel]:
    """`model` stands for the flag --model: it sets build and task, and any role with no model of its own."""
    found = []
    for role in get_args(Role):
        keeps_own = role in ("judge", "reflect") and role in settings.models and settings.models[role].model
        try:
            found.append(RoleModel(role, settings.endpoint(role, None if keeps_own else model)))
        except NoModel as error:
            found.append(RoleModel(role, None, str(error)))
    return found


def checked(models: Sequence[RoleModel], reporter: Reporter) -> list[RoleModel]:
    """`models` after one fresh call to each. Roles with the same model and settings share the call."""
    checks: dict[Endpoint, ModelCheck] = {}
    for each in models:
        if each.endpoint and each.endpoint not in checks:
            checks[each.endpoint] = _check(each.endpoint, each.role, reporter)
    return [replace(each, check=checks[each.endpoint]) if each.endpoint else each for each in models]


def _check(endpoint: Endpoint, role: Role, reporter: Reporter) -> ModelCheck:
    question = [{"role": "user", "content": f"Say hello in one word. {describe(_Greeting)}"}]
    request = Request(question, 0, endpoint.max_tokens or 64, None, schema_of(_Greeting))
    try:
        caller = Caller(replace(endpoint, retries=min(endpoint.retries, 1)), role, Budget(), reporter)
        caller.backend.connect()
        if endpoint.answers_later:
            return ModelCheck(None, "its folders are ready; nothing was asked, since a reply may take hours")
        started = time.monotonic()
        answer = caller.call(request, charge=False)
    except DatabuildError as error:
        return ModelCheck(False, str(error))
    if not answer.text.strip():
        return ModelCheck(False, f"{endpoint} sent an empty reply.", answer.served_by)
    constrained = answer.constrained and could_be_constrained(answer.text, schema_of(_Greeting))
    facts = [
        f"answered in {time.monotonic() - started:.1f} s",
        *([f"as {answer.served_by}"] if answer.served_by else []),
        *([f"after {answer.thinking_tokens:,} tokens of thinking"] if answer.thinking_tokens else []),
    ]
    abilities = [
        "keeps to a JSON schema" if constrained else "is not constrained by a JSON schema",
        *([] if caller.backend.supports_tools else ["takes no tools, so it can't roll out step cases"]),
    ]
    return ModelCheck(True, "; ".join([" ".join(facts), *abilities]), answer.served_by)
