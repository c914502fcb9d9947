"""The shell on a pseudo-terminal, as a person uses it."""

import os
from pathlib import Path

from terminal_session import CTRL_C, ENTER, TerminalSession

PROMPTS = ("tailrace>", "tailrace*>", "tailrace!>")
CANCELLED = "ERROR 57014: canceling statement due to user request"


def paste(text):
    """What a terminal sends for pasted text, once it has been asked to mark it."""
    return "\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~"


class ShellSession(TerminalSession):
    def prompts(self):
        """How many entries it has asked for: each time, it turns the marking of pastes on."""
        return self.raw.count(b"\x1b[?2004h")

    def wait_for_prompt(self, after=0):
        self.wait_until(lambda: self.prompts() > after and self.cursor_line() in PROMPTS, "a prompt")

    def press(self, keys):
        """Types keys that lead to a new prompt. Gives the lines written meanwhile, but for those of the entry."""
        prompts, top = self.prompts(), len(self.screen.history.top) + self.screen.cursor.y
        self.type(keys)
        self.wait_for_prompt(prompts)
        lines = self.text().split("\n")[top:]
        return [line for line in lines if not line.startswith(PROMPTS) and "...>" not in line]

    def ask(self, entry):
        return self.press(paste(entry) + ENTER)

    def expect_entry(self, *lines):
        """Waits until the screen ends with these."""
        self.wait_until(lambda: self.lines()[-len(lines) :] == list(lines), repr(lines))

    def _status(self):
        return Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()

    def is_asleep(self):
        return self._status()[0] == "S"

    def processor_time(self):
        fields = self._status()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def keep_busy(self, entry):
        """Returns once the statement is well under way."""
        before = self.processor_time()
        self.type(paste(entry) + ENTER)
        self.wait_until(lambda: self.processor_time() > before + 0.3, "work")

    def cancel(self):
        self.press(CTRL_C)
        assert self.lines()[-2] == CANCELLED, self.text()
