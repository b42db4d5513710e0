"""SASL PLAIN, for a cluster whose spec names a user."""

import hmac

from kafka import errors

from mqconsole.simulator.kafka.calls import Call
from mqconsole.simulator.kafka.wire import Reply

MECHANISM = "PLAIN"


def handshake(call: Call) -> Reply:
    if not call.cluster.spec.username:
        raise errors.IllegalSaslStateError
    error = 0 if call.request.mechanism == MECHANISM else errors.UnsupportedSaslMechanismError.errno
    return {"error_code": error, "mechanisms": [MECHANISM]}


def authenticate(call: Call) -> Reply:
    spec = call.cluster.spec
    _, _, given = bytes(call.request.auth_bytes).partition(b"\0")
    call.link.authenticated = hmac.compare_digest(given, f"{spec.username}\0{spec.password}".encode())
    if not call.link.authenticated:
        raise errors.SaslAuthenticationFailedError("Authentication failed: Invalid username or password")
    return {}
