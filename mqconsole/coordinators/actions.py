from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from mqconsole.accounts.audit import Actor, save_audited
from mqconsole.clusters.endpoints import clean_endpoints
from mqconsole.coordinators.models import Coordinator
from mqconsole.core.access import Role, require_role
from mqconsole.core.errors import Conflict
from mqconsole.monitoring.tasks import poll_soon


@transaction.atomic
def give_addresses(coordinator: Coordinator, texts: Sequence[str], *, actor: Actor) -> None:
    """Say where the console finds ZooKeeper. With none, it goes by the brokers' setting again."""
    require_role(actor, Role.ADMIN)
    if coordinator.kind != Coordinator.Kind.ZOOKEEPER:
        raise Conflict(_("%s is not known to run on ZooKeeper, and only that takes addresses.") % coordinator)
    # A whole `zookeeper.connect` may be pasted: its chroot means nothing to `mntr`.
    servers = [text if "://" in text else text.partition("/")[0] for text in texts if text.strip()]
    try:
        addresses = clean_endpoints(servers) if servers else []
    except ValidationError as error:
        raise ValidationError({"given_addresses": error.messages}) from None
    save_audited(coordinator, {"given_addresses": addresses}, actor=actor)
    poll_soon(coordinator.cluster)
