"""One row for each setting, with the brokers grouped by value, so that sixty brokers read as easily as three."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _

from mqconsole.brokers.tunables import Catalogue
from mqconsole.clusters.models import Node
from mqconsole.clusters.values import same_value
from mqconsole.tuning.brokers import Broker
from mqconsole.tuning.explanations import EXPLANATIONS


class State(models.TextChoices):
    """Worst first."""

    RESTART = "restart", _("Waits for a restart")
    DRIFT = "drift", _("Departs from the profile")
    DIFFERS = "differs", _("Differs")
    BY_PROFILE = "by_profile", _("Differs by profile")
    SAME = "same", _("Same")
    OWN = "own", _("Each node's own")
    SECRET = "secret", _("Secret or not set")


@dataclass(frozen=True)
class Share:
    """The brokers that are alike in one setting."""

    # None for a secret, and where they have no such setting.
    value: str | None
    present: bool
    # What their profile expects instead, and what they run with until they restart.
    expected: str | None
    running: str | None
    nodes: Sequence[Node]


@dataclass(frozen=True)
class Row:
    name: str
    state: State
    explanation: str
    changeable: bool
    # Whether a change that is asked for here may need one.
    needs_restart: bool
    shares: Sequence[Share]

    @property
    def rank(self) -> tuple[int, bool, str]:
        return State.values.index(self.state), not self.explanation, self.name.lower()

    def mentions(self, text: str) -> bool:
        places = (self.name, self.explanation, *(share.value or "" for share in self.shares))
        return any(text.lower() in place.lower() for place in places)


def compare(brokers: Sequence[Broker], catalogue: Catalogue) -> list[Row]:
    """Brokers whose settings are unread are left out: they neither agree nor differ."""
    read = [broker for broker in brokers if broker.values]
    names = {name for broker in read for name in (*broker.values, *broker.expected)}
    return sorted((_row(name, read, catalogue) for name in names), key=lambda row: row.rank)


def search(rows: Sequence[Row], text: str, state: str) -> list[Row]:
    return [row for row in rows if state in ("", row.state) and row.mentions(text)]


def drift_of(broker: Broker) -> dict[str, str]:
    """What the profile expects and the broker is known not to have."""
    return {name: value for name in broker.expected if broker.values and (value := _missed(broker, name)) is not None}


def _missed(broker: Broker, name: str) -> str | None:
    expected, value = broker.expected.get(name), broker.values.get(name, "")
    return None if expected is None or value is None or same_value(expected, value) else expected


def _row(name: str, brokers: Sequence[Broker], catalogue: Catalogue) -> Row:
    alike = defaultdict(list)
    for broker in brokers:
        values = broker.values
        alike[values.get(name), name in values, _missed(broker, name), broker.running.get(name)].append(broker.node)
    shares = [Share(*likeness, nodes) for likeness, nodes in alike.items()]
    shares.sort(key=lambda share: (share.running is None, share.expected is None, len(share.nodes)))
    tunable = catalogue.tunables.get(name)
    restart = tunable and (tunable.restart_for or any(tunable.needs_restart(None, b.node.mode) for b in brokers))
    state = _state(name, brokers, shares, catalogue)
    return Row(name, state, str(EXPLANATIONS.get(name, "")), tunable is not None, bool(restart), shares)


def _state(name: str, brokers: Sequence[Broker], shares: Sequence[Share], catalogue: Catalogue) -> State:
    if any(share.running is not None for share in shares):
        return State.RESTART
    if any(share.expected is not None for share in shares):
        return State.DRIFT
    if all(share.value is None for share in shares):
        return State.SECRET
    if len(shares) == 1:
        return State.SAME
    comparable = [broker for broker in brokers if catalogue.applies(name, broker.node.role, broker.node.mode)]
    if catalogue.own_names.fullmatch(name) or len({broker.values.get(name) for broker in comparable}) < 2:
        return State.OWN
    unprescribed = {broker.values.get(name) for broker in comparable if name not in broker.expected}
    return State.DIFFERS if len(unprescribed) > 1 else State.BY_PROFILE
