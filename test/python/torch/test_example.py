import runpy
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[3] / "examples/finetune.py"


def test_the_example_learns_with_fused_norms_and_updates(capsys):
    """It exits with an error if its accuracy is poor."""
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    fused = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  fused")]
    for op in ("aten.native_layer_norm_backward", "aten.copy_"):
        assert any(op in line for line in fused)
