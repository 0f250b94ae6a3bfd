"""Masks are drawn under the lock of PyTorch's generator."""

import concurrent.futures

import pytest
import torch

from opweld.torch import _dropout

# A draw is long enough that another thread starts one meanwhile.
COUNT, DRAWS = 100_001, 30


def ours(count=COUNT):
    return _dropout.draw_mask([count], [1], 0.5)


def eagers(count=COUNT):
    return torch.empty(count, dtype=torch.bool).bernoulli_(0.5)


def outcome(threads):
    """The masks in a fixed order, and the generator afterwards."""
    torch.manual_seed(3)
    with concurrent.futures.ThreadPoolExecutor(len(threads)) as pool:
        masks = pool.map(lambda draw: [draw().numpy().tobytes() for _ in range(DRAWS)], threads)
        return sorted(map(hash, sum(masks, []))), torch.get_rng_state().tolist()


@pytest.mark.parametrize("threads", [[ours] * 3, [ours, eagers, ours]], ids=["ours", "mixed"])
def test_threads_share_out_the_numbers_of_one_seed(threads):
    assert outcome(threads) == outcome([eagers] * len(threads))


@pytest.mark.parametrize("count", [0, 1, 312, 313])
def test_a_draw_leaves_the_generator_as_eager_does(count):
    def after(draw):
        torch.manual_seed(3)
        # The generator keeps the second number of each normal pair.
        torch.randn(1)
        return draw(count).tolist(), torch.randn(1).item(), torch.get_rng_state().tolist()

    assert after(ours) == after(eagers)
