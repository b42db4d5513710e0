"""A real Redis server, which keeps nothing across a restart."""

import shutil

from tests.services.processes import Process, free_port


class Redis:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        program = shutil.which("redis-server")
        if not program:
            raise RuntimeError("This needs `redis-server`, which is not on the PATH.")
        self.folder.mkdir(parents=True, exist_ok=True)
        command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = Process(command, self.folder / "redis.log", cwd=self.folder)
        self.process.wait_for("Ready to accept connections")

    def stop(self):
        self.process.stop()
