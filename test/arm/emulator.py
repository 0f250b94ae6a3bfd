"""Runs a module's Arm code under QEMU, beside its code for this machine."""

import ctypes
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from harness import OPWELD, assert_same_bits
from random_graphs.launch import UPDATED, WORKSPACE_ALIGNMENT, WRITTEN, Failure, Place, Program

ARM = "armv8-a"
BOTH = ["native", ARM]
RUNNER = Path(OPWELD).parents[1] / "arm/runner"
# This core has nothing beyond armv8-a.
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "cortex-a53"]


class Emulator:
    """One process of Runner.cpp, which is replaced when it dies. `flags` go to QEMU."""

    def __init__(self, *flags):
        self.command, self.process = [*QEMU, *flags, RUNNER], None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def _stop(self):
        process, self.process = self.process, None
        if process:
            process.communicate()
        return process and process.returncode

    def _receive(self):
        head = self.process.stdout.read(8)
        if not head:
            raise Failure(f"the emulated process ended with status {self._stop()}")
        return self.process.stdout.read(*struct.unpack("q", head))

    def launch(self, module, symbols, buffers, threads=1, place=Place.END):
        """Takes the bytes of the inputs, the outputs and the workspace, and gives them back."""
        pipe = subprocess.PIPE
        self.process = self.process or subprocess.Popen(self.command, stdin=pipe, stdout=pipe)
        with tempfile.NamedTemporaryFile(suffix=".weld") as file:
            file.write(bytes(module))
            file.flush()
            settings = struct.pack("3q", threads, place == Place.END, len(buffers))
            for message in file.name.encode(), settings, symbols, *buffers:
                self.process.stdin.write(struct.pack("q", len(message)) + message)
            self.process.stdin.flush()
            if error := self._receive():
                raise Failure(error.decode())
        assert self._receive().decode() == ARM
        return [self._receive() for _ in buffers]

    def run(self, module, arrays, threads=1, place=Place.END):
        """As `Program.run`, for a module that has code for `BOTH`."""
        program = Program(module, arrays)
        *tensors, workspace = program.blank_arguments()
        padding = bytes(-workspace.size % WORKSPACE_ALIGNMENT)
        address, count = program.symbols
        symbols = ctypes.string_at(address, 8 * count.value) if count.value else b""
        buffers = [*(x.tobytes() for x in tensors), workspace.tobytes() + padding]
        found = self.launch(module, symbols, buffers, threads, place)
        names = [f"input {k}" for k in range(len(program.inputs))]
        names += [f"output {k}" for k in range(len(program.outputs))]
        return {
            name: np.frombuffer(data, x.dtype).reshape(x.shape)
            for name, data, x, role in zip(names, found, tensors, program.roles(), strict=False)
            if role in (UPDATED, WRITTEN)
        }

    def assert_agrees(self, module, arrays, threads=1, place=Place.END):
        """Arm gives this machine's bits, but for a NaN's sign and payload."""
        found = self.run(module, arrays, threads, place)
        for name, expected in Program(module, arrays).run(place).items():
            assert_same_bits(found[name], expected, name)
