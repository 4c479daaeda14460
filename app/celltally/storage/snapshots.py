"""A snapshot's finished files, in one zip archive."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from functools import partial
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from celltally.storage.blocks import StoredBlock
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder, new_key

Measured = tuple[Catalogue, Sequence[str]]  # some images, and a line of text for each cell


def save_snapshot(folder: DataFolder, files: Iterable[tuple[str, Iterable[bytes]]]) -> str:
    key = new_key()
    with (
        folder.new_file("snapshots", key) as file,
        ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, pieces in files:
            with archive.open(name, "w", force_zip64=True) as member:
                member.writelines(pieces)
    return key


def open_member(folder: DataFolder, key: str, name: str) -> IO[bytes]:
    with ZipFile(folder.path("snapshots", key)) as archive:
        return archive.open(name)  # it keeps the file open by itself


def read_member(folder: DataFolder, key: str, name: str) -> Iterator[bytes]:
    with open_member(folder, key, name) as member:
        yield from iter(partial(member.read, 2**20), b"")


def dump_measured(parts: Iterable[Measured]) -> Iterator[bytes]:
    """A line of JSON for each part."""
    for part, lines in parts:
        spans = np.stack([part.images, part.blocks, part.first_rows, part.counts]).tolist()
        blocks = [[id_, *astuple(block)] for id_, block in part.stored.items()]
        yield json.dumps([spans, blocks, lines]).encode() + b"\n"


def load_measured(folder: DataFolder, key: str, name: str) -> Iterator[Measured]:
    with open_member(folder, key, name) as member:
        for spans, blocks, lines in map(json.loads, member):
            stored = {id_: StoredBlock(*keys) for id_, *keys in blocks}
            images, block_ids, first_rows, counts = np.array(spans, np.int64)
            yield Catalogue(images, block_ids, first_rows, counts, stored), lines
