"""A PostgreSQL 15 server of the tests' own, as the reference for what SQL means."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PROGRAMS = Path(os.environ.get("POSTGRES_BIN", "/usr/lib/postgresql/15/bin"))
# Without the caller's PG* variables, which could point the programs at another server.
ENVIRONMENT = {"LC_ALL": "C.UTF-8", "TZ": "UTC"}

# Gives [type, values] of the column v, or the SQLSTATE.
EVALUATE = """
CREATE FUNCTION evaluate(query text) RETURNS json LANGUAGE plpgsql AS $$
DECLARE result json;
BEGIN
    EXECUTE format('SELECT json_build_array(min(pg_typeof(v)::text), json_agg(v::text)) FROM (%s) q', query)
        INTO result;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN to_json(SQLSTATE);
END $$;
"""


class Postgres:
    """Reached through a socket in its own folder. It listens on no port."""

    def __init__(self, folder):
        self.folder = folder
        self.programs = PROGRAMS

    def psql(self, script):
        command = [PROGRAMS / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", self.folder, "-U", "postgres"]
        done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8", env=ENVIRONMENT)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def evaluate(self, queries, zone="UTC"):
        """For each query of one column v: its type and values as text, or the SQLSTATE of its error."""
        calls = "".join(f"SELECT evaluate($query${query}$query$)::jsonb;\n" for query in queries)
        return [json.loads(line) for line in self.psql(f"SET TIME ZONE '{zone}';\n{calls}").split("\n")[:-1]]


@pytest.fixture(scope="session")
def postgres():
    if not (PROGRAMS / "postgres").exists():
        pytest.skip(f"PostgreSQL 15 is not in {PROGRAMS}; set POSTGRES_BIN")
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *args):
            command = [PROGRAMS / program, "-D", f"{folder}/data", *args]
            subprocess.run(command, check=True, cwd=folder, env=ENVIRONMENT, user=user, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=postgres")
        run("pg_ctl", "start", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off -c jit=off")
        try:
            server = Postgres(folder)
            server.psql(EVALUATE)
            yield server
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
