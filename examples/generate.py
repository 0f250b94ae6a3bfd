"""Generates text from a Hugging Face checkpoint, with one module for prompts and later tokens.

    python examples/generate.py "The capital of France is" "Once upon a time there was a"

The prompts are one batch, padded on the right. Each gets the very logits that it would get alone.
"""

import argparse
import inspect
import time
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor
from torch.export import Dim

import opweld
import opweld.torch


class CacheInPlace(transformers.Cache):  # type: ignore[misc]
    """Writes each token's keys and values at its position, and reads the first `length` of them."""

    def __init__(self, tensor: Tensor, positions: Tensor, length: int) -> None:
        super().__init__(layers=[])
        self.tensor, self.positions, self.length = tensor, positions, length

    def update(
        self, keys: Tensor, values: Tensor, layer: int, *_: object, **options: object
    ) -> tuple[Tensor, ...]:
        places = self.positions[:, None, :, None].expand_as(keys)
        self.tensor[layer, 0].scatter_(2, places, keys)
        self.tensor[layer, 1].scatter_(2, places, values)
        return tuple(self.tensor[layer, k, :, :, : self.length] for k in (0, 1))


class Decoder(torch.nn.Module):
    def __init__(self, model: transformers.PreTrainedModel) -> None:
        super().__init__()
        self.model = model

    def forward(
        self, tokens: Tensor, starts: Tensor, last: Tensor, cache: Tensor, length: int
    ) -> dict[str, Tensor]:
        """Each row of tokens goes to its position in `starts`. Gives the logits of token `last`."""
        positions = starts[:, None] + torch.arange(tokens.shape[1])
        arguments = inspect.signature(self.model.base_model.forward).parameters
        keyword = "cache" if "cache" in arguments else "past_key_values"
        hidden = self.model.base_model(
            tokens,
            position_ids=positions,
            attention_mask=torch.arange(length) <= positions[:, None, :, None],
            use_cache=True,
            **{keyword: CacheInPlace(cache, positions, length)},
        ).last_hidden_state
        chosen = hidden[torch.arange(tokens.shape[0]), last]
        return {"logits": self.model.get_output_embeddings()(chosen)}


def export(model: transformers.PreTrainedModel, **options: Any) -> opweld.Module:  # noqa: ANN401
    """Each call decides the batch, the number of tokens, and the cache's capacity and length."""
    config = model.config
    if getattr(config, "sliding_window", None):
        raise SystemExit("this example's mask has no sliding window")
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    width = getattr(config, "head_dim", config.hidden_size // config.num_attention_heads)
    cache = torch.zeros(config.num_hidden_layers, 2, 2, heads, 8, width, dtype=model.dtype)
    tokens, rows = torch.ones(2, 3, dtype=torch.int64), torch.zeros(2, dtype=torch.int64)
    batch, count, capacity = Dim("batch"), Dim("count"), Dim("capacity")
    sizes = {0: batch, 1: count}, {0: batch}, {0: batch}, {2: batch, 4: capacity}, Dim.DYNAMIC
    examples = tokens, rows, rows, cache, 5
    return opweld.torch.export(Decoder(model).eval(), examples, sizes, **options)


def generate(
    module: opweld.Module, prompts: Sequence[Sequence[int]], count: int
) -> Iterator[NDArray[np.int64]]:
    """Gives the most likely next token of each prompt, `count` times. It needs only NumPy."""
    lengths = np.array([len(prompt) for prompt in prompts])
    tokens = np.array([[*prompt, *[0] * (max(lengths) - len(prompt))] for prompt in prompts])
    declared = module.inputs[3]
    shape: list[Any] = list(declared.shape)
    shape[2], shape[4] = len(prompts), max(lengths) + count
    cache = np.zeros(shape, declared.dtype)

    starts, last = np.zeros_like(lengths), lengths - 1
    for _ in range(count):
        (logits,) = module(tokens, starts, last, cache, int(max(starts)) + tokens.shape[1])
        tokens = logits.argmax(1, keepdims=True)
        starts, last = starts + last + 1, np.zeros_like(last)
        yield tokens[:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompts", nargs="+")
    parser.add_argument("--model", default="openai-community/gpt2", help="a name or a folder")
    parser.add_argument("--tokens", type=int, default=32, help="how many to generate")
    options = parser.parse_args()

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    prompts = tokenizer(options.prompts)["input_ids"]
    if not all(prompts) or options.tokens < 1:
        parser.error("a prompt cannot be empty, and --tokens must be at least 1")
    module = export(transformers.AutoModelForCausalLM.from_pretrained(options.model))

    start = time.perf_counter()
    generated = np.stack(list(generate(module, prompts, options.tokens)), 1)
    seconds = time.perf_counter() - start
    for prompt, row in zip(prompts, generated.tolist(), strict=True):
        end = row.index(tokenizer.eos_token_id) if tokenizer.eos_token_id in row else None
        print(repr(tokenizer.decode(prompt + row[:end], skip_special_tokens=True)))
    print(f"{generated.size / seconds:.0f} tokens a second")


if __name__ == "__main__":
    main()
