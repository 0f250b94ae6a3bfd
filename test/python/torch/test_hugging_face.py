"""The ways that docs/guide/pytorch.md gives for `Trainer` and `generate`."""

import copy

import pytest
import torch
import transformers
from comparison import assert_same

import opweld.torch


@pytest.fixture
def model():
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    tokens = {"vocab_size": 50, "pad_token_id": 0, "eos_token_id": None}
    config = transformers.LlamaConfig(num_hidden_layers=1, **sizes, **tokens)
    return transformers.LlamaForCausalLM(config)


def compile_in_place(model):
    report = opweld.torch.Report()
    model.compile(backend="opweld", options={"report": report})
    return report


def generate(model, **settings):
    prompts = torch.arange(1, 11).view(2, 5)
    return model.eval().generate(prompts, max_new_tokens=12, do_sample=False, **settings)


def test_the_trainer_trains_and_saves_a_model_compiled_in_place(model, tmp_path):
    def train(model):
        arguments = transformers.TrainingArguments(
            tmp_path, max_steps=3, per_device_train_batch_size=2, use_cpu=True, learning_rate=0.01
        )
        trainer = transformers.Trainer(model, arguments, train_dataset=examples)
        loss = trainer.train().training_loss
        trainer.save_model()
        return loss

    examples = [{"input_ids": x, "labels": x} for x in torch.randint(1, 50, [6, 8])]
    expected, report = train(copy.deepcopy(model)), compile_in_place(model)
    assert train(model) == pytest.approx(expected, rel=1e-5)
    assert report.fused["aten._log_softmax_backward_data"] and not report.breaks
    assert_same(type(model).from_pretrained(tmp_path).state_dict(), model.state_dict())


def test_generate_runs_a_model_compiled_in_place(model):
    expected, report = generate(model), compile_in_place(model)
    assert_same(generate(model, cache_implementation="static"), expected)
    # One graph for the prompts, and one for all later tokens.
    assert report.fused["aten.silu"] == 2 and not report.breaks


def test_a_compile_config_fills_the_report(model):
    report = opweld.torch.Report()
    config = transformers.CompileConfig(backend="opweld", mode=None, options={"report": report})
    # Otherwise it counts only on a GPU.
    config._compile_all_devices = True
    tokens = generate(model, cache_implementation="static", compile_config=config)
    assert_same(tokens, generate(model))
    assert report.fused["aten.silu"] == 1


def test_the_report_tells_that_generate_bypasses_a_wrapper(model):
    report = opweld.torch.Report()
    generate(torch.compile(model, backend="opweld", options={"report": report}))
    assert "Use `model.compile(...)`" in str(report)
