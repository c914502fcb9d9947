"""Fixtures for the tests of the server."""

import contextlib

import pytest
from serving import Server


@pytest.fixture
def start_server(tmp_path):
    """Starts servers in the scratch folder. Each has to shut down cleanly after the test, unless it was killed."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags, **options: servers.enter_context(Server(*flags, **{"cwd": tmp_path} | options))


@pytest.fixture
def server(start_server):
    return start_server()
