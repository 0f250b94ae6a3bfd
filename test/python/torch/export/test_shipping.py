import os
import runpy
import shutil
from pathlib import Path

import torch
import transformers

ROOT = Path(__file__).resolve().parents[4]


def test_the_guide_takes_a_checkpoint_to_a_c_program(tmp_path, monkeypatch):
    """A folder with the checkpoint's name holds a small model, so nothing is downloaded."""
    config = transformers.DistilBertConfig(
        vocab_size=2400, dim=8, n_layers=1, n_heads=2, hidden_dim=8
    )
    model = transformers.DistilBertForSequenceClassification(config)
    model.classifier.bias.data = torch.tensor([0.0, 1.0])
    model.save_pretrained(tmp_path / "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    (tmp_path / "cc").symlink_to(shutil.which(os.environ.get("CC", "cc")))
    folders = f"{tmp_path}{os.pathsep}{os.environ.get('OPWELD_BUILD', ROOT / 'build')}/bin"
    monkeypatch.setenv("PATH", folders, prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    run_examples = runpy.run_path(str(ROOT / "test/docs/pages.py"))["run_examples"]
    assert run_examples(ROOT / "docs/guide/ship-a-model.md") == 4
