"""The index of a sharded checkpoint."""

import json
import os
from collections.abc import Mapping

from usmem._files.refusal import MAX_HEADER_BYTES, Malformed, quoted
from usmem._files.source import Source
from usmem._files.strict_json import parse_object


def read_index(source: Source) -> tuple[dict[str, str], dict[str, str]]:
    """The shard of each tensor, and the metadata that its author added as text."""
    if source.size > MAX_HEADER_BYTES:
        raise Malformed(
            f"it is JSON of {source.size} bytes, and the limit for an index is {MAX_HEADER_BYTES}"
        )
    data = source.read(0, source.size)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise Malformed(f"the index is not UTF-8, at its byte {error.start}") from None
    index = parse_object(text.encode(), "the index")
    if "weight_map" not in index:
        raise Malformed(
            f"it is JSON, but no index of shards, since it has no 'weight_map': {quoted(index)}"
        )
    shards = index["weight_map"]
    if type(shards) is not dict or not all(type(name) is str for name in shards.values()):
        raise Malformed(f"its 'weight_map' must map tensors to files, but is {quoted(shards)}")
    # Or each spelling of one name would have its header parsed, and hold a descriptor.
    plain = {name: os.path.normpath(name) for name in set(shards.values())}
    for name in plain:
        if not name or "\0" in name or name.startswith("/") or ".." in name.split("/"):
            raise Malformed(
                f"it names the shard {quoted(name)}, and a shard must lie in the index's folder: "
                "no absolute path, and no '..'"
            )
    given = index.get("metadata")
    metadata = given.items() if type(given) is dict else ()
    shard_of = {tensor: plain[name] for tensor, name in shards.items()}
    return shard_of, {
        key: text for key, text in metadata if type(text) is str and key != "total_size"
    }


def make_index(shards: Mapping[str, str], total_size: int, metadata: Mapping[str, str]) -> bytes:
    index = {"metadata": {**metadata, "total_size": total_size}, "weight_map": shards}
    # In ASCII, since other readers open it in the locale's encoding.
    text = json.dumps(index, indent=2).encode() + b"\n"
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(
            f"the names and metadata take {len(text)} bytes, and an index holds "
            f"{MAX_HEADER_BYTES}; save less metadata, or several checkpoints"
        )
    return text
