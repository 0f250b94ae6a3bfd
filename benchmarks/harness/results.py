"""What a comparison finds, and its JSON file."""

import argparse
import importlib.metadata
import json
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

OPWELD = "opweld"
# A whole model as one module, where `OPWELD` goes through torch.compile.
EXPORTED = "opweld-export"
FROM_FILE = "opweld-onnx"
# The time that the machine needs for the bytes or the arithmetic alone.
FLOOR = "floor"
BEST_PEER = "best peer"
OURS = OPWELD, EXPORTED, FROM_FILE
NOT_PEERS = FLOOR, *OURS

_PACKAGES = ("opweld", "torch", "jax", "onnxruntime", "openvino", "numpy", "scipy")


@dataclass(frozen=True)
class Timing:
    """`spread` is the interquartile range of the rounds over their median, `seconds`."""

    seconds: float
    spread: float
    rounds: list[float]
    page_faults_per_call: float
    first_seconds: float | None

    @property
    def compile_seconds(self) -> float | None:
        """The time to the first result, less one steady call."""
        return self.first_seconds and max(self.first_seconds - self.seconds, 0)


@dataclass
class Result:
    """A contestant is in `timings` or in `failures`, or in neither if it cannot take part.

    `facts` has further columns for the report.
    """

    case: str
    timings: dict[str, Timing] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    facts: dict[str, float] = field(default_factory=dict)

    @property
    def best_peer(self) -> str | None:
        peers = [name for name in self.timings if name not in NOT_PEERS]
        return min(peers, key=lambda name: self.timings[name].seconds, default=None)

    def seconds(self, name: str) -> float | None:
        timing = self.timings.get((self.best_peer or name) if name == BEST_PEER else name)
        return timing.seconds if timing else None

    def ratio(self, top: str, bottom: str) -> float | None:
        return quotient(self.seconds(top), self.seconds(bottom))


def quotient(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top and bottom else None


def collect(pending: Iterable[Result], options: argparse.Namespace) -> list[Result]:
    """Writes `--json` after each case, so that a run that is cut short keeps what it has."""
    installed = {x.name: x.version for x in importlib.metadata.distributions()}
    versions = {name: installed[name] for name in _PACKAGES if name in installed}
    results = []
    for result in pending:
        results.append(result)
        print(result.case, file=sys.stderr)
        for name, reason in result.failures.items():
            print(f"{name} failed: {reason}", file=sys.stderr)
        if options.json:
            rows = [*map(asdict, results)]
            document = {"options": vars(options), "versions": versions, "results": rows}
            options.json.write_text(json.dumps(document, indent=1, default=str) + "\n")
    return results


def load(path: Path) -> list[Result]:
    return [
        Result(**row | {"timings": {name: Timing(**x) for name, x in row["timings"].items()}})
        for row in json.loads(path.read_text())["results"]
    ]
