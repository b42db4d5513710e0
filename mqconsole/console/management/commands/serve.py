from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from mqconsole.accounts.models import User
from mqconsole.console import server
from mqconsole.console.database import migrate
from mqconsole.console.folders import data_folder


class Command(BaseCommand):
    help = "Migrate the database and serve the console. Embedded, with its own worker, unless REDIS_URL is set."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        server.add_address_arguments(parser)

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        with server.listen(host, port) as listener:
            migrate()
            server.serve(listener, self._greet)

    def _greet(self, address: str) -> None:
        mode = f"embedded, data in {data_folder()}" if settings.EMBEDDED else "production; also run `worker` and `beat`"
        self.stdout.write(f"MQ Console is at {address} ({mode})")
        if not User.objects.exists():
            self.stdout.write("Nobody can sign in yet. Run: mqconsole adduser NAME --role admin")
        self.stdout.flush()
