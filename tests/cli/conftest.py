"""Fixtures for the tests of the shell."""

import contextlib

import pytest
from shell_session import ShellSession


@pytest.fixture
def shell(tailrace):
    """Opens shells that print CSV, are at their first prompt, and do not outlive the test."""
    with contextlib.ExitStack() as sessions:

        def open_one(*flags, **options):
            command = [tailrace.binary, "--format", "csv", *flags]
            session = sessions.enter_context(ShellSession(command, tailrace.folder, **{"columns": 160} | options))
            session.wait_for_prompt()
            return session

        yield open_one
