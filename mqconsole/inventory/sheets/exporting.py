import csv
import io

from mqconsole.clusters.places import Host
from mqconsole.inventory import queries
from mqconsole.inventory.sheets.words import guard, tidy

_HEADER = ("cluster", "node", "address", "kind", "host", "rack", "datacenter", "region", "notes")


def export_sheet() -> bytes:
    """A row for each node, then one for each host that has none. The BOM tells Excel that it is UTF-8."""
    rows = [
        {"cluster": node.cluster, "node": node.broker, "address": node.address, "kind": node.kind}
        | {"region": node.region, **_host_cells(node.host)}
        for node in queries.nodes()
    ]
    rows += map(_host_cells, Host.objects.filter(nodes=None).select_related("rack", "datacenter"))
    text = io.StringIO()
    writer = csv.DictWriter(text, _HEADER)
    writer.writeheader()
    writer.writerows({column: guard(tidy(str(value or ""))) for column, value in row.items()} for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _host_cells(host: Host | None) -> dict[str, object]:
    return {"host": host, "rack": host.rack, "datacenter": host.datacenter, "notes": host.notes} if host else {}
