"""Clients that send a CSV file to the stream `bids`, and cost next to nothing themselves."""

import http.client
import socket
import struct
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

PART_BYTES = 2_000_000

Part = tuple[int, int]  # An offset and a size.


def parts_of(path: Path) -> list[Part]:
    """Of whole lines."""
    parts, start, size = [], 0, path.stat().st_size
    with path.open("rb") as file:
        while start < size:
            file.seek(start + PART_BYTES)
            end = min(size, start + PART_BYTES + len(file.readline()))
            parts.append((start, end - start))
            start = end
    return parts


def in_pairs(send: Callable[[int, Path, list[Part]], None], port: int, path: Path, parts: list[Part]) -> None:
    with ThreadPoolExecutor(2) as pool:
        for sending in [pool.submit(send, port, path, parts[first::2]) for first in (0, 1)]:
            sending.result()


def post(port: int, path: Path, parts: list[Part]) -> None:
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as client, path.open("rb") as file:
        for offset, size in parts:
            headers = {"Content-Type": "text/csv", "Content-Length": str(size)}
            client.request("POST", "/v1/relations/bids/rows", headers=headers)
            client.sock.sendfile(file, offset, size)
            response = client.getresponse()
            answer = response.read()
            if response.status != http.HTTPStatus.OK:
                raise RuntimeError(f"the upload has failed: {answer!r}")


def copy(port: int, path: Path, parts: list[Part]) -> None:
    def head(letter: bytes, size: int) -> bytes:
        return letter + struct.pack("!i", size + 4)

    def await_ready() -> None:
        while (letter := replies.read(1)) != b"Z":
            body = replies.read(struct.unpack("!i", replies.read(4))[0] - 4)
            if letter == b"E":
                raise RuntimeError(f"the upload has failed: {body!r}")
        replies.read(5)

    start = struct.pack("!i", 3 << 16) + b"user\0bench\0\0"
    statement = b"COPY bids FROM STDIN (FORMAT csv)\0"
    with socket.create_connection(("127.0.0.1", port)) as peer, peer.makefile("rb") as replies, path.open("rb") as file:
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer.sendall(head(b"", len(start)) + start)
        await_ready()
        for offset, size in parts:
            peer.sendall(head(b"Q", len(statement)) + statement + head(b"d", size))
            peer.sendfile(file, offset, size)
            peer.sendall(head(b"c", 0))
            await_ready()
