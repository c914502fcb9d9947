"""A PostgreSQL 15 server of our own, on a free port of the loopback interface."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

PROGRAMS = Path(os.environ.get("POSTGRES_BIN", "/usr/lib/postgresql/15/bin"))

# libpq's variables, which say where a server is and who logs in.
Address = dict[str, str]


def loopback(port: int, user: str, database: str) -> Address:
    return {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": user, "PGDATABASE": database, "PGSSLMODE": "disable"}


def environment(address: Address) -> dict[str, str]:
    """Without the caller's PG* variables, which could point a client at another server."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return inherited | {"LC_ALL": "C.UTF-8", "TZ": "UTC"} | address


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running_postgres(settings: Mapping[str, str | Path]) -> Iterator[Address]:
    """A file among the settings is copied to where only the server can read it."""
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    password, port = secrets.token_hex(16), _free_port()
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:

        def keep(name: str, content: str) -> Path:
            path = Path(folder, name)
            path.write_text(content)
            path.chmod(0o600)
            if user:
                shutil.chown(path, user)
            return path

        def run(program: str, *args: str | Path) -> None:
            command = [PROGRAMS / program, "-D", f"{folder}/data", *args]
            subprocess.run(command, check=True, cwd=folder, env=environment({}), user=user, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run(
            "initdb", "--no-sync", "--auth=scram-sha-256", "--username=tailrace", "--pwfile", keep("password", password)
        )
        fixed = {"listen_addresses": "127.0.0.1", "port": str(port), "unix_socket_directories": "", "fsync": "off"}
        with open(f"{folder}/data/postgresql.conf", "a") as file:
            for name, value in {**fixed, **settings}.items():
                file.write(f"{name} = '{keep(name, value.read_text()) if isinstance(value, Path) else value}'\n")
        run("pg_ctl", "start", "-l", f"{folder}/log")
        try:
            yield loopback(port, "tailrace", "postgres") | {"PGPASSWORD": password}
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
