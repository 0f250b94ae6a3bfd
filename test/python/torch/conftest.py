import gc
import logging

import pytest

# Importing and tracing make millions of objects that last, which the collector would keep visiting.
gc.set_threshold(200_000)

import torch._functorch.config  # noqa: E402

from opweld.torch import _table  # noqa: E402

# pytest gives a handler to each logger that does not propagate, and this one then formats graphs.
logging.getLogger("torch.__trace").propagate = True

# No test may depend on what another has traced.
torch._functorch.config.enable_autograd_cache = False


def pytest_collection_modifyitems(items):
    """The ranks are forked, which some releases of PyTorch refuse after a backward pass.

    An exported module starts opweld's own threads, which the backend's tests must not find.
    """
    items.sort(key=lambda x: (x.path.name != "test_distributed.py", x.path.parent.name == "export"))


@pytest.fixture(autouse=True)
def fresh_compiler(caplog):
    """Every test compiles anew, and fails if a part went to PyTorch because opweld failed."""
    torch.compiler.reset()
    torch.manual_seed(0)
    yield
    failures = [x.getMessage() for x in caplog.get_records("call") if x.name == "opweld.torch"]
    assert not failures


@pytest.fixture
def mm_in_pytorch(monkeypatch):
    """For an op between groups, as a product is on a GPU."""
    monkeypatch.delitem(_table.ROWS, torch.ops.aten.mm.default)
