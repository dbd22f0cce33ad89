"""Reading a safetensors checkpoint, and refusing any that the converter would get subtly wrong."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
_MAX_HEADER_BYTES = 100 * 2**20
_LARGEST = {"vocab_size": 10**7, "num_hidden_layers": 1000}
"""The converter builds a table of each size."""
_PRE_TOKENIZERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}
"""llama.cpp has each way of splitting text built in, under a name."""


class Unconvertible(Exception):
    """The message is the reason."""


@dataclass(frozen=True)
class Tensor:
    """Where one array of weights lies in its file."""

    name: str
    file: Path
    dtype: str
    shape: tuple[int, ...]
    offset: int

    def read(self) -> NDArray[np.float32]:
        stored = np.fromfile(self.file, _STORED_AS[self.dtype], math.prod(self.shape), offset=self.offset)
        if self.dtype == "BF16":
            # numpy has no bfloat16, which is a float32 without its low 16 bits.
            stored = np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
        return stored.astype(np.float32, copy=False).reshape(self.shape)


@dataclass(frozen=True)
class Checkpoint:
    """A model as it was published: its settings, tokenizer and weights."""

    config: dict[str, Any]
    tokenizer: dict[str, Any]
    tokenizer_config: dict[str, Any]
    pre_tokenizer: str
    chat_template: str
    tensors: tuple[Tensor, ...]


def open_checkpoint(files: Sequence[str], get: Callable[[str], Path]) -> Checkpoint:
    """`get` fetches a file by name. The weights come last, so that a refusal costs no large download."""

    def load(name: str) -> Any:
        if name not in files:
            raise Unconvertible(f"it has neither a GGUF file nor {name}")
        return json.loads(get(name).read_bytes())

    try:
        config = load("config.json")
        _check_architecture(config)
        tokenizer, settings = load("tokenizer.json"), load("tokenizer_config.json")
        pre_tokenizer = _pre_tokenizer(tokenizer)
        template = settings.get("chat_template")
        if "chat_template.jinja" in files:
            template = get("chat_template.jinja").read_text(encoding="utf-8")
        if not isinstance(template, str):
            raise Unconvertible("it has no chat template, so it is not an instruction model")
        shards = ["model.safetensors"]
        if shards[0] not in files:
            shards = sorted(set(load("model.safetensors.index.json")["weight_map"].values()))
        if missing := set(shards) - set(files):
            raise Unconvertible(f"{min(missing)} is missing")
        tensors = tuple(tensor for shard in shards for tensor in read_tensors(get(shard)))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Unconvertible(f"its files are damaged ({type(error).__name__}: {error})") from None
    return Checkpoint(config, tokenizer, settings, pre_tokenizer, template, tensors)


def _check_architecture(config: dict[str, Any]) -> None:
    if config.get("model_type") != "llama":
        raise Unconvertible(f"its architecture is {config.get('model_type')}, not llama")
    for setting, most in _LARGEST.items():
        if not 0 < config[setting] <= most:
            raise Unconvertible(f"its {setting} is not between 1 and {most:,}")
    for feature in ("rope_scaling", "quantization_config", "attention_bias", "mlp_bias", "rope_interleaved"):
        if config.get(feature):
            raise Unconvertible(f"it uses {feature}")
    if (config.get("rope_parameters") or {}).get("rope_type", "default") != "default":
        raise Unconvertible("it uses rope_scaling")
    if config.get("hidden_act", "silu") != "silu":
        raise Unconvertible(f"its activation is {config['hidden_act']}, not silu")


def _pre_tokenizer(tokenizer: dict[str, Any]) -> str:
    model, splitter = tokenizer["model"], tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    name = _PRE_TOKENIZERS.get(tuple(step.get("type") for step in steps))
    usual = all(
        step.get("individual_digits", True)
        and step.get("use_regex", True)
        and not step.get("add_prefix_space")
        for step in steps
    )
    unusual = tokenizer.get("normalizer") or model.get("byte_fallback") or model.get("ignore_merges")
    if model.get("type") != "BPE" or not name or not usual or unusual:
        raise Unconvertible("its tokenizer is not the byte-level BPE of SmolLM or GPT-2")
    return name


def read_tensors(file: Path) -> list[Tensor]:
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        if length > _MAX_HEADER_BYTES:
            raise Unconvertible(f"{file.name} is not a safetensors file")
        header = json.loads(stream.read(length))
    header.pop("__metadata__", None)
    header.pop("embeddings.position_ids", None)  # Older BERT files hold this list of 0, 1, 2 and so on.
    found = []
    for name, entry in sorted(header.items()):
        start, end = (8 + length + offset for offset in entry["data_offsets"])
        if entry["dtype"] not in _STORED_AS:
            raise Unconvertible(f"{name} is stored as {entry['dtype']}")
        size = math.prod(entry["shape"]) * np.dtype(_STORED_AS[entry["dtype"]]).itemsize
        if end > file.stat().st_size or end - start != size:
            raise Unconvertible(f"{file.name} is cut short or damaged")
        found.append(Tensor(name, file, entry["dtype"], tuple(entry["shape"]), start))
    return found
