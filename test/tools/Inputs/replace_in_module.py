"""replace_in_module.py FILE OLD NEW: changes text of one length, and mends the checksum."""

import sys
import zlib
from pathlib import Path

path, old, new = Path(sys.argv[1]), sys.argv[2].encode(), sys.argv[3].encode()
data = path.read_bytes()
assert old in data and len(old) == len(new)
rest = data[12:].replace(old, new)
path.write_bytes(data[:8] + zlib.crc32(rest).to_bytes(4, "little") + rest)
