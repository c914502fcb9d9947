"""PostgreSQL's protocol, message by message, so that a test can send what no driver would."""

import socket
import struct
from typing import NamedTuple

PATIENCE = 60
VERSION_3 = 3 << 16
SSL_REQUEST = struct.pack("!ii", 8, 80877103)
GSS_REQUEST = struct.pack("!ii", 8, 80877104)
BINARY_COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)


def encoded(text):
    return text if isinstance(text, bytes) else text.encode()


def string(text):
    return encoded(text) + b"\0"


def message(letter, body=b""):
    return letter.encode() + struct.pack("!i", len(body) + 4) + body


def counted(code, numbers):
    return struct.pack(f"!H{len(numbers)}{code}", len(numbers), *numbers)


def fields(values):
    """As in Bind, DataRow and a binary COPY."""
    sized = (b"\xff" * 4 if v is None else struct.pack("!i", len(encoded(v))) + encoded(v) for v in values)
    return struct.pack("!H", len(values)) + b"".join(sized)


def startup(version=VERSION_3, **settings):
    return message(
        "", struct.pack("!i", version) + b"".join(string(k) + string(v) for k, v in settings.items()) + b"\0"
    )


def query(sql):
    return message("Q", string(sql))


def parse(sql, name="", oids=()):
    return message("P", string(name) + string(sql) + counted("I", oids))


def bind(*values, statement="", portal="", formats=(), results=()):
    return message(
        "B", string(portal) + string(statement) + counted("h", formats) + fields(values) + counted("h", results)
    )


def describe(kind, name=""):
    return message("D", kind.encode() + string(name))


def execute(portal="", limit=0):
    return message("E", string(portal) + struct.pack("!i", limit))


def close(kind, name=""):
    return message("C", kind.encode() + string(name))


def run(sql, *values, oids=(), **how):
    """Without a Sync."""
    return parse(sql, oids=oids) + bind(*values, **how) + execute()


def copy_data(data):
    return message("d", encoded(data))


SYNC, FLUSH, COPY_DONE = message("S"), message("H"), message("c")


class Message(NamedTuple):
    letter: str
    body: bytes

    def values(self):
        """Of a DataRow."""
        found, at = [], 2
        while at < len(self.body):
            (size,) = struct.unpack_from("!i", self.body, at)
            found.append(None if size < 0 else self.body[at + 4 : at + 4 + size])
            at += 4 + max(size, 0)
        return tuple(found)

    def columns(self):
        """Of a RowDescription: the name, the type, its size and the format of each."""
        found, rest = [], self.body[2:]
        while rest:
            name, rest = rest.split(b"\0", 1)
            oid, size, _, form = struct.unpack_from("!Ihih", rest, 6)
            found.append((name.decode(), oid, size, form))
            rest = rest[18:]
        return found

    def report(self):
        """Of an error or a notice."""
        return {part[0]: part[1:] for part in self.body.decode().split("\0") if part}

    def brief(self):
        if self.letter in "CZ":
            return f"{self.letter}:{self.body.decode().rstrip(chr(0))}"
        return f"E:{self.report()['C']}" if self.letter == "E" else self.letter


class Replies(list):
    def of(self, letter):
        return [reply for reply in self if reply.letter == letter]

    @property
    def brief(self):
        return ", ".join(reply.brief() for reply in self)

    @property
    def rows(self):
        assert not self.of("E"), self.error
        return [tuple(None if v is None else v.decode() for v in row.values()) for row in self.of("D")]

    @property
    def error(self):
        (only,) = self.of("E")
        return only.report()

    @property
    def copied(self):
        return b"".join(reply.body for reply in self.of("d"))


class Client:
    """`address` is a port of the loopback interface, or the path of a socket."""

    def __init__(self, address, *, starts=True, **settings):
        self.address = address
        self.socket = socket.socket(socket.AF_INET if isinstance(address, int) else socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(("127.0.0.1", address) if isinstance(address, int) else address)
        if isinstance(address, int):
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        if starts:
            self.greeting = self.ask(startup(**{"user": "postgres"} | settings))
            assert self.greeting[-1].letter == "Z", self.greeting

    def send(self, *messages):
        self.socket.sendall(b"".join(messages))

    def read(self, until="Z"):
        """Up to a message with one of these letters, or to the end of the connection."""
        replies = Replies()
        try:
            while head := self.input.read(5):
                replies.append(Message(chr(head[0]), self.input.read(struct.unpack("!i", head[1:])[0] - 4)))
                if replies[-1].letter in until:
                    break
        except ConnectionResetError:
            pass
        return replies

    def ask(self, *messages, until="Z"):
        self.send(*messages)
        return self.read(until)

    def query(self, sql):
        return self.ask(query(sql))

    def rows(self, sql):
        return self.query(sql).rows

    def copy_in(self, sql, *pieces):
        return self.ask(query(sql), *map(copy_data, pieces), COPY_DONE)

    def cancel(self, key=None):
        """Returns when the server has dealt with the request."""
        with Client(self.address, starts=False) as other:
            request = message("", struct.pack("!i", 80877102) + (key or self.greeting.of("K")[0].body))
            assert other.ask(request, until="") == []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.socket.close()
