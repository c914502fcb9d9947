"""Users, roles and TLS, over both protocols. Python's hashlib and ssl are the other side."""

import base64
import hashlib
import hmac
import socket
import ssl
import stat
import struct
import subprocess

import pytest
from pg_client import SSL_REQUEST, Client, message, startup, string
from serving import Server
from web import Web

# A password as it is typed, and as SASLprep leaves it. Most are the examples of RFC 4013.
PREPARED = [
    ("I\u00adX", "IX"),
    ("\u2168", "IX"),
    ("\u00aa\u00a0e\u0301", "a \u00e9"),
    ("\u2168\u0007", "\u2168\u0007"),
    ("\u0627\u00b9", "\u0627\u00b9"),
    ("\u2168\U0001f600", "\u2168\U0001f600"),
]


def b64(data):
    return base64.b64encode(data).decode()


def keys(password, salt, iterations=4096):
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, iterations)
    return hmac.digest(salted, b"Client Key", "sha256"), hmac.digest(salted, b"Server Key", "sha256")


def verifier(password, salt=b"0123456789abcdef"):
    client_key, server_key = keys(password, salt)
    return f"SCRAM-SHA-256$4096:{b64(salt)}${b64(hashlib.sha256(client_key).digest())}:{b64(server_key)}"


def start_scram(client, user, first="n,,n=,r=nonce"):
    assert b"SCRAM-SHA-256\0" in client.ask(startup(user=user), until="RE")[-1].body
    sized = struct.pack("!i", len(first)) + first.encode()
    return client.ask(message("p", string("SCRAM-SHA-256") + sized), until="RE")


def log_in(client, user, password, edit=lambda final: final):
    """Gives the server's salt, and its replies to the proof."""
    challenge = start_scram(client, user)[-1].body[4:].decode()
    given = dict(part.split("=", 1) for part in challenge.split(","))
    client_key, server_key = keys(password, base64.b64decode(given["s"]), int(given["i"]))
    final = f"c=biws,r={given['r']}"
    transcript = f"n=,r=nonce,{challenge},{final}".encode()
    signature = hmac.digest(hashlib.sha256(client_key).digest(), transcript, "sha256")
    proof = bytes(a ^ b for a, b in zip(client_key, signature, strict=True))
    replies = client.ask(message("p", edit(f"{final},p={b64(proof)}").encode()))
    if not replies.of("E"):
        assert replies[0].body[4:].decode() == "v=" + b64(hmac.digest(server_key, transcript, "sha256"))
    return given["s"], replies


def try_login(server, user, password, **how):
    with Client(server.port, starts=False) as client:
        return log_in(client, user, password, **how)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("login")
    lines = [f"{role}_user {role} {verifier('secret:' + role)}  # A comment.\r" for role in ("read", "write", "admin")]
    lines += [f"unicode{i} read {verifier(prepared)}" for i, (_, prepared) in enumerate(PREPARED)]
    (folder / "users").write_text("\n".join(lines))
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run(
        ["openssl", *make.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    return folder


@pytest.fixture(scope="module")
def guarded(folder):
    flags = "--users users --tls-cert cert.pem --tls-key key.pem --allow-folder ."
    with Server(*flags.split(), cwd=folder) as server:
        yield server


@pytest.fixture(scope="module")
def tls(folder):
    return ssl.create_default_context(cafile=folder / "cert.pem")


def test_scram_gives_the_role(guarded):
    with Client(guarded.port, starts=False) as client:
        assert log_in(client, "read_user", "secret:read")[1][-1].letter == "Z"
        assert client.rows("SELECT 1") == [("1",)]
        assert client.query("CREATE TABLE t (n INT)").error["C"] == "42501"


def test_an_unknown_user_looks_like_a_wrong_password(guarded):
    real_salt, wrong = try_login(guarded, "read_user", "guess")
    salt, unknown = try_login(guarded, "nobody", "guess")
    assert wrong.error["C"] == "28P01" and unknown.error == wrong.error | {
        "M": wrong.error["M"].replace("read_user", "nobody")
    }
    assert (
        len(salt) == len(real_salt) and salt == try_login(guarded, "nobody", "")[0] != try_login(guarded, "no", "")[0]
    )
    answers = [Web(guarded, user, "guess").sql("SELECT 1") for user in ("read_user", "nobody")]
    assert answers[0].failure == (401, "28P01") and answers[0].text.replace("read_user", "nobody") == answers[1].text


@pytest.mark.parametrize("first", ["", "p=tls-server-end-point,,n=,r=a", "n,a=x,n=,r=a", "n,,m=x,n=,r=a", "n,,n=,r="])
def test_malformed_first_message(guarded, first):
    with Client(guarded.port, starts=False) as client:
        assert start_scram(client, "read_user", first).error["C"] == "08P01"


@pytest.mark.parametrize("old, new", [("c=biws", "c=eSws"), ("r=nonce", "r=other"), (",p=", ",q="), (",p=", ",p=AAAA")])
def test_malformed_final_message(guarded, old, new):
    _, replies = try_login(guarded, "read_user", "secret:read", edit=lambda final: final.replace(old, new))
    assert replies.error["C"] == "08P01"


def test_http_basic(guarded):
    anonymous = Web(guarded)
    assert anonymous.get("/healthz").status == anonymous.get("/openapi.json").status == 200
    for answer in (
        anonymous.sql("SELECT 1"),
        anonymous.post("t", "1"),
        anonymous.get("/metrics"),
        anonymous.get("/v1/relations/t/subscribe"),
        anonymous.sql("SELECT 1", Authorization="Basic !"),
    ):
        assert answer.status == 401 and answer.headers["WWW-Authenticate"].startswith("Basic")
    # The password that was last accepted is remembered, for that user alone.
    tries = [("read_user", "secret:read")] * 2 + [
        ("read_user", "secret:rea"),
        ("read_user", ""),
        ("admin_user", "secret:read"),
    ]
    assert [Web(guarded, *given).get("/metrics").status for given in tries] == [200, 200, 401, 401, 401]


def test_passwords_are_normalised(guarded):
    for i, (typed, _) in enumerate(PREPARED):
        assert Web(guarded, f"unicode{i}", typed).sql("SELECT 1").status == 200, ascii(typed)


def test_the_log_has_no_secrets_and_no_forged_lines(guarded):
    Web(guarded, "eve\nERROR forged\x1b", "hunter2").sql("SELECT 1")
    guarded.wait_for_log(r"WARNING 127\.0\.0\.1:\d+: password authentication failed for user \"eve.*forged")
    assert not any(text in guarded.log() for text in ("\nERROR", "\x1b", "hunter2", "secret:"))


def test_roles_over_http(guarded, folder):
    reader, writer, admin = (Web(guarded, f"{role}_user", f"secret:{role}") for role in ("read", "write", "admin"))
    (folder / "data.csv").write_text("n\n1\n")
    writer.rows("CREATE TABLE notes (n INT)")
    assert writer.post("notes", "1\n").status == 200
    assert reader.rows("SELECT * FROM notes") == admin.rows("SELECT * FROM 'data.csv'") == [(1,)]
    for answer in (
        reader.post("notes", "2\n"),
        reader.sql("DELETE FROM notes"),
        writer.sql("SELECT * FROM 'data.csv'"),
        writer.sql("COPY notes TO 'copy.csv'"),
        writer.sql("CREATE SINK s WITH (path = 'sink.csv') AS SELECT * FROM notes"),
        writer.sql("CREATE STREAM s (n INT) WITH (retain = '${HOME}')"),
        writer.sql("BACKUP TO 'backup'"),
        admin.sql("SELECT * FROM 'users'"),
        admin.sql("COPY notes TO 'users'"),
        admin.sql("SELECT * FROM './key.pem'"),
    ):
        assert answer.failure == (403, "42501")


def test_https_shares_the_port(guarded, tls):
    web = Web(guarded, "write_user", "secret:write", tls)
    web.rows("CREATE TABLE wide (s TEXT)")
    lines = [f"{i:0100}" for i in range(4000)]
    assert web.post("wide", "\n".join(lines), "?header=false").status == 200
    assert web.rows("SELECT s FROM wide ORDER BY s") == [(line,) for line in lines]
    assert web.raw(b"\x16\x03\x01\x00\x05\x01\x00\x00\x01x").startswith(b"\x15")  # An alert.


def test_tls_can_be_required(folder, tls):
    flags = "--tls-cert cert.pem --tls-key key.pem --require-tls"
    with Server(*flags.split(), cwd=folder, env={"TAILRACE_PASSWORD": "quick"}) as server:
        assert Web(server, "tailrace", "quick").sql("SELECT 1").failure == (403, "28000")
        with Client(server.port, starts=False) as client:
            assert client.ask(startup(user="tailrace")).error["C"] == "28000"
        with Client(server.port, starts=False) as client:
            client.send(SSL_REQUEST)
            assert client.input.read(1) == b"S"
            client.socket = tls.wrap_socket(client.socket, server_hostname="127.0.0.1")
            client.input = client.socket.makefile("rb")
            log_in(client, "tailrace", "quick")
            assert "is not set" in client.query("SELECT * FROM read_csv('${TAILRACE_PASSWORD}')").error["M"]


def test_adding_and_removing_users(tailrace, start_server, tmp_path):
    def user(*words, stdin=b""):
        return tailrace.call("user", *words, "--users", "users", stdin=stdin)

    users = tmp_path / "users"
    assert user("add", "ann", "--role", "read", stdin=b"old").returncode == 0
    assert stat.S_IMODE(users.stat().st_mode) == 0o600
    users.chmod(0o640)
    users.write_text(users.read_text() + f"# Kept.\nbob read {verifier('bob')}")
    assert user("add", "ann", "--role", "admin", stdin=" Ⅸ \r\n".encode()).returncode == 0
    salt = try_login(start_server("--users", "users"), "nobody", "")[0]
    assert user("remove", "bob").returncode == 0
    assert "no user" in user("remove", "bob").stderr
    assert "empty" in user("add", "cy", "--role", "read").stderr
    assert "colons" in user("add", "c:y", "--role", "read", stdin=b"x").stderr
    assert "# Kept.\n" in users.read_text() and stat.S_IMODE(users.stat().st_mode) == 0o640

    server = start_server("--users", "users")
    assert try_login(server, "ann", " IX ")[1][-1].letter == "Z"
    assert Web(server, "ann", " IX ").sql("CREATE TABLE t (n INT)").status == 200
    assert Web(server, "ann", "old").sql("SELECT 1").status == Web(server, "bob", "bob").sql("SELECT 1").status == 401
    assert try_login(server, "nobody", "")[0] == salt


@pytest.mark.parametrize(
    "users, flags, message",
    [
        ("# Nobody.\n", [], "has no users"),
        ("\nann admin hunter2\n", [], "users line 2: the third word is not"),
        (f"ann root {verifier('x')}", [], "the role has to be"),
        (f"ann read {verifier('x')}", ["--tls-cert", "users", "--tls-key", "users"], "could not load the certificate"),
    ],
    ids=["empty", "plain", "role", "certificate"],
)
def test_a_bad_setup_is_refused(tailrace, users, flags, message):
    done = tailrace.call("serve", "--listen", "0", "--http", "0", "--users", tailrace.write("users", users), *flags)
    assert done.returncode == 2 and message in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize("flag, other", [("--listen", "--http"), ("--http", "--listen")])
def test_listening_beyond_loopback_needs_a_password(tailrace, monkeypatch, flag, other):
    monkeypatch.delenv("TAILRACE_PASSWORD", raising=False)
    # The port is taken, so that nothing would be opened even without the check.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = tailrace.call("serve", flag, f"0.0.0.0:{taken.getsockname()[1]}", other, "off")
    assert done.returncode == 2 and "needs a password" in done.stderr
