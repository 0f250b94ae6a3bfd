"""An exported transformer has the same logits on x86, in the GPU's simulator and on Arm."""

import platform
from pathlib import Path

import pytest
import torch
from exporting import Decoder
from torch.export import Dim

import opweld.torch

SIZES = {0: Dim("batch"), 1: Dim("count")}, {2: Dim("batch"), 4: Dim("capacity")}, Dim.DYNAMIC


class Prompt:
    """The width of the MLP takes two blocks of a product's sum."""

    def __init__(self):
        model, self.tokens = Decoder(), torch.randint(50, (2, 21))
        self.cache = model.cache(2, 24).zero_()
        self.program = torch.export.export(model, self.inputs(), dynamic_shapes=SIZES)
        (self.logits,) = self.export()(*self.inputs())
        assert self.logits.isfinite().all()

    def inputs(self):
        return self.tokens, self.cache.clone(), 2

    def export(self, **options):
        return opweld.torch.export(self.program, **options)


@pytest.fixture(scope="module")
def prompt():
    return Prompt()


def test_the_simulator_gives_the_cpus_logits(prompt):
    (logits,) = prompt.export(target="cuda-sim")(*prompt.inputs())
    assert logits.numpy().tobytes() == prompt.logits.numpy().tobytes()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it compares Arm with x86")
def test_arm_gives_x86s_logits(prompt, monkeypatch):
    for folder in "end_to_end", "arm":
        monkeypatch.syspath_prepend(Path(__file__).resolve().parents[3] / folder)
    from emulator import BOTH, Emulator

    tokens, cache, past = prompt.inputs()
    # A size has the layout of that many integers.
    arrays = [tokens.numpy(), cache.numpy(), torch.zeros(past, dtype=torch.int64).numpy()]
    with Emulator() as emulator:
        found = emulator.run(prompt.export(arch=BOTH), arrays, threads=3)
    assert found["output 0"].tobytes() == prompt.logits.numpy().tobytes()
