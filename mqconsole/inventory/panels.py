from typing import Any

from django.http import HttpRequest

from mqconsole.clusters.models import Node
from mqconsole.inventory import queries


def node_place(node: Node, request: HttpRequest) -> dict[str, Any]:
    """The panel on a node's page."""
    together = list(queries.nodes().filter(host=node.host_id)) if node.host_id else []
    host = together[0].host if together else None
    return {"node": node, "host": host, "neighbours": [other for other in together if other != node]}
