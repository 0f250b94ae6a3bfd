"""Writes and prints .npy files without NumPy.

npy.py write FILE TYPE SHAPE VALUE... [--fortran] [--version N]   (values in stored order)
npy.py show FILE...
"""

import argparse
import ast
import struct
import sys
from pathlib import Path

STRUCT_CODES = {"b1": "B", "i4": "i", "f4": "f", "f8": "d", "V2": "H", "O": "q"}


def struct_format(descr, count):
    return f"{'>' if descr[0] == '>' else '<'}{count}{STRUCT_CODES[descr[1:]]}"


def write(arguments):
    parser = argparse.ArgumentParser()
    parser.add_argument("file", type=Path)
    parser.add_argument("descr")
    parser.add_argument("shape", type=ast.literal_eval)
    parser.add_argument("values", type=ast.literal_eval, nargs="*")
    parser.add_argument("--fortran", action="store_true")
    parser.add_argument("--version", type=int, default=1)
    given = parser.parse_args(arguments)
    fields = {"shape": tuple(given.shape), "descr": given.descr, "fortran_order": given.fortran}
    header = f"{fields}\n".encode()
    length = struct.pack("<H" if given.version == 1 else "<I", len(header))
    data = struct.pack(struct_format(given.descr, len(given.values)), *given.values)
    given.file.write_bytes(b"\x93NUMPY" + bytes([given.version, 0]) + length + header + data)


def show(path):
    content = path.read_bytes()
    start = 10 + int.from_bytes(content[8:10], "little")
    assert content[:8] == b"\x93NUMPY\x01\x00" and start % 64 == 0
    header = ast.literal_eval(content[10:start].decode())
    assert not header["fortran_order"]
    descr = header["descr"]
    values = [value for (value,) in struct.iter_unpack(struct_format(descr, 1), content[start:])]
    print(path.name, descr, header["shape"], *(hex(v) if "V" in descr else v for v in values))


if sys.argv[1] == "write":
    write(sys.argv[2:])
else:
    for name in sys.argv[2:]:
        show(Path(name))
