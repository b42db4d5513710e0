"""Opening a connection within a deadline, and saying why it failed."""

import socket
import ssl
import threading
import time
from concurrent.futures import Future
from typing import Any

from mqconsole.brokers.errors import Cause, DriverError


def split_address(address: str) -> tuple[str, int]:
    """Brokers advertise IPv6 addresses with and without brackets."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and len(port) <= 5 and 0 < int(port) < 65536):
        raise DriverError(Cause.INVALID, f"{address!r} is not an address. Write it as host:port.")
    return host.strip("[]"), int(port)


def connect(address: str, timeout: float, tls: ssl.SSLContext | None) -> socket.socket:
    deadline = time.monotonic() + timeout
    host, port = split_address(address)
    try:
        connection = _first_that_accepts(_resolve(host, port, timeout), deadline)
    except TimeoutError as error:
        raise timed_out(address, timeout) from error
    except OSError as error:
        raise DriverError(
            Cause.REFUSED,
            f"{address} can't be connected to ({error.strerror}). Check the port, and that the server is running.",
        ) from error
    if tls is None:
        return connection
    try:
        connection.settimeout(seconds_until(deadline))
        return tls.wrap_socket(connection, server_hostname=host)
    except TimeoutError as error:
        raise timed_out(address, timeout) from error
    except (OSError, ValueError) as error:
        connection.close()
        raise tls_failure(address, error) from error


def seconds_until(deadline: float) -> float:
    """Never zero, so that what arrived while this thread waited for its turn is still read."""
    return max(deadline - time.monotonic(), 0.001)


def timed_out(address: str, timeout: float) -> DriverError:
    return DriverError(
        Cause.TIMED_OUT,
        f"{address} did not answer within {timeout:g} s. Check that it is not hung and that no firewall is in the way.",
    )


def tls_failure(address: str, error: Exception) -> DriverError:
    if isinstance(error, ssl.SSLCertVerificationError):
        return DriverError(
            Cause.TLS,
            f"The certificate of {address} is not trusted: {error.verify_message.rstrip('.')}. "
            "Give the CA certificate that signed it, and use a host name that it lists.",
        )
    reason = getattr(error, "reason", None) or "connection closed"
    return DriverError(
        Cause.TLS,
        f"TLS with {address} failed ({reason.lower().replace('_', ' ')}). "
        "Check that the server has TLS on, and whether it wants a client certificate.",
    )


def _resolve(host: str, port: int, timeout: float) -> list[Any]:
    # The resolver takes no time-out, so it gets a thread that can be left behind.
    found: Future[list[Any]] = Future()

    def look_up() -> None:
        try:
            found.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except (OSError, ValueError) as error:
            found.set_exception(error)

    threading.Thread(target=look_up, daemon=True).start()
    try:
        return found.result(timeout)
    except (OSError, ValueError) as error:
        raise DriverError(
            Cause.UNRESOLVED, f"The host name {host} does not resolve. Check its spelling and the console's DNS."
        ) from error


def _first_that_accepts(candidates: list[Any], deadline: float) -> socket.socket:
    (*_, target), *others = candidates
    try:
        connection = socket.create_connection(target[:2], seconds_until(deadline) / len(candidates))
    except OSError:
        if not others:
            raise
        return _first_that_accepts(others, deadline)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection
