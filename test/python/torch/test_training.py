"""A whole training step in opweld: its bits and its memory."""

import copy

import torch
import torch.nn.functional as F
from comparison import compiled, kept_ops
from torch import nn

WORDS, WIDTH, HEADS = 300, 64, 4


class Transformer(nn.Module):
    """Attention with and without dropout, which PyTorch traces as different ops."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(WORDS, WIDTH)
        self.mixers = nn.ModuleList(nn.Linear(WIDTH, 3 * WIDTH, bias=False) for _ in range(2))
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU())

    def forward(self, tokens):
        x = F.dropout(self.words(tokens[:, :-1]), 0.1)
        for mixer, dropout in zip(self.mixers, (0.0, 0.1), strict=True):
            q, k, v = mixer(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
            y = F.scaled_dot_product_attention(q, k, v, dropout_p=dropout, is_causal=True)
            x = x + self.mlp(y.transpose(1, 2).flatten(2))
        logits = F.linear(x, self.words.weight) / WIDTH
        return F.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def test_twenty_steps_give_the_same_weights_on_any_number_of_threads():
    model, batches = Transformer(), torch.randint(WORDS, (20, 16, 65))
    optimizer = torch.optim.AdamW(model.parameters(), 0.01)
    start = copy.deepcopy(model.state_dict())

    def update():
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()

    (run, report), step = compiled(model), compiled(update)[0]

    def train(threads):
        torch.set_num_threads(threads)
        torch.manual_seed(1)
        model.load_state_dict(start)
        for state in optimizer.state.values():
            for x in state.values():
                x.zero_()
        for tokens in batches:
            optimizer.zero_grad()
            run(tokens).backward()
            step()
        return torch.cat([x.detach().flatten() for x in model.parameters()])

    before = torch.get_num_threads()
    try:
        one, three = train(1), train(3)
    finally:
        torch.set_num_threads(before)
    assert one.equal(three) and one.isfinite().all()
    assert not model.words.weight.equal(start["words.weight"])
    assert kept_ops(report) == {"aten.bernoulli"}


def test_a_backward_pass_frees_activations_as_gradients_appear():
    """Eight layers have 2 MiB of each. In one launch, all of both would be held at once."""
    model = nn.Sequential(*(x for _ in range(8) for x in (nn.Linear(724, 724, False), nn.Tanh())))
    (run, report), x = compiled(model), torch.randn(724, 724)
    run(x).sum().backward()
    model.zero_grad()
    with torch.profiler.profile(profile_memory=True) as profile:
        run(x).sum().backward()
    events = [x for x in profile.profiler.kineto_results.events() if x.name() == "[memory]"]
    changes = [x.nbytes() for x in sorted(events, key=lambda x: x.start_ns())]
    assert 8 * x.nbytes < torch.tensor(changes).cumsum(0).max() < 13 * x.nbytes
    pieces = [module for _, module in report._graphs[-1].groups]
    assert len(set(pieces)) < len(pieces)
