"""Telling what listens at an endpoint that did not answer as a name server."""

import ssl
import struct
import time
from contextlib import closing

from mqconsole.brokers import sockets
from mqconsole.brokers.connection import Connection
from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.rocketmq.channel import HungUp, tls_required
from mqconsole.brokers.rocketmq.client import Call, Client
from mqconsole.brokers.rocketmq.codes import Request
from mqconsole.brokers.rocketmq.status import parse_config

_CORRELATION_ID = b"MQC?"
# Kafka's ApiVersions request in its first version, which it answers before any sign-in.
_KAFKA_GREETING = struct.pack(">ihh4sh", 10, 18, 0, _CORRELATION_ID, -1)


def explain(connection: Connection, address: str, error: DriverError) -> DriverError:
    """A more telling error than the first, if another question or two can find one."""
    with closing(Client(connection)) as client:
        if isinstance(error, HungUp):
            return _explain_hang_up(client, address)
        if error.cause in (Cause.UNRESOLVED, Cause.REFUSED, Cause.TLS, Cause.WRONG_ENGINE, Cause.INVALID):
            return error
        # A broker refuses the name server's request or, up to 4.9.0, never answers it.
        return _as_broker(client, address) or error


def _explain_hang_up(client: Client, address: str) -> DriverError:
    timeout = client.connection.timeout
    if _is_kafka(address, timeout, client.tls):
        return DriverError(Cause.WRONG_ENGINE, f"{address} is a Kafka broker. Register this cluster as Kafka.")
    if client.tls:
        return DriverError(
            Cause.TLS, f"{address} hung up after the TLS handshake. Check whether it wants a client certificate."
        )
    if _speaks_tls(address, timeout):
        return tls_required(address)
    return DriverError(
        Cause.WRONG_ENGINE,
        f"{address} accepts a connection, but hangs up on a RocketMQ request. A name server's port is usually 9876.",
    )


def _is_kafka(address: str, timeout: float, tls: ssl.SSLContext | None) -> bool:
    try:
        with (
            sockets.connect(address, tls, time.monotonic() + timeout) as connection,
            connection.makefile("rb") as reply,
        ):
            connection.sendall(_KAFKA_GREETING)
            return reply.read(8)[4:] == _CORRELATION_ID
    except (DriverError, OSError):
        return False


def _speaks_tls(address: str, timeout: float) -> bool:
    try:
        sockets.connect(address, ssl.create_default_context(), time.monotonic() + timeout).close()
    except DriverError as error:
        return isinstance(error.__cause__, ssl.SSLCertVerificationError)
    return True


def _as_broker(client: Client, address: str) -> DriverError | None:
    try:
        reply = client.ask(address, Call(Request.BROKER_CONFIG))
    except DriverError:
        return None
    if reply.error and reply.error.cause not in (Cause.AUTHENTICATION, Cause.PERMISSION):
        return None
    theirs = None if reply.error else reply.read(parse_config).get("namesrvAddr")
    advice = f"It registers with {theirs}; give that instead." if theirs else "Their port is usually 9876."
    return DriverError(Cause.WRONG_ENGINE, f"{address} is a RocketMQ broker, not one of its name servers. {advice}")
