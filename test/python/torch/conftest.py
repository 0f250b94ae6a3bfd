import gc
import logging

import pytest

# Importing and tracing make millions of objects that last, which the collector would keep visiting.
gc.set_threshold(200_000)

import torch  # noqa: E402

# pytest gives a handler to each logger that does not propagate, and this one then formats graphs.
logging.getLogger("torch.__trace").propagate = True


@pytest.fixture(autouse=True)
def fresh_compiler(caplog):
    """Every test compiles anew, and fails if a part went to PyTorch because opweld failed."""
    torch.compiler.reset()
    torch.manual_seed(0)
    yield
    failures = [x.getMessage() for x in caplog.get_records("call") if x.name == "opweld.torch"]
    assert not failures
