"""Restores a cube's raw bands: python3 restore_cube.py cube.j2k > cube.raw

It takes one .j2k or .jp2 frame, made with or without klt, and needs OpenJPEG's opj_decompress.
"""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

START = b"\xff\x4f\xff\x51"
COMMENT, TILE = 0xFF64, 0xFF90
SIGNATURE = b"\0\0mjpegd-klt"
VERSION = 1
UNIT = 32767


def klt_payload(codestream: bytes) -> bytes:
    """What the main header's klt comments hold, joined. Empty if there are none."""
    payload, at = b"", 2
    while True:
        marker, length = struct.unpack_from(">HH", codestream, at)
        if marker == TILE:
            return payload
        body = codestream[at + 4:at + 2 + length]
        if marker == COMMENT and body.startswith(SIGNATURE):
            [version] = struct.unpack_from(">H", body, len(SIGNATURE))
            if version != VERSION:
                raise ValueError(f"its klt has version {version}, and only {VERSION} is known")
            payload += body[len(SIGNATURE) + 2:]
        at += 2 + length


def read_pgx(path: Path) -> NDArray[np.float64]:
    head, _, body = path.read_bytes().partition(b"\n")
    sign, depth, width, height = head.split()[2:]
    size = 1 if int(depth) <= 8 else 2 if int(depth) <= 16 else 4
    samples = np.frombuffer(body, f">{'i' if sign == b'-' else 'u'}{size}")
    return samples.reshape(int(height), int(width)).astype(np.float64)


def decode(codestream: bytes, count: int) -> NDArray[np.float64]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cube.j2k").write_bytes(codestream)
        subprocess.run(["opj_decompress", "-i", "cube.j2k", "-o", "band.pgx"],
                       cwd=folder, capture_output=True, check=True)
        return np.stack([read_pgx(Path(folder, f"band_{band}.pgx")) for band in range(count)])


def restore(frame: bytes) -> NDArray[np.uint8 | np.uint16]:
    """Indexed by band, row and column."""
    if START not in frame:
        raise ValueError("it is not JPEG 2000")
    codestream = frame[frame.index(START):]
    count, precision = struct.unpack_from(">HB", codestream, 40)
    depth = (precision & 0x7F) + 1
    payload = klt_payload(codestream)
    cube = decode(codestream, count)
    if payload:
        means = np.frombuffer(payload, ">u2", count, offset=2)
        matrix = np.frombuffer(payload, ">i2", offset=2 + 2 * count).reshape(count, count) / UNIT
        # Rounding leaves the matrix not quite orthogonal, so its transpose is not its inverse.
        cube = np.tensordot(np.linalg.inv(matrix), cube, 1) + means[:, None, None]
        depth -= 1 + ((count - 1).bit_length() + 1) // 2
    return np.clip(np.rint(cube), 0, 2 ** depth - 1).astype("<u2" if depth > 8 else "u1")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        sys.stdout.buffer.write(restore(Path(sys.argv[1]).read_bytes()).tobytes())
    except (OSError, ValueError, struct.error, subprocess.CalledProcessError) as error:
        sys.exit(f"can't restore {sys.argv[1]}: {error}")
