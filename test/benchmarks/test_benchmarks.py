"""The benchmarks' graphs and their bookkeeping. Nothing is timed."""

import argparse

import pytest

import opweld
from benchmarks import compile_scaling, sweep
from benchmarks.harness import report
from benchmarks.harness.interleaved import time_workers
from benchmarks.harness.results import Result, Timing, collect, load
from benchmarks.harness.worker import workers_for
from benchmarks.kernels import catalog, graphs, summary

SMALL = [workload for workload in catalog.all_workloads() if workload.size == "small"]


@pytest.mark.parametrize("workload", SMALL, ids=lambda workload: workload.name)
def test_a_workload_gives_the_outputs_whose_bytes_the_floor_counts(workload):
    module = opweld.compile(graphs.describe(workload))
    written = [(x.shape, x.dtype) for x in module.outputs if x.role != "placeholder"]
    assert written == [(x.shape, x.dtype) for x in workload.outputs]


@pytest.mark.parametrize("kind", sweep.KINDS)
def test_a_point_of_the_sweep_has_the_shapes_that_its_size_is_computed_from(kind, tmp_path):
    point = sweep.Point(kind, "float32", 17, fixed=True)
    module = opweld.compile(*point.write(tmp_path / "graph.json"))
    expected = [point.shape(word) for word in sweep.KINDS[kind].outputs]
    assert [list(x.shape) for x in module.outputs] == expected


@pytest.mark.parametrize("shape", compile_scaling.SHAPES)
def test_a_graph_for_scaling_has_the_ops_that_are_asked_for(shape):
    description = compile_scaling.Description()
    shape(description, 24)
    assert len(description.graph.to_dict()["op_desc"]) == 24


def test_scaling_names_each_limit_that_a_graph_goes_beyond():
    small, large = compile_scaling.Usage(2, 1, 100), compile_scaling.Usage(16, 8, 501)
    assert compile_scaling.misses(small, large, 10_000) == [
        "16.0 CPU seconds, over 15",
        "501.0 MB, over 500",
    ]
    assert not compile_scaling.misses(small, large, 20_000)
    assert compile_scaling.misses(small._replace(cpu_seconds=1), large, 20_000) == [
        "16.0 times the CPU time, over 12"
    ]


def test_only_right_contestants_are_timed_and_any_other_fails_the_run(tmp_path, capfd):
    names = ["slow", "wrong", "raises", "dies", "absent", "fast", "opweld"]
    options = argparse.Namespace(threads=1, json=tmp_path / "run.json")
    with workers_for("scripted_roles", names, options) as workers:
        (result,) = results = collect([time_workers("case", workers, 3)], options)
    assert {name: x.seconds for name, x in result.timings.items()} == {
        "slow": 8,
        "fast": 6,
        "opweld": 2,
    }
    assert result.ratio("best peer", "opweld") == 3
    assert load(options.json) == results
    assert report.conclude(results) == 1
    assert capfd.readouterr().out.splitlines() == [
        "FAIL wrong on case: wrong result: y is off",
        "FAIL raises on case: ValueError: no such op",
        "FAIL dies on case: the process ended with status 7",
    ]


def test_the_headline_is_the_median_of_geometric_means_without_the_probe():
    def run(*speedups):
        def timing(seconds):
            return Timing(seconds, 0, [seconds], 0, None)

        cases = zip(["tiny-small", "adam-small", "addn-small"], speedups, strict=True)
        return [Result(case, {"eager": timing(x), "opweld": timing(1)}) for case, x in cases]

    lines = summary.headline([run(10, 1, 4), run(10, 9, 9), run(10, 1, 9)]).splitlines()
    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]] == [
        ["Best peer ÷ opweld, small", "**3.00**", "2.00, 9.00, 3.00"],
        ["A call on 16 elements, opweld ÷ PyTorch", "**0.10**", "0.10, 0.10, 0.10"],
    ]
