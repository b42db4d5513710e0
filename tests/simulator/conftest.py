from contextlib import ExitStack

import pytest

from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import FleetSpec


@pytest.fixture
def simulate(tmp_path):
    """Starts a simulator of the given clusters for one test."""
    with ExitStack() as running:
        yield lambda *clusters: running.enter_context(SimulatorProcess(FleetSpec(clusters), tmp_path))
