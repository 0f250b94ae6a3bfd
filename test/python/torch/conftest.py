import gc
import logging

import pytest

# Importing and tracing make millions of objects that last, which the collector would keep visiting.
gc.set_threshold(200_000)

import torch  # noqa: E402

# pytest gives a handler to each logger that does not propagate, and this one then formats graphs.
logging.getLogger("torch.__trace").propagate = True


def pytest_collection_modifyitems(items):
    """The ranks are forked, which some releases of PyTorch refuse after a backward pass."""
    items.sort(key=lambda item: item.path.name != "test_distributed.py")


@pytest.fixture(autouse=True)
def fresh_compiler(caplog):
    """Every test compiles anew, and fails if a part went to PyTorch because opweld failed."""
    torch.compiler.reset()
    torch.manual_seed(0)
    yield
    failures = [x.getMessage() for x in caplog.get_records("call") if x.name == "opweld.torch"]
    assert not failures
