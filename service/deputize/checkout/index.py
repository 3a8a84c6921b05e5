"""The first index of a copy's repository, in version 2 of git's format.

Git can be given entries only without their files' status, and would then read every file once more.
"""

import hashlib
import os
import re
import struct
from collections.abc import Mapping
from pathlib import Path

from deputize.checkout.copier import Copy

_PLAIN_ENTRY = re.compile(r"\0(1[02]0\d{3}) (\w+) 0\t([^\0]+)")
"""Neither a submodule nor one side of a conflict."""
_STATUS = struct.Struct(">10I")
_LOW_BITS, _SECOND, _LONGEST_NAME = 2**32 - 1, 10**9, 0xFFF


def write_index(file: Path, staged: bytes, copies: Mapping[str, Copy | None], algorithm: str) -> list[str]:
    """Write the entries that `ls-files -z --stage` gave, and return their paths.

    A copy that holds the very content of its entry is noted as up to date. Git examines the others.
    """
    entries, owner = _PLAIN_ENTRY.findall("\0" + os.fsdecode(staged)), file.parent.stat()
    parts = [struct.pack(">4sII", b"DIRC", 2, len(entries))]
    for mode, blob, path in entries:
        copy = copies.get(path)
        _, size, mtime, ctime, inode, _ = copy if copy and copy[5] == blob else (0, 0, 0, 0, 0, "")
        status = _STATUS.pack(
            ctime // _SECOND & _LOW_BITS,
            ctime % _SECOND,
            mtime // _SECOND & _LOW_BITS,
            mtime % _SECOND,
            0,
            0 if os.name == "nt" else inode & _LOW_BITS,  # Git for Windows reads none.
            int(mode, 8),
            owner.st_uid,
            owner.st_gid,
            size & _LOW_BITS,
        )
        name = os.fsencode(path)
        entry = status + bytes.fromhex(blob) + min(len(name), _LONGEST_NAME).to_bytes(2) + name
        parts.append(entry + bytes(8 - len(entry) % 8))
    content = b"".join(parts)
    file.write_bytes(content + hashlib.new(algorithm, content, usedforsecurity=False).digest())
    return [path for _, _, path in entries]
