from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import transaction

from mqconsole.accounts import actions
from mqconsole.accounts.audit import COMMAND_LINE
from mqconsole.console.database import migrate
from mqconsole.core.access import Role


class Command(BaseCommand):
    help = "Make a user, and their team if it is new, and print a password."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--team", action="append", default=[], help="may be given several times")

    def handle(self, *, name: str, role: str, team: list[str], **_: Any) -> None:
        migrate()
        try:
            with transaction.atomic():
                teams = [actions.team_named(team_name, actor=COMMAND_LINE) for team_name in team]
                _user, password = actions.create_user(
                    {"username": name, "role": role, "teams": teams}, actor=COMMAND_LINE
                )
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from error
        self.stdout.write(f"Made the {role} {name}. The password is:\n{password}")
