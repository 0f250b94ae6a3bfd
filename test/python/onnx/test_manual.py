"""The manual's pages on ONNX are true."""

import os
import runpy
from pathlib import Path

import huggingface_hub
import onnx
import tokenizers
from models import parsed

from opweld.onnx.__main__ import table

ROOT = Path(__file__).resolve().parents[3]


def test_the_table_of_ops_is_current():
    page = (ROOT / "docs/reference/onnx.md").read_text()
    assert page.endswith(table()), "replace its end with what `python -m opweld.onnx` prints"


def test_the_guide_prints_what_it_shows(tmp_path, monkeypatch):
    """A table of three words stands in for the encoder, so nothing is downloaded."""
    monkeypatch.chdir(tmp_path)
    names = "input_ids", "attention_mask", "token_type_ids"
    inputs = ", ".join(f"int64[batch_size, sequence_length] {name}" for name in names)
    words = "float[3, 2] words = {0, 0.1, 1, 0, 1, 0}"
    model = parsed(f"g ({inputs}) => (y) <{words}> {{ y = Gather(words, input_ids) }}")
    onnx.save(model, "model.onnx")
    vocabulary = tokenizers.models.WordLevel({"?": 0, "cat": 1, "kitten": 2}, "?")
    tokenizer = tokenizers.Tokenizer(vocabulary)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save("tokenizer.json")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda _, file: Path(file).name)
    monkeypatch.setenv("PATH", f"{os.environ.get('OPWELD_BUILD', ROOT / 'build')}/bin", os.pathsep)
    run_examples = runpy.run_path(str(ROOT / "test/docs/pages.py"))["run_examples"]
    assert run_examples(ROOT / "docs/guide/onnx.md") == 4
