"""Sets the demo up as an admin would: through the same actions, with every figure coming from the real poller."""

from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.db import connection, transaction

from mqconsole.accounts import actions as accounts
from mqconsole.accounts.audit import System
from mqconsole.accounts.models import Application, User
from mqconsole.brokers.connection import Engine
from mqconsole.clusters import actions as clusters
from mqconsole.clusters.models import Cluster
from mqconsole.core.access import Role
from mqconsole.core.bulk import insert_rows
from mqconsole.monitoring.polling.poller import poll
from mqconsole.simulator.process import SimulatorProcess
from mqconsole.simulator.specs import ClusterSpec, FleetSpec
from mqconsole.topics.models import Registration
from mqconsole.workflow.actions import file_request

FLEETS = ("small", "large")
SETUP = System("(demo)")
_MARKER = "demo-fleet"


def add_fleet_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--fleet", choices=FLEETS, default="small", help="default: small")


def simulator_folder(data_folder: Path, *, alone: str = "") -> Path:
    """`alone` names the fleet of `mqconsole simulate`, which may run beside a demo."""
    return data_folder / (f"simulate-{alone}" if alone else "simulator")


def claim_folder(folder: Path, fleet: FleetSpec) -> None:
    """The demo resets passwords and registers clusters, so it must never start on data that matters."""
    if not settings.EMBEDDED or connection.vendor != "sqlite":
        raise CommandError("The demo keeps its own database. Unset REDIS_URL and DATABASE_URL.")
    marker = folder / _MARKER
    held = marker.read_text() if marker.exists() else None
    elsewhere = "Set MQCONSOLE_DATA_DIR to another folder for this demo."
    if held not in (None, fleet.name):
        raise CommandError(f"{folder} holds the {held} demo. {elsewhere}")
    if Cluster._meta.db_table in connection.introspection.table_names():
        simulated = [cluster.name for cluster in fleet.clusters] if held else []
        if real := list(Cluster.objects.exclude(name__in=simulated).values_list("name", flat=True)):
            raise CommandError(f"{folder} holds a real fleet ({', '.join(real)}): use `mqconsole serve`. {elsewhere}")
        if not held and User.objects.exists():
            raise CommandError(f"{folder} holds the users of a real console. {elsewhere}")
    marker.write_text(fleet.name)


def populate(simulator: SimulatorProcess) -> dict[str, str]:
    """Return the new passwords. What an earlier run made is kept."""
    fleet, first_run = simulator.spec, not Cluster.objects.exists()
    with transaction.atomic():
        for spec in fleet.applications if first_run else ():
            fields = {"name": spec.name, "team": accounts.team_named(spec.team, actor=SETUP), "priority": spec.priority}
            application = Application.objects.filter(name=spec.name).first() or Application()
            accounts.save_application(application, fields, actor=SETUP)
        passwords = {role.value: _sign_in(role, fleet) for role in (Role.ADMIN, Role.OPERATOR, Role.DEVELOPER)}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda spec: _register(spec, simulator.endpoints(spec.name)), fleet.clusters))
    if first_run:
        _apply_for_a_topic(fleet)
    return passwords


def _sign_in(role: Role, fleet: FleetSpec) -> str:
    if user := User.objects.filter(username=role.value).first():
        return accounts.reset_password(user, actor=SETUP)
    teams = [accounts.team_named(name, actor=SETUP) for name in fleet.teams[:2]] if role is Role.DEVELOPER else []
    return accounts.create_user({"username": role.value, "role": role.value, "teams": teams}, actor=SETUP)[1]


def _register(spec: ClusterSpec, endpoints: list[str]) -> None:
    cluster = Cluster.objects.filter(name=spec.name).first() or Cluster()
    new = cluster.pk is None
    fields = {"name": spec.name, "engine": spec.engine.value, "endpoints": endpoints, "environment": spec.environment}
    if spec.engine is Engine.ROCKETMQ:
        fields["broker_cluster"] = spec.name
    clusters.save_cluster(cluster, clusters.draft_cluster(cluster, fields, actor=SETUP), actor=SETUP)
    if new:
        poll(cluster.pk)
        owners = dict(Application.objects.values_list("name", "id"))
        topics, region = dict(cluster.topics.values_list("name", "id")), cluster.regions.get()
        owned = [
            (topics[topic.name], owners[topic.application])
            for topic in spec.topics
            if topic.application in owners and topic.name in topics
        ]
        with transaction.atomic():
            insert_rows(Registration(region=region), ("topic_id", "application_id"), owned)
    connection.close()


def _apply_for_a_topic(fleet: FleetSpec) -> None:
    """So that the operator's inbox is not empty."""
    developer = User.objects.get(username=Role.DEVELOPER)
    application = Application.objects.filter(team__members=developer).first()
    kafka = next(cluster for cluster in fleet.clusters if cluster.engine is Engine.KAFKA and not cluster.stopped)
    spec = {
        "name": "gift-card-events",
        "cluster": kafka.name,
        "partitions": 12,
        "config": {"retention.ms": "259200000"},
    }
    reason = "Gift cards launch next month. We expect 300 messages a second at the peak."
    file_request("topic.create", spec, application=application, reason=reason, actor=developer)
