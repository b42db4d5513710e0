from mqconsole.clusters.models import Cluster
from mqconsole.monitoring.troubles import find_troubles


def attention():
    """The rows of "Needs attention"."""
    return [(trouble.status, trouble.title) for trouble in find_troubles(list(Cluster.objects.all())).shown]


def keys(simulator, spec):
    return [node.key for node in simulator.control.nodes(spec.name, coordinators=True)]


def statuses(seen):
    return {key: member["status"] for key, member in seen["members"].items()}
