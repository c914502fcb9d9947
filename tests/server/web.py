"""HTTP clients for the tests."""

import base64
import contextlib
import http.client
import json
import socket
from dataclasses import dataclass

from serving import PATIENCE


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def failure(self):
        return self.status, self.json["error"]["sqlstate"]

    @property
    def message(self):
        return self.json["error"]["message"]


class Web:
    """Makes each request on a new connection. Keyword arguments are header fields, with _ for -."""

    def __init__(self, server, user=None, password=None, tls=None):
        self.port = server.http_port
        self.tls = tls
        self.fields = {}
        if user is not None:
            self.fields["Authorization"] = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    @contextlib.contextmanager
    def open(self, method, path, body=None, **fields):
        """The response, with its body unread."""
        fields = self.fields | {name.replace("_", "-"): value for name, value in fields.items()}
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, fields)
            with connection.getresponse() as response:
                yield response

    def call(self, method, path, body=None, **fields):
        with self.open(method, path, body, **fields) as response:
            return Answer(response.status, response.headers, response.read().decode())

    def get(self, path, **fields):
        return self.call("GET", path, **fields)

    def post(self, relation, body, query="", **fields):
        return self.call("POST", f"/v1/relations/{relation}/rows{query}", body, **fields)

    def sql(self, sql, *parameters, **fields):
        body = json.dumps({"sql": sql, "parameters": parameters}) if parameters else sql
        return self.call("POST", "/v1/sql", body, **fields)

    def rows(self, sql, *parameters):
        """As tuples, of SQL that must succeed."""
        answer = self.sql(sql, *parameters)
        assert answer.status == 200, answer.text
        return [tuple(row.values()) for row in answer.json.get("rows", [])]

    def subscribe(self, relation, query="", **fields):
        return self.open("GET", f"/v1/relations/{relation}/subscribe{query}", **fields)

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def raw(self, request):
        """All that comes back until the server closes."""
        with self.socket() as peer, peer.makefile("rb") as reader:
            peer.sendall(request)
            return reader.read()


def next_event(response):
    """A server-sent event's fields, with its data parsed."""
    event = {}
    while True:
        line = response.readline().decode()
        assert line, "the stream has ended"
        if line == "\n" and event:
            return {"event": "message"} | event | {"data": json.loads(event["data"])}
        name, _, value = line.rstrip("\n").partition(": ")
        if name:
            event[name] = value


def next_changes(response):
    """The rows of the next event, without their step."""
    event = next_event(response)
    assert event["event"] == "message", event
    return [tuple(row.values())[1:] for row in event["data"]]
