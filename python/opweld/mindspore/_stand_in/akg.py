"""What MindSpore's compile server finds in place of AKG, of which it calls `ms.compilewithjson`."""

from types import SimpleNamespace

from opweld.mindspore._kernels import compile_kernel

ms = SimpleNamespace(compilewithjson=compile_kernel)
