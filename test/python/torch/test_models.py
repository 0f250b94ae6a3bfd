"""Small Hugging Face models with random weights."""

import copy
import itertools

import pytest
import torch
import transformers
from comparison import RUNS_ALL, assert_same, compiled, kept_ops

from opweld.torch._releases import RELEASE


def make_model(name):
    if name == "bert":
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
        config = transformers.BertConfig(vocab_size=50, num_hidden_layers=1, **sizes)
        return transformers.BertForMaskedLM(config)
    if name == "gpt2":
        config = transformers.GPT2Config(vocab_size=50, n_layer=1, n_embd=32, n_head=2)
        model = transformers.GPT2LMHeadModel(config)
        # Without it, the model logs a warning, at which Dynamo starts again.
        model.loss_type = "ForCausalLM"
        return model
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
    config.num_labels = 50
    # The first call would set this, and so make Dynamo trace again.
    config.problem_type = "single_label_classification"
    return transformers.ResNetForImageClassification(config)


def make_batch(name, size=3, length=12):
    if name == "resnet":
        images = torch.randn(size, 3, 2 * length, 2 * length)
        return {"pixel_values": images, "labels": torch.randint(50, [size])}
    tokens = torch.randint(50, [size, length])
    mask = torch.ones_like(tokens)
    mask[0, -3:] = 0
    return {"input_ids": tokens, "attention_mask": mask, "labels": tokens.clone()}


def outcome(run, model, batch, autocast=False):
    """The logits, and in training the gradients and the running statistics."""
    torch.manual_seed(1)
    model.zero_grad()
    with torch.set_grad_enabled(model.training), torch.autocast("cpu", enabled=autocast):
        result = run(**batch)
    if not model.training:
        return [[result.logits]]
    result.loss.backward()
    return [[result.logits], [x.grad for x in model.parameters()], list(model.buffers())]


def distance(tensors, exact):
    return sum((x.double() - y).square().sum() for x, y in zip(tensors, exact, strict=True)) ** 0.5


def cases(modes, *chosen):
    """Tracing is slow, so by default each model and each mode appears, but not each pair."""
    every = list(itertools.product(["bert", "gpt2", "resnet"], modes))
    return pytest.mark.parametrize(("name", "mode"), every if RUNS_ALL else chosen)


@cases(
    ["inference", "training", "bfloat16"],
    ("bert", "training"),
    ("gpt2", "bfloat16"),
    ("resnet", "inference"),
    ("resnet", "training"),
)
def test_models_are_within_twice_eagers_distance_from_float64(name, mode):
    model, batch = make_model(name).train(mode != "inference"), make_batch(name)
    autocast = mode == "bfloat16"
    eager, wide = copy.deepcopy(model), copy.deepcopy(model).double()
    run, report = compiled(model)
    wide_batch = {key: x.double() if x.is_floating_point() else x for key, x in batch.items()}
    outcomes = (
        outcome(run, model, batch, autocast),
        outcome(eager, eager, batch, autocast),
        outcome(wide, wide, wide_batch),
    )
    for ours, eagers, exact in zip(*outcomes, strict=True):
        assert [x.dtype for x in ours] == [x.dtype for x in eagers]
        assert distance(ours, exact) <= 2 * distance(eagers, exact)
    assert kept_ops(report) <= {"aten.bernoulli"}, str(report)


@cases(["inference", "training"], ("bert", "inference"), ("resnet", "training"))
def test_a_new_batch_size_or_length_compiles_nothing(name, mode):
    model = make_model(name).train(mode == "training")
    eager, (run, report) = copy.deepcopy(model), compiled(model, dynamic=True)
    texts = set()
    # Max pooling used to guard on the parity of the length.
    for size, length in [(5, 13), (4, 18 if RELEASE >= (2, 14) else 17), (7, 11)]:
        batch = make_batch(name, size, length)
        ours, eagers = outcome(run, model, batch), outcome(eager, eager, batch)
        assert_same(ours, eagers, rtol=1e-4, atol=1e-5)
        texts.add(str(report))
    assert len(texts) == 1
    assert kept_ops(report) <= {"aten.bernoulli"}, str(report)
