"""What holds each contestant to AVX2 on a machine with AVX-512.

ONNX Runtime has no such switch, so it keeps the widest kernels that it has.
"""

import os

LEVEL = "x86-64-v3"

# Each library reads its variable when it starts.
_ENVIRONMENT = {
    "ATEN_CPU_CAPABILITY": "avx2",  # PyTorch's kernels, and the vector types that Inductor writes
    "TORCHINDUCTOR_CPP_MARCH": LEVEL,  # What the C++ compiler makes of those
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


def hold_peers() -> None:
    """For the processes that start from now on."""
    os.environ.update(_ENVIRONMENT)
    # As an option of one compilation, this flag is accepted and ignored.
    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_cpu_max_isa=AVX2".strip()
