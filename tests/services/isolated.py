"""Run a command beside real brokers: `python -m tests.services.isolated COMMAND...`.

Some RocketMQ ports listen on every interface, so on Linux as root the command gets a network that has only loopback.
"""

import os
import shutil
import sys

from tests.services.jars import RELEASES, jars


def main(command):
    isolate = sys.platform == "linux" and os.geteuid() == 0
    for program in ("java", "mvn", *(("unshare", "ip") if isolate else ())):
        if not shutil.which(program):
            sys.exit(f"Real brokers need `{program}`, which is not on the PATH.")
    for engine, versions in RELEASES.items():
        for version in versions:
            jars(engine, version)
    if isolate:
        command = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command]
    else:
        print("Not root on Linux: RocketMQ's ports will listen on every interface while this runs.", file=sys.stderr)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
