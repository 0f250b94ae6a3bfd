"""What the benchmarks share: options, worker processes, timing and reports."""
