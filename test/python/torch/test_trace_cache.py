"""What one process has traced, the next one finds on disk. A reset of Dynamo stands for that."""

import pytest
import torch
import torch.nn.functional as F
from comparison import assert_same, compiled, outcome

from opweld.torch import _backend, _trace_cache


@pytest.fixture(autouse=True)
def translated(tmp_path, monkeypatch):
    """The kinds of the graphs that have been translated."""
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path / "traces"))
    monkeypatch.setenv("OPWELD_CACHE", str(tmp_path / "kernels"))
    kinds, translate = [], _backend._compile
    monkeypatch.setattr(_backend, "_compile", lambda x, y: kinds.append(y.kind) or translate(x, y))
    with torch._functorch.config.patch(enable_autograd_cache=True):
        yield kinds


def anew(function, **settings):
    torch.compiler.reset()
    return compiled(function, **settings)


def test_a_hit_gives_the_same_results_report_and_errors(translated):
    def function(table, tokens):
        y = F.dropout(F.embedding(tokens, table) * torch.tensor([1.0, 2, 3]), 0.5)
        return (y @ table.t()).sort().values

    table, reports = torch.randn(6, 3, requires_grad=True), []
    for length in (4, 4, 5):
        run, report = anew(function, dynamic=True)
        args = table, torch.arange(length)
        assert_same(outcome(run, args), outcome(function, args))
        reports.append(str(report))
    assert translated == ["forward", "backward"] and len(set(reports)) == 1
    with pytest.raises(IndexError):
        run(table, torch.arange(5) + 2)


def test_a_damaged_entry_another_build_or_no_cache_is_a_miss(translated, tmp_path, monkeypatch):
    def check(count):
        assert anew(lambda x: x * 12345)[0](torch.ones(3)).tolist() == [12345] * 3
        assert len(translated) == count

    check(1)
    (entry,) = tmp_path.glob("traces/aotautograd/*/*")
    # It can still be unpickled.
    entry.write_bytes(entry.read_bytes().replace(b"(3,)", b"(2,)"))
    check(2)
    check(2)
    monkeypatch.setattr(_trace_cache, "_own_code", lambda: "other")
    check(3)
    monkeypatch.setenv("OPWELD_CACHE", "off")
    check(4)
    check(5)


def test_a_hit_still_sees_inputs_that_come_to_overlap(translated):
    def function(x, y):
        return x.add_(1) + y

    anew(function)[0](torch.zeros(4), torch.zeros(4))
    run, base = anew(function)[0], torch.zeros(4)
    assert run(torch.zeros(4), torch.zeros(4)).tolist() == [1] * 4 and len(translated) == 1
    assert run(base, base.view(4)).tolist() == [2] * 4
