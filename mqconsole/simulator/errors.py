class SimulatorError(Exception):
    """The simulator can't be started or reached, or refuses what it was asked. The text says why."""
