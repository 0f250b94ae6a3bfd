"""Hugging Face's models export as they are, with their keywords, outputs and caches."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from torch.export import Dim
from torch.utils import _pytree as pytree

import opweld.torch
from opweld.torch._export._caches import caches_as_trees

EXAMPLE = Path(__file__).resolve().parents[4] / "examples/generate.py"
SIZES = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2, "vocab_size": 50}


@pytest.fixture
def llama():
    settings = {"num_key_value_heads": 1, "eos_token_id": None, "initializer_range": 0.5}
    config = transformers.LlamaConfig(num_hidden_layers=1, **SIZES, **settings)
    return transformers.LlamaForCausalLM(config).eval().requires_grad_(False)


def test_a_cache_is_its_keys_and_values_as_an_input_and_as_an_output(llama):
    def inputs(batch, past, count):
        cache = transformers.DynamicCache()
        cache.update(*(torch.randn(batch, 1, past, 8) for _ in range(2)), 0)
        return {"input_ids": torch.randint(50, (batch, count)), "cache": cache}

    batch, past = Dim("batch"), Dim("past")
    sizes = {"input_ids": {0: batch, 1: Dim("count")}, "cache": [{0: batch, 2: past}] * 2}
    module = opweld.torch.export(llama, inputs(2, 4, 3), sizes)
    assert [x.name for x in module.outputs] == ["logits", "cache_0", "cache_1"]
    assert transformers.DynamicCache not in pytree.SUPPORTED_NODES
    for given in inputs(1, 0, 5), inputs(3, 6, 1):
        (layer,) = given["cache"].layers
        results = module(given["input_ids"], layer.keys, layer.values)
        expected = llama(**given).logits, layer.keys, layer.values
        torch.testing.assert_close(results, expected, rtol=1e-4, atol=1e-4)


def test_the_states_of_a_recurrent_layer_are_inputs_too():
    config = transformers.MambaConfig(hidden_size=8, vocab_size=50, num_hidden_layers=1)
    model, tokens = transformers.MambaForCausalLM(config).eval(), torch.randint(50, (1, 6))
    given = {"input_ids": tokens[:, 4:5], "cache": model.requires_grad_(False)(tokens[:, :4]).cache}
    module = opweld.torch.export(model, given)
    with caches_as_trees():
        states = [x.clone() for x in pytree.tree_leaves(given["cache"])]
    for token in tokens[:, 4:5], tokens[:, 5:]:
        expected = model(token, cache=given["cache"]).logits
        torch.testing.assert_close(module(token, *states)[0], expected, rtol=1e-4, atol=1e-4)


def test_the_example_generates_eagers_tokens_for_each_prompt_of_a_padded_batch(llama):
    example = runpy.run_path(str(EXAMPLE))
    prompts = [[3], [5, 7, 9, 11, 13], [8, 2]]
    rows = np.stack(list(example["generate"](example["export"](llama), prompts, 6)), 1)
    for prompt, row in zip(prompts, rows.tolist(), strict=True):
        expected = llama.generate(torch.tensor([prompt]), max_new_tokens=6, do_sample=False)
        assert prompt + row == expected[0].tolist()


def test_a_static_cache_without_memory_is_refused():
    config = transformers.GPT2Config(n_layer=1, n_embd=8, n_head=2)
    inputs = {
        "input_ids": torch.ones(1, 3, dtype=torch.int64),
        "past_key_values": transformers.StaticCache(config, max_cache_len=8),
    }
    with pytest.raises(opweld.Error, match="call its early_initialization"):
        opweld.torch.export(transformers.GPT2Model(config).eval(), inputs)
