"""Times `opweld.compile`, from text to loaded module, without the cache and on a hit.

    python scripts/cache_speed.py FILE...

A renamed hit is one for a JSON description whose graph has a name not seen before.
"""

import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import opweld

ROUNDS = 15


def milliseconds(texts: Iterable[str], cache: str | bool) -> float:
    times = []
    for text in itertools.islice(texts, ROUNDS):
        start = time.perf_counter()
        opweld.compile(text, cache=cache)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    print("| Graph | Cold, ms | Hit, ms | Ratio | Renamed hit, ms | Ratio |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as cache:
        for path in map(Path, sys.argv[1:]):
            text = path.read_text()
            renamed = (json.dumps(json.loads(text) | {"op": f"g{k}"}) for k in itertools.count())
            cold = milliseconds(itertools.repeat(text), False)
            hits = milliseconds(itertools.repeat(text), cache), milliseconds(renamed, cache)
            cells = " | ".join(f"{hit:.2f} | {cold / hit:.0f}" for hit in hits)
            print(f"| `{path.stem[:40]}` | {cold:.1f} | {cells} |")


if __name__ == "__main__":
    main()
