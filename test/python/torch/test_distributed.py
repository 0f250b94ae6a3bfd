"""Two ranks on gloo over loopback."""

import copy
import multiprocessing

import torch
from comparison import compiled
from torch import nn

RANKS, STEPS = 2, 20


class Model(nn.Module):
    """Under DDP, Dynamo compiles nothing of a bare `nn.Sequential`."""

    def __init__(self):
        super().__init__()
        layers = [nn.Linear(16, 600), nn.LayerNorm(600), nn.GELU(), nn.Dropout(0.1)]
        layers += [nn.Linear(600, 600, bias=False), nn.BatchNorm1d(600), nn.SiLU()]
        self.layers = nn.Sequential(*layers, nn.Linear(600, 4))

    def forward(self, x):
        return self.layers(x)


def train(model, is_compiled, rank):
    # Small buckets make Dynamo cut the graph, to overlap the all-reduces with the backward pass.
    run = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
    run, report = compiled(run) if is_compiled else (run, None)
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3)
    step = compiled(optimizer.step)[0] if is_compiled else optimizer.step
    torch.manual_seed(rank)
    losses = []
    for _ in range(STEPS):
        x = torch.randn(32, 16)
        loss = nn.functional.cross_entropy(run(x), x[:, :4].argmax(1))
        loss.backward()
        step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses, report


def run_rank(rank, store):
    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=RANKS)
    model = Model()
    eager, _ = train(copy.deepcopy(model), False, rank)
    losses, report = train(model, True, rank)
    torch.distributed.destroy_process_group()
    return {"eager": eager, "opweld": losses, "report": str(report)}


def test_two_ranks_have_eagers_losses_and_share_a_cache(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    monkeypatch.setenv("OPWELD_CACHE", str(cache))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    # A fork spares importing PyTorch again, but autograd's threads for GPUs do not survive one.
    context = multiprocessing.get_context("spawn" if torch.cuda.is_available() else "fork")
    with context.Pool(RANKS) as pool:
        ranks = [(rank, tmp_path / "store") for rank in range(RANKS)]
        results = pool.starmap_async(run_rank, ranks).get(timeout=600)
    for result in results:
        torch.testing.assert_close(result["opweld"], result["eager"], rtol=1e-4, atol=0)
        assert result["opweld"][-1] < 0.7 * result["opweld"][0]
        assert result["report"].count(", backward:") > 1
        assert "aten.native_layer_norm_backward" in result["report"]
        assert "failed" not in result["report"]
    assert results[0]["opweld"] != results[1]["opweld"]
    assert any(path.is_file() for path in cache.rglob("*"))
