import runpy
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
EXAMPLE = ROOT / "examples/finetune.py"


def test_the_example_learns_with_fused_norms_and_updates(capsys):
    """It exits with an error if its accuracy is poor."""
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    fused = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  fused")]
    for op in ("aten.native_layer_norm_backward", "aten.copy_"):
        assert any(op in line for line in fused)


def test_the_guide_prints_the_report_that_it_shows():
    run_examples = runpy.run_path(str(ROOT / "test/docs/pages.py"))["run_examples"]
    assert run_examples(ROOT / "docs/guide/pytorch.md")
