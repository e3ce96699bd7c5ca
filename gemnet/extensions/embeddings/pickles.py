"""Loading a file of `torch.save` with `weights_only`, whichever pickle protocol it has.

flair saves with protocol 4, and torch's safe loader knows only the opcodes of protocol 2. So the
others are respelled first. That runs nothing, and torch still decides what may be built.
"""

import io
import pickle
import pickletools
import shutil
import struct
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import torch

LEGACY_PICKLES = 5
"""The number of pickles before the tensor data in torch's legacy format.

They are a magic number, a version, the machine's traits, the object, and its storages' keys.
"""


def load_weights_only(path: Path, stand_ins: Mapping[str, Callable[..., object]]) -> Any:
    """Load a torch file safely. `stand_ins` are built in place of the classes of those names."""
    respelled = io.BytesIO()
    with path.open("rb") as file:
        start = file.read(2)
        file.seek(0)
        if start == b"PK":
            with zipfile.ZipFile(file) as source, zipfile.ZipFile(respelled, "w") as target:
                for name in source.namelist():
                    content = source.read(name)
                    if name.endswith("/data.pkl"):
                        content = _respell(io.BytesIO(content))
                    target.writestr(name, content)
        elif start.startswith(pickle.PROTO):
            for _ in range(LEGACY_PICKLES):
                respelled.write(_respell(file))
            shutil.copyfileobj(file, respelled)
        else:
            raise ValueError("torch did not save it")
    respelled.seek(0)
    with torch.serialization.safe_globals(
        [(stand_in, name) for name, stand_in in stand_ins.items()]
    ):
        return torch.load(respelled, map_location="cpu", weights_only=True)


def _respell(file: IO[bytes]) -> bytes:
    """Read the next pickle from the file, and return it rewritten in protocol 2."""
    start = file.tell()
    opcodes: list[tuple[pickletools.OpcodeInfo, Any, Any]] = list(pickletools.genops(file))
    ends = [at for _, _, at in opcodes[1:]] + [file.tell()]
    file.seek(start)
    # Strings stay strings and are repeated, not recalled, since two may become a class's name.
    written: list[Any] = []
    memo: dict[int, str | None] = {}
    for (opcode, value, at), end in zip(opcodes, ends, strict=True):
        original = file.read(end - at)
        match opcode.name:
            case "PROTO":
                written.append(pickle.PROTO + b"\2")
            case "FRAME":
                pass
            case "BINUNICODE" | "SHORT_BINUNICODE":
                written.append(value)
            case "BINBYTES" | "SHORT_BINBYTES":
                written += [pickle.GLOBAL + b"_codecs\nencode\n", value.decode("latin1"), "latin1"]
                written.append(pickle.TUPLE2 + pickle.REDUCE)
            case "MEMOIZE" | "BINPUT" | "LONG_BINPUT":
                key = len(memo) if value is None else value
                memo[key] = written[-1] if isinstance(written[-1], str) else None
                if memo[key] is None:
                    written.append(pickle.LONG_BINPUT + struct.pack("<I", key))
            case "BINGET" | "LONG_BINGET" if memo[value] is not None:
                written.append(memo[value])
            case "STACK_GLOBAL":
                written[-2:] = [pickle.GLOBAL + "\n".join([*written[-2:], ""]).encode()]
            case _:
                written.append(original)
    return b"".join(_string(item) if isinstance(item, str) else item for item in written)


def _string(text: str) -> bytes:
    encoded = text.encode(errors="surrogatepass")
    return pickle.BINUNICODE + struct.pack("<I", len(encoded)) + encoded
