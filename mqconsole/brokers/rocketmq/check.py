"""The connection test."""

from collections.abc import Iterator

from mqconsole.brokers.connection import ConnectionReport, Problem
from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.rocketmq.client import Client, each
from mqconsole.brokers.rocketmq.nameservers import Directory, Listing, choose_cluster, cluster_names, read_listing
from mqconsole.brokers.rocketmq.permissions import missing_permissions
from mqconsole.brokers.rocketmq.strangers import explain
from mqconsole.brokers.rocketmq.survey import Survey, take_survey
from mqconsole.brokers.rocketmq.topics import TopicTables

# A name server ignores the body. A web server would wait for the end of a line without it.
_BLANK_LINE = b"\r\n\r\n"


def check_connection(client: Client, cluster: str) -> ConnectionReport:
    if not client.connection.endpoints:
        return ConnectionReport(False, problems=(Problem(Cause.INVALID, "Give at least one name server's address."),))
    listings, failures = each(client.connection.endpoints, lambda address: _listing(client, address))
    problems = [Problem(error.cause, str(error), address) for address, error in failures.items()]
    if not listings:
        return ConnectionReport(False, problems=tuple(problems))
    clusters = cluster_names(listings)
    try:
        directory = Directory(choose_cluster(listings, cluster), listings, failures)
    except DriverError as error:
        return ConnectionReport(False, problems=(Problem(error.cause, str(error)), *problems), broker_clusters=clusters)

    survey = take_survey(client, directory, (), slaves=True)
    readable, unread = survey.on_masters(TopicTables(client).read)
    missing, _ = each(readable, lambda broker: missing_permissions(client, survey.masters[broker]))
    node_problems = list(_node_problems(survey))
    explained = {node.broker for node in survey.nodes for problem in node_problems if problem.address == node.key}
    problems += node_problems
    problems += [Problem(error.cause, str(error)) for broker, error in unread.items() if broker not in explained]
    problems += [Problem(Cause.UNAVAILABLE, text, address) for address, text in directory.disagreements.items()]
    return ConnectionReport(
        usable=bool(readable),
        identity=directory.cluster,
        version=", ".join(sorted({node.version for node in survey.nodes if node.version})),
        node_count=len(survey.nodes),
        problems=tuple(problems),
        missing_permissions=tuple(dict.fromkeys(permission for found in missing.values() for permission in found)),
        broker_clusters=clusters,
    )


def _listing(client: Client, address: str) -> Listing:
    try:
        return read_listing(client, address, _BLANK_LINE)
    except DriverError as error:
        raise explain(client.connection, address, error) from None


def _node_problems(survey: Survey) -> Iterator[Problem]:
    for node in survey.nodes:
        failure = survey.failures.get(node.key)
        if failure and failure.retryable:
            yield Problem(
                Cause.ADVERTISED_ADDRESS,
                f"The name servers give {node.address} for {node.broker}, which the console can't reach. {failure} "
                "If the broker runs, set its brokerIP1 to an address that the console can reach.",
                node.address,
            )
        elif error := failure or survey.statuses[node.key].refusal:
            yield Problem(error.cause, str(error), node.address)
