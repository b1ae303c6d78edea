"""`gravad-tui` as a real process on a real terminal."""

import os
import pty
import select
import signal
import subprocess
import sys

import pytest

LEAVE_FULL_SCREEN = b"\x1b[?1049l"


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], 180)[0], f"never saw {wanted!r}"
        seen += os.read(terminal, 65536)


@pytest.mark.parametrize(
    ("how", "when"), [("q", b" done"), ("SIGTERM", b" done"), ("q", b"compil")]
)
def test_leaving_in_the_middle_of_a_batch_is_clean(how, when, home, tmp_path, monkeypatch):
    if when == b"compil":
        monkeypatch.setenv("GRAVAD_CACHE", str(tmp_path / "empty"))
    terminal, other_end = pty.openpty()
    command = [sys.executable, "-c", "from gravad_tui.main import main; main()"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
    size = {"COLUMNS": "80", "LINES": "24"}
    with subprocess.Popen(command, **streams, env=os.environ | size) as process:
        try:
            read_until(terminal, b"Mark all")
            os.write(terminal, b"2ar")
            read_until(terminal, when)
            os.write(terminal, b"q") if how == "q" else process.send_signal(signal.SIGTERM)
            read_until(terminal, LEAVE_FULL_SCREEN)
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(terminal)
            os.close(other_end)
    assert any((home / "results").glob("*.json")) == (when == b" done")
