from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from mqconsole.console.database import migrate


class ProductionCommand(BaseCommand):
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        if settings.EMBEDDED:
            raise CommandError("This needs REDIS_URL. Without it, `mqconsole serve` does this work itself.")
        migrate()
        self.run(options)

    def run(self, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()
