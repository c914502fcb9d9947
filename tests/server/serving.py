"""A `tailrace serve` on free ports of the loopback interface."""

import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = str(Path(os.environ.get("TAILRACE", ROOT / "build/release/bin/tailrace")).resolve())
PATIENCE = 60
NOT_INHERITED = ("TAILRACE_PASSWORD", "NOTIFY_SOCKET")


class Server:
    """It is ready once it is made. `env` is added to the environment, and other options go to Popen."""

    def __init__(self, *flags, cwd=None, env=None, command="serve", **options):
        flags = [str(flag) for flag in flags]
        for listener in ("--listen", "--http") if command == "serve" else ("--http",):
            if listener not in flags:
                flags += [listener, "127.0.0.1:0"]
        environment = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED} | (env or {})
        self._log = tempfile.TemporaryFile()
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL} | options
        self.process = subprocess.Popen(
            [BINARY, command, *flags], cwd=cwd, env=environment, stderr=self._log, **options
        )
        self._was_ended = False
        try:
            self.wait_for_log(r" ready\n")
        except BaseException:
            self.kill()
            raise
        self.port = self._port("PostgreSQL protocol")
        self.http_port = self._port("HTTP")

    def _port(self, protocol):
        found = re.search(rf"{protocol} on \S+:(\d+)", self.log())
        return found and int(found[1])

    def log(self):
        """All that it has written to standard error."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode()

    def wait_for_log(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while True:
            has_ended = self.process.poll() is not None
            if found := re.search(pattern, self.log()):
                return found
            assert not has_ended and time.monotonic() < deadline, f"no {pattern!r} in:\n{self.log()}"
            time.sleep(0.005)

    def stop(self, how=signal.SIGTERM):
        """Shuts it down, which has to go well."""
        self._was_ended = True
        self.process.send_signal(how)
        try:
            status = self.process.wait(PATIENCE)
        finally:
            self.kill()
        assert status == 0 and "Sanitizer" not in self.log(), f"status {status}:\n{self.log()}"

    def kill(self):
        self._was_ended = True
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._log:
            if not self._was_ended:
                self.stop()
