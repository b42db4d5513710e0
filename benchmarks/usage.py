"""What an embedded console's process uses. The demo's simulator is a child process, and is not counted."""

import psutil

from tests.services.console import Console


def cpu_seconds(console: Console) -> float:
    times = psutil.Process(console.web.popen.pid).cpu_times()
    return times.user + times.system


def resident_megabytes(console: Console) -> float:
    return psutil.Process(console.web.popen.pid).memory_info().rss / 1e6
