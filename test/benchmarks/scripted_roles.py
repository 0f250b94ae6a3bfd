"""Contestants that behave as their names say, and report times without measuring any."""

import os

from benchmarks.harness.interleaved import FirstRun
from benchmarks.harness.timing import Sample

ROUNDS = {"opweld": [1.0, 9.0, 2.0], "slow": [8.0, 8.0, 8.0], "fast": [6.0, 5.0, 7.0]}


class Scripted:
    def __init__(self, name):
        self.name, self.rounds = name, iter(ROUNDS.get(name, [0.1] * 3))

    def prepare(self):
        if self.name == "raises":
            raise ValueError("no such op")
        if self.name == "absent":
            return None
        return FirstRun(10.0, "y is off" if self.name == "wrong" else None)

    def measure(self):
        if self.name == "dies":
            os._exit(7)
        return Sample(next(self.rounds))


def create(name, settings):
    return Scripted(name)
