"""The range of PyTorch's releases. `make test-torch-releases` runs all tests on several."""

import importlib
import sys
import tomllib
from pathlib import Path

import pytest
import torch
from comparison import compiled

from opweld.torch import _releases


@pytest.mark.parametrize("version", ["1.13.1", "2.7.1+cpu", "2.17.0.dev20270101", "3.0.0"])
def test_another_release_is_refused_by_name_before_the_backend_loads(monkeypatch, version):
    monkeypatch.setattr(torch, "__version__", version)
    for name in [name for name in sys.modules if name.startswith("opweld.torch")]:
        monkeypatch.delitem(sys.modules, name)
    with pytest.raises(ImportError, match=r"supports PyTorch 2\.8 to 2\.16") as refusal:
        importlib.import_module("opweld.torch")
    assert f"this is PyTorch {version}" in str(refusal.value)
    assert "opweld.torch._backend" not in sys.modules


@pytest.mark.parametrize(
    ("version", "release"), [("2.8.0a0+git1234", (2, 8)), ("2.10.1+cu128", (2, 10))]
)
def test_a_build_counts_as_its_release(version, release):
    assert _releases.supported_release(version) == release


def test_the_package_declares_the_same_range():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    (major, minor), oldest = _releases.NEWEST, "{}.{}".format(*_releases.OLDEST)
    assert project["optional-dependencies"]["torch"] == [f"torch>={oldest},<{major}.{minor + 1}"]


def test_the_backward_pass_does_not_repeat_an_update():
    def function(weight, count):
        result = (weight * (count * 2)).sum()
        count.add_(1)
        return result

    weight, count = torch.ones(3, requires_grad=True), torch.ones(3)
    compiled(function)[0](weight, count).backward()
    assert count.tolist() == [2, 2, 2] and weight.grad.tolist() == [2, 2, 2]
