"""Which format a file is of, by its first bytes, and which file a folder stands for."""

import os
import re
from typing import Literal, TypeAlias

from usmem._files.refusal import Malformed, quoted
from usmem._files.source import Source

Format: TypeAlias = Literal["npy", "npz", "safetensors", "sharded"]

INDEX_SUFFIX = ".safetensors.index.json"
SUFFIXES: dict[str, Format] = {".npy": "npy", ".npz": "npz", ".safetensors": "safetensors"}
SHARD_NAME = re.compile(r"(?P<stem>.*)-\d{5,}-of-(?P<count>\d{5,})\.safetensors", re.DOTALL)

_PICKLE = "a pickle, as older PyTorch checkpoints are, and usmem never unpickles"
_UNPACK = "; unpack it first"
_STRANGERS = {
    rb"version https://(git-lfs|hawser)": "a Git LFS pointer, not the data; run `git lfs pull`",
    rb"/annex/objects/": "a git-annex pointer, not the data; run `git annex get`",
    rb"(\xef\xbb\xbf)?\s*<[!?a-zA-Z]": "a web page (HTML or XML), not the data; download it again",
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"GGUF": "a GGUF file, which usmem does not read",
    rb"\x89HDF\r\n": "an HDF5 file; open it with h5py, and pass a dataset to usmem.asarray",
    rb"\x1f\x8b": f"compressed by gzip{_UNPACK}",
    rb"\x28\xb5\x2f\xfd": f"compressed by Zstandard{_UNPACK}",
    rb"\xfd7zXZ": f"compressed by xz{_UNPACK}",
    rb"BZh[1-9]1AY": f"compressed by bzip2{_UNPACK}",
    rb"(?s).{257}ustar": f"a tar archive{_UNPACK}",
    rb"\0{16}": "blank at its start, as an unfinished download is",
}
_JSON_SPACE = b" \t\r\n"


def format_of(source: Source) -> Format:
    start = source.read(0, min(source.size, 512))
    if start.startswith(b"\x93NUMPY"):
        return "npy"
    # A safetensors file has no magic, and its first bytes, a length, may spell any other's.
    has_object = start[8:].lstrip(_JSON_SPACE).startswith(b"{")
    if start[4:8] == bytes(4) and (has_object or start[8:].isspace()):
        return "safetensors"
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return "npz"
    for pattern, what in _STRANGERS.items():
        if re.match(pattern, start):
            raise Malformed(f"it is {what}")
    # A byte-order mark, and the zeros of UTF-16, may precede an index's first brace.
    text = start.lstrip(b"\xef\xbb\xbf\xfe\xff\0" + _JSON_SPACE)
    is_text = start[4:8] != bytes(4) and not re.search(rb"[\x01-\x08]", start[:8])
    if text.startswith(b"{") and is_text and len(start) > 1:
        return "sharded"
    if start[8:10] in (b'{"', b"{}") or (len(start) >= 8 and start[3:8] == bytes(5)):
        return "safetensors"
    if not start:
        raise Malformed("it is empty (0 bytes)")
    raise Malformed(
        "it is not a .npy, .npz or safetensors file, or an index of shards: its "
        f"{source.size} bytes begin with {start[:32]!r}"
    )


def file_in(folder: str) -> str:
    """The folder's index, or else its one checkpoint file."""
    listed = os.listdir(folder)
    names = sorted(name for name in listed if not name.startswith("."))
    found = [name for name in names if name.lower().endswith(INDEX_SUFFIX)]
    if not found:
        files = [name for name in names if name.lower().endswith(tuple(SUFFIXES))]
        shards = {name: match for name in files if (match := SHARD_NAME.fullmatch(name))}
        # Shards without an index are an unfinished download or save, so they are no checkpoint.
        found = [name for name in files if name not in shards]
        if shards and not any(name.startswith(".usmem-") for name in listed):
            # Unless a save is replacing it, a file of another name beside them is something else.
            unsharded = {f"{match['stem']}.safetensors" for match in shards.values()}
            found = [name for name in found if name in unsharded]
        found = found or [name for name, match in shards.items() if int(match["count"]) == 1]
        if shards and not found:
            raise Malformed(
                f"it holds the shards {quoted(list(shards))}, but no *{INDEX_SUFFIX} file"
            )
    if len(found) > 1:
        raise Malformed(f"it holds several checkpoints, {quoted(found)}; name one of them")
    if not found:
        raise Malformed(
            f"it is a folder with no *{INDEX_SUFFIX}, .safetensors, .npz or .npy file; "
            f"it holds {quoted(names)}"
        )
    return os.path.join(folder, found[0])
