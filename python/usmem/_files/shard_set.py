"""Replacing a set of shards, so that the index names a whole checkpoint at every moment.

The shards are written as hidden drafts, and one rename of the index replaces the checkpoint. Where
their names are taken, that index names the drafts. The names are then free: the drafts are linked
to them, and a second index takes the place of the first.
"""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from usmem._files.atomic import Fill, Folder, unique_text, write_all
from usmem._files.index import read_index
from usmem._files.recognition import INDEX_SUFFIX, SHARD_NAME
from usmem._files.refusal import Malformed
from usmem._files.source import Source

# Other readers go by a shard's suffix, so a draft keeps it.
_DRAFT_NAME = re.compile(r"\.usmem-[0-9a-f]{12}-(?P<final>.*)", re.DOTALL)


def _draft_of(name: str) -> str:
    return f".usmem-{unique_text()}-{name}"


def _final_name(name: str) -> str:
    draft = _DRAFT_NAME.fullmatch(name)
    return draft["final"] if draft else name


def single_file_of(index: str) -> str:
    """The name that the checkpoint has when it is not in shards. Saving shards removes it."""
    return f"{index[: -len(INDEX_SUFFIX)]}.safetensors"


class _ShardSet:
    def __init__(self, folder: Folder, index: str) -> None:
        self._folder, self._index = folder, index
        self._stem = index[: -len(INDEX_SUFFIX)]
        # What goes as soon as the index does not name it: the old shards, and those that we made.
        old = {_final_name(name) for name in self._in_use()}
        self._ours = {name for name in old if self._is_shard(name)}
        self._is_index_unsynced = False

    def _is_shard(self, name: str) -> bool:
        shard = SHARD_NAME.fullmatch(name)
        return shard is not None and shard["stem"] == self._stem

    def _in_use(self) -> set[str]:
        try:
            with closing(Source(os.path.join(self._folder.path, self._index))) as source:
                return set(read_index(source)[0].values())
        except (FileNotFoundError, Malformed):
            return set()

    def replace(self, shards: Sequence[Fill], index_for: Callable[[list[str]], bytes]) -> None:
        folder, count = self._folder, len(shards)
        finals = [f"{self._stem}-{n + 1:05}-of-{count:05}.safetensors" for n in range(count)]
        drafts = [_draft_of(name) for name in finals]
        single = single_file_of(self._index)
        like = folder.replaceable(self._index)
        like_single = folder.replaceable(single)
        like = like or like_single
        olds = [folder.replaceable(name) for name in finals]
        are_taken = any(olds)

        def draft_index(names: list[str]) -> str:
            draft, text = _draft_of(self._index), index_for(names)
            folder.create(draft, like, lambda file: write_all(file, text, folder.shown))
            return draft

        def publish(draft: str) -> None:
            folder.sync()
            self._is_index_unsynced = True
            folder.rename(draft, self._index)
            folder.sync()
            self._is_index_unsynced = False

        # All that needs room comes first, so that a full disk leaves the old checkpoint.
        final_index = draft_index(finals)
        interim_index = draft_index(drafts) if are_taken else None
        for draft, old, fill in zip(drafts, olds, shards, strict=True):
            folder.create(draft, old or like, fill)
        if interim_index is not None:
            publish(interim_index)
        self._ours.update(finals)
        for draft, final in zip(drafts, finals, strict=True):
            spare = _draft_of(final) if are_taken else draft
            if are_taken:
                folder.duplicate(draft, spare)
            folder.rename(spare, final)
        publish(final_index)
        # Other readers would prefer the single file to the index.
        if like_single is not None:
            folder.remove(single)

    def sweep(self) -> None:
        """Goes by the index on the disk, so it is right wherever a save stopped."""
        if self._is_index_unsynced:
            # A power cut could bring back the last index, without its shards.
            self._folder.sync()
        in_use = self._in_use()
        for name in self._folder.names():
            final = _final_name(name)
            is_draft = final != name and (final == self._index or self._is_shard(final))
            if (is_draft or name in self._ours) and name not in in_use:
                self._folder.remove(name)


def _make_folders(path: str, made: list[str], sync: bool) -> None:
    parent = os.path.dirname(path)
    if not os.path.lexists(parent):
        _make_folders(parent, made, sync)
    with suppress(FileExistsError):
        os.mkdir(path)
        made.append(path)
        with closing(Folder(parent, path, sync)) as folder:
            folder.sync()


def replace_shards(
    path: str,
    index: str,
    shards: Sequence[Fill],
    index_for: Callable[[list[str]], bytes],
    sync: bool,
) -> None:
    """`index_for` takes the shards' names, and gives the index's contents."""
    real = os.path.realpath(path)
    made: list[str] = []
    try:
        if not os.path.isdir(real):
            _make_folders(real, made, sync)
        with closing(Folder(real, path, sync)) as folder, folder.locked():
            shard_set = _ShardSet(folder, index)
            # The drafts of a killed save may hold the room that this one needs.
            shard_set.sweep()
            try:
                shard_set.replace(shards, index_for)
            except BaseException:
                with suppress(OSError):
                    shard_set.sweep()
                raise
            shard_set.sweep()
    except BaseException:
        for name in reversed(made):
            with suppress(OSError):
                os.rmdir(name)
        raise
