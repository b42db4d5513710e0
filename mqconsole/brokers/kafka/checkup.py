"""The connection test."""

from contextlib import closing

from mqconsole.brokers.connection import Connection, ConnectionReport, MissingPermission, Problem
from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.kafka.link import HungUp
from mqconsole.brokers.kafka.permissions import missing_permissions
from mqconsole.brokers.kafka.pool import Pool
from mqconsole.brokers.kafka.session import NoEntry, Roll, Session


def check_connection(connection: Connection) -> ConnectionReport:
    with closing(Pool(connection)) as pool:
        try:
            return _examine(Session(pool))
        except NoEntry as error:
            return ConnectionReport(False, problems=tuple(_at_endpoint(*item) for item in error.failures.items()))
        except DriverError as error:
            return ConnectionReport(False, problems=(Problem(error.cause, str(error)),))


def _examine(session: Session) -> ConnectionReport:
    session.meet_brokers()
    endpoints = dict.fromkeys(session.pool.connection.endpoints)
    problems = []
    identities = {}
    for address in endpoints:
        roll = session.roll_at(address)
        if isinstance(roll, Roll):
            identities[address] = roll.identity
        else:
            problems.append(_at_endpoint(address, roll))
    if len(set(identities.values())) > 1:
        found = ", ".join(f"{address} to {identity}" for address, identity in identities.items())
        message = f"The endpoints belong to different clusters: {found}. Keep those of one."
        return ConnectionReport(False, problems=(Problem(Cause.WRONG_CLUSTER, message), *problems))

    releases = []
    for node, broker in session.brokers.items():
        failure = session.failures.get(broker.address)
        if failure is None:
            releases.append(session.pool.software[broker.address].release)
        elif broker.address not in endpoints:
            message = (
                f"Broker {node} advertises {broker.address}, which the console can't use. {failure} "
                "If the broker is up, correct its advertised.listeners or the route to that address."
            )
            problems.append(Problem(Cause.ADVERTISED_ADDRESS, message, broker.address))

    missing: tuple[MissingPermission, ...] = ()
    try:
        missing = missing_permissions(session)
    except DriverError as error:
        problems.append(Problem(error.cause, f"The permissions could not be checked. {error}"))
    return ConnectionReport(
        usable=bool(releases),
        identity=session.identity,
        version=", ".join(sorted(set(filter(None, releases)))),
        node_count=len(session.brokers),
        problems=tuple(problems),
        missing_permissions=missing,
    )


def _at_endpoint(address: str, error: DriverError) -> Problem:
    # To a poll, a hang-up is a broker on its way down. At an address just typed in, it is likelier no broker at all.
    if isinstance(error, HungUp):
        message = (
            f"{address} hangs up on Kafka's first request, as a RocketMQ server or a proxy with nothing behind it "
            "would. Check the engine and the port."
        )
        return Problem(Cause.WRONG_ENGINE, message, address)
    return Problem(error.cause, str(error), address)
