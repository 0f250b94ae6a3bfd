"""What holds each contestant to AVX2 on a machine with AVX-512.

ONNX Runtime has no such switch, so it keeps the widest kernels that it has.
"""

LEVEL = "x86-64-v3"

# Each library reads its variable when it starts.
ENVIRONMENT = {
    "ATEN_CPU_CAPABILITY": "avx2",  # PyTorch's kernels, and the vector types that Inductor writes
    "TORCHINDUCTOR_CPP_MARCH": LEVEL,  # What the C++ compiler makes of those
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}

XLA_OPTIONS = {"xla_cpu_max_isa": "AVX2"}
