"""How the tests reach a database, whichever server has it."""

import os
from pathlib import Path

import psycopg
import pytest

HERE = Path(__file__).resolve().parent
AGAINST_POSTGRES = os.environ.get("TAILRACE_AGAINST") == "postgres"
# Drivers prepare a statement, and turn to binary results, after five runs.
REPEATS = 8

only_tailrace = pytest.mark.skipif(AGAINST_POSTGRES, reason="PostgreSQL has nothing like it")

KEYWORDS = {
    "PGHOST": "host",
    "PGPORT": "port",
    "PGUSER": "user",
    "PGDATABASE": "dbname",
    "PGPASSWORD": "password",
    "PGSSLMODE": "sslmode",
    "PGSSLROOTCERT": "sslrootcert",
}


def keywords(address):
    return {KEYWORDS[name]: value for name, value in address.items()}


def connect(address, **options):
    return psycopg.connect(**keywords(address) | options)


def run(address, sql):
    with connect(address, autocommit=True) as connection:
        connection.execute(sql)
