import pytest
import torch


@pytest.fixture(autouse=True)
def fresh_compiler(caplog):
    """Every test compiles anew, and fails if a part went to PyTorch because opweld failed."""
    torch.compiler.reset()
    torch.manual_seed(0)
    yield
    failures = [x.getMessage() for x in caplog.get_records("call") if x.name == "opweld.torch"]
    assert not failures
