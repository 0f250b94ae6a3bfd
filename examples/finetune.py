"""Fine-tunes a small classifier with torch.compile and opweld, and prints what was fused.

A tiny transformer first learns to tell whether a sequence has more high tokens than low ones.
Then it gets a new head and is fine-tuned to tell in which half the high tokens are. The data is
made up on the spot, so nothing is downloaded.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

import opweld.torch

TOKENS, LENGTH, WIDTH = 16, 15, 32


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Embedding(TOKENS, WIDTH)
        self.positions = nn.Parameter(torch.randn(LENGTH, WIDTH))
        self.encoder = nn.TransformerEncoderLayer(
            WIDTH, 2, 2 * WIDTH, dropout=0.1, activation="gelu", batch_first=True
        )
        self.head = nn.Linear(WIDTH, 2)

    def forward(self, tokens: Tensor) -> Tensor:
        hidden = self.encoder(self.tokens(tokens) + self.positions)
        logits: Tensor = self.head(hidden.mean(1))
        return logits


def is_mostly_high(tokens: Tensor) -> Tensor:
    return ((tokens >= TOKENS // 2).sum(1) > LENGTH // 2).long()


def starts_higher(tokens: Tensor) -> Tensor:
    return (tokens[:, : LENGTH // 2].sum(1) > tokens[:, -(LENGTH // 2) :].sum(1)).long()


def train(
    model: Callable[[Tensor], Tensor], step: Callable[[], object], task: Callable[[Tensor], Tensor]
) -> float:
    """Returns the accuracy on the last batch, which the model had not seen."""
    for number in range(1, 201):
        tokens = torch.randint(TOKENS, (128, LENGTH))
        logits, labels = model(tokens), task(tokens)
        loss = nn.functional.cross_entropy(logits, labels)
        loss.backward()  # type: ignore[no-untyped-call]
        step()
        if number % 50 == 0:
            print(f"{task.__name__}, step {number}: loss {loss.item():.3f}")
    return (logits.argmax(1) == labels).float().mean().item()


def stepper(model: nn.Module) -> Callable[[], None]:
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)

    def step() -> None:
        optimizer.step()
        optimizer.zero_grad()

    return step


def main() -> None:
    torch.manual_seed(0)
    model = Classifier()
    train(model, stepper(model), is_mostly_high)

    model.head.reset_parameters()
    report = opweld.torch.Report()
    options: dict[str, Any] = {"report": report}
    fast_model = torch.compile(model, backend="opweld", options=options)
    fast_step = torch.compile(stepper(model), backend="opweld", options=options)
    accuracy = train(fast_model, fast_step, starts_higher)
    print(report)
    print(f"accuracy after fine-tuning: {accuracy:.0%}")
    if accuracy < 0.85:
        raise SystemExit("the model did not learn")


if __name__ == "__main__":
    main()
