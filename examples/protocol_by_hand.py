"""Has a daemon encode NumPy arrays, over the TCP protocol and without the package.

python3 protocol_by_hand.py [PORT [KEY=VALUE ...]] > gradient.mjpeg
"""

import socket
import sys
from contextlib import closing, suppress

import numpy as np
from numpy.typing import NDArray

PATIENCE = 60  # Seconds.
LONGEST_LINE = 4096


class Encoder:
    def __init__(self, host: str, port: int, keys: str) -> None:
        self.connection = socket.create_connection((host, port), PATIENCE)
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.connection.makefile("rb")
        self.connection.sendall(f"MJPEGD/1 reply=frames {keys}\n".encode())
        self.expect("OK")

    def expect(self, kind: str) -> dict[str, str]:
        """The fields of the next line of the reply."""
        line = self.reader.readline(LONGEST_LINE).decode()
        if not line.startswith(kind):
            raise ConnectionError(line.strip() or "the daemon closed the connection")
        return dict(word.split("=", 1) for word in line.split()[1:])

    def encode(self, picture: NDArray[np.uint8]) -> bytes:
        # A daemon that has hung up has said why, in the ERROR line that is read next.
        with suppress(ConnectionError):
            self.connection.sendall(picture.tobytes())
        size = int(self.expect("FRAME")["bytes"])
        encoded = self.reader.read(size)
        if len(encoded) < size:
            raise ConnectionError("the daemon closed the connection inside a frame")
        return encoded

    def close(self) -> None:
        self.reader.close()
        self.connection.close()


if __name__ == "__main__":
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 9000
    scene = np.zeros((240, 420, 3), np.uint8)
    scene[:, :, 0] = np.arange(420) % 256
    keys = " ".join(["size=320x240 format=rgb24 quality=90", *sys.argv[2:]])
    with closing(Encoder("127.0.0.1", port, keys)) as encoder:
        for left in range(0, 100, 4):
            sys.stdout.buffer.write(encoder.encode(scene[:, left:left + 320]))
