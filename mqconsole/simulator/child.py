"""The child process's entry: the spec arrives on standard input, and one line on standard output says how it went."""

import pickle
import sys
from pathlib import Path

from mqconsole.simulator.errors import SimulatorError
from mqconsole.simulator.process import READY
from mqconsole.simulator.server import serve


def main(folder: str, parent: str) -> None:
    try:
        serve(pickle.load(sys.stdin.buffer), Path(folder), lambda _: print(READY, flush=True), parent=int(parent))
    except SimulatorError as error:
        print(error, flush=True)
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
