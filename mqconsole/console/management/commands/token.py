from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import connection

from mqconsole.accounts.actions import create_token
from mqconsole.accounts.audit import COMMAND_LINE
from mqconsole.accounts.models import User
from mqconsole.console.database import migrate
from mqconsole.core.errors import Conflict


class Command(BaseCommand):
    help = "Print a new API token for a user."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the user's name")
        parser.add_argument("--label", default="command line", help="what the list of tokens calls it")

    def handle(self, *, name: str, label: str, **_: Any) -> None:
        migrate()
        user = User.objects.filter(username=name, is_active=True).first()
        if user is None:
            raise CommandError(f"There is no active user {name} in {connection.settings_dict['NAME']}.")
        try:
            self.stdout.write(create_token(user, label, actor=COMMAND_LINE)[1])
        except (Conflict, ValidationError) as error:
            raise CommandError(error) from error
