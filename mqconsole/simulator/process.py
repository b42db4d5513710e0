"""Start the simulator as a child process, or run it in this one."""

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Self

from mqconsole.simulator.control import Control
from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.specs import FleetSpec

READY = "ready"
STOP_TIMEOUT = 10.0


class SimulatorProcess:
    """The spec shapes the first start in a folder; later starts go on from the state saved there."""

    def __init__(self, fleet_spec: FleetSpec, folder: Path) -> None:
        self.spec = fleet_spec
        self.folder = Path(folder).absolute()
        self.control = Control(self.folder)
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    def start(self) -> None:
        """Return once every node serves. The child ends by itself if this process dies."""
        if self._child:
            raise SimulatorError("This simulator is already started.")
        # A session of its own keeps Ctrl-C from ending the brokers before the console that is still polling them.
        self._child = child = subprocess.Popen(
            [sys.executable, "-P", "-m", "mqconsole.simulator.child", str(self.folder), str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            with contextlib.suppress(BrokenPipeError), child.stdin:
                pickle.dump(self.spec, child.stdin)
            with child.stdout:
                answer = child.stdout.readline().decode().strip()
            if answer != READY:
                raise SimulatorError(answer or "The simulator ended before it served; its error is printed above.")
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child.terminate()
            try:
                child.wait(STOP_TIMEOUT)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()

    def endpoints(self, cluster_name: str) -> list[str]:
        return self.control.endpoints(cluster_name)


def run_in_foreground(fleet_spec: FleetSpec, folder: Path, on_ready: Callable[[dict[str, list[str]]], None]) -> None:
    """Serve from the main thread until SIGINT or SIGTERM. `on_ready` is given each cluster's endpoints."""
    # Imported here so that a process that only starts the child never loads the servers.
    from mqconsole.simulator.server import serve

    serve(fleet_spec, Path(folder), on_ready)
