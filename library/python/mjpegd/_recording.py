"""Reads recordings and stills. Every container holds each picture's bytes in one piece, and the
picture holds its own times and metadata, so the container need not be understood."""

import json
import mmap
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

_SUFFIXES = (".avi", ".jpeg", ".jpg", ".mkv", ".mov")
_START = re.compile(rb"\xff\xd8\xff|\xff\x4f\xff\x51")
# In a JPEG's coded data, every other marker is a stuffed byte or a restart.
_AFTER_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_STAMP = re.compile(rb"(?:\xff\xfe..|\xff\x64..\x00\x01)mjpegd-frame 1 (.*)", re.DOTALL)
_TIME_IN_NAME = re.compile(r"-(\d{8}-\d{6}-\d{3})\b")
_END, _SCAN, _TILE = 0xd9, 0xda, 0x90


class Recorded(NamedTuple):
    picture: bytes
    timestamp: float
    pts: float | None
    meta: Any


def _segments(data: mmap.mmap, start: int) -> list[slice]:
    """The pieces of the picture that starts there. There are none if it is damaged or cut."""
    pieces = [slice(start, at := start + 2)]
    has_picture = False
    while len(head := data[at:at + 10]) >= 2 and head[0] == 0xff:
        if head[1] == _END:
            return [*pieces, slice(at, at + 2)] if has_picture else []
        if head[1] == _TILE:
            end = at + int.from_bytes(head[6:10], "big")
        else:
            end = at + 2 + int.from_bytes(head[2:4], "big")
        if head[1] == _SCAN:
            end = marker.start() if (marker := _AFTER_SCAN.search(data, end)) else len(data)
        if end < at + 4 or _START.match(head):
            break
        has_picture |= head[1] in (_SCAN, _TILE)
        pieces.append(slice(at, at := end))
    return []


def _time_of(file: Path) -> float:
    """For frames that have no time of their own."""
    if found := _TIME_IN_NAME.findall(file.name):
        return datetime.strptime(f"{found[-1]}Z", "%Y%m%d-%H%M%S-%f%z").timestamp()
    return file.stat().st_mtime


def _unstamped(pieces: list[bytes], file: Path) -> Recorded:
    for index, piece in enumerate(pieces):
        if stamp := _STAMP.match(piece):
            times, _, meta = stamp[1].partition(b" meta=")
            try:
                fields = dict(word.partition(b"=")[::2] for word in times.split())
                return Recorded(b"".join(pieces[:index] + pieces[index + 1:]),
                                int(fields[b"arrival"]) / 1e6,
                                int(fields[b"pts"]) / 1e6 if b"pts" in fields else None,
                                json.loads(meta or b"null"))
            except (KeyError, ValueError, RecursionError) as error:
                raise ValueError(f"a frame in {file} has damaged times or metadata") from error
    return Recorded(b"".join(pieces), _time_of(file), None, None)


def _read_file(file: Path) -> Iterator[Recorded]:
    if file.stat().st_size == 0:
        return
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ) as data:
        at = 0
        while start := _START.search(data, at):
            pieces = _segments(data, start.start())
            at = pieces[-1].stop if pieces else start.start() + 1
            if pieces:
                yield _unstamped([data[piece] for piece in pieces], file)


def read_recording(path: Path) -> Iterator[Recorded]:
    """The frames of a file, or of a folder's files in the order of their names."""
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir()
                       if file.suffix.lower() in _SUFFIXES and not file.name.startswith("."))
    found = False
    for file in files:
        for frame in _read_file(file):
            found = True
            yield frame
    if not found:
        raise ValueError(f"{path} has no whole JPEG: give a recording or a still of mjpegd's")
