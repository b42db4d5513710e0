"""Server processes whose output goes to a file."""

import re
import signal
import socket
import subprocess

from tests.waiting import wait

PATIENCE = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


class Process:
    """Started at once, and killed at the end of a `with` block. `options` are those of `subprocess.Popen`."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for(self, pattern):
        """Return the match, once the process has printed it."""

        def printed():
            ended, match = self.popen.poll() is not None, re.search(pattern, self.output)
            if ended and not match:
                raise RuntimeError(f"{self.log.stem} exited:\n{self.output[-3000:]}")
            return match

        return wait(printed, f"{self.log.stem} to print {pattern!r}", PATIENCE)

    def stop(self, how=signal.SIGTERM):
        """Return the exit code."""
        self.popen.send_signal(how)
        return self.popen.wait(PATIENCE)
