"""The one way to a language model, for every role. `openai` is imported at the first fresh request."""

from databuild.models.batch import run_all
from databuild.models.budget import Budget, Usage
from databuild.models.cache import ReplyCache
from databuild.models.client import ModelClient, Reply
from databuild.models.errors import BudgetExhausted, CallFailed, ModelError, UsageLimit
from databuild.models.setbacks import Setbacks
from databuild.models.shapes import extract_json
from databuild.replay import Message

__all__ = [
    "Budget",
    "BudgetExhausted",
    "CallFailed",
    "Message",
    "ModelClient",
    "ModelError",
    "Reply",
    "ReplyCache",
    "Setbacks",
    "Usage",
    "UsageLimit",
    "extract_json",
    "run_all",
]
