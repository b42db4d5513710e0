"""Opening a link: which requests the broker takes, who we are, and which cluster it belongs to."""

import ssl

from mqconsole.brokers.connection import SASL_MECHANISMS, Security
from mqconsole.brokers.errors import Cause, DriverError
from mqconsole.brokers.kafka.codes import Code
from mqconsole.brokers.kafka.link import HungUp, Link
from mqconsole.brokers.kafka.protocol import decoding, request, scram_client
from mqconsole.brokers.kafka.releases import release_of
from mqconsole.brokers.sockets import client_certificate_refused, connect

# Names the cluster and its brokers, and no topic.
ROLL_CALL = request("Metadata", topics=[], allow_auto_topic_creation=False)
_API_VERSIONS = request("ApiVersions", client_software_name="mq-console", client_software_version="1")


def open_link(address: str, security: Security, tls: ssl.SSLContext | None, deadline: float) -> Link:
    link = Link(address, connect(address, tls, deadline))
    try:
        _learn_versions(link, security, deadline)
        if security.sasl_mechanism:
            _sign_in(link, security, deadline)
        _learn_cluster(link, security, deadline)
    except BaseException:
        link.close()
        raise
    return link


def _learn_versions(link: Link, security: Security, deadline: float) -> None:
    try:
        reply = link.exchange(_API_VERSIONS, deadline).read()
    except HungUp as error:
        # In TLS 1.3 the client is judged after its handshake has ended, and the reset may overtake the alert.
        if security.tls and not security.client_certificate:
            raise client_certificate_refused(link.address) from error
        raise
    if reply.error_code:
        raise DriverError(Cause.PROTOCOL, f"{link.address} is too old: the console needs Kafka 3.0 or later.")
    link.ranges = {api.api_key: (api.min_version, api.max_version) for api in reply.api_keys}
    if ROLL_CALL.key not in link.ranges:
        raise DriverError(Cause.WRONG_ENGINE, f"{link.address} is a KRaft controller. Give the addresses of brokers.")
    link.release = release_of(link.ranges, {item.name: item.max_version for item in reply.supported_features or ()})


def _sign_in(link: Link, security: Security, deadline: float) -> None:
    mechanism = security.sasl_mechanism
    if mechanism not in SASL_MECHANISMS:
        raise DriverError(Cause.INVALID, f"The SASL mechanism must be one of {', '.join(SASL_MECHANISMS)}.")
    offer = link.exchange(request("SaslHandshake", mechanism=mechanism), deadline).read()
    if offer.error_code == Code.UNSUPPORTED_SASL_MECHANISM:
        message = f"{link.address} does not take {mechanism}. Choose one that it does: {', '.join(offer.mechanisms)}."
        raise DriverError(Cause.AUTHENTICATION, message)
    if offer.error_code:
        message = f"{link.address} does not use SASL. Clear the SASL mechanism, or use the port of a SASL listener."
        raise DriverError(Cause.AUTHENTICATION, message)

    def step(token: bytes) -> bytes:
        reply = link.exchange(request("SaslAuthenticate", auth_bytes=token), deadline).read()
        if reply.error_code:
            message = f"{link.address} refused the user name or password for {mechanism}. Check all three."
            raise DriverError(Cause.AUTHENTICATION, message)
        return bytes(reply.auth_bytes)

    with decoding(f"The {mechanism} exchange with {link.address}"):
        if mechanism == "PLAIN":
            step(f"\0{security.username}\0{security.password}".encode())
        else:
            scram = scram_client(security.username, security.password, mechanism)
            scram.process_server_first_message(step(scram.first_message()))
            scram.process_server_final_message(step(scram.final_message()))


def _learn_cluster(link: Link, security: Security, deadline: float) -> None:
    try:
        link.cluster_id = link.exchange(ROLL_CALL, deadline).read().cluster_id or ""
    except HungUp as error:
        # A SASL listener tells anyone its versions, and hangs up on the next question.
        if not security.sasl_mechanism:
            message = f"{link.address} wants a sign-in. Give a SASL mechanism, a user name and a password."
            raise DriverError(Cause.AUTHENTICATION, message) from error
        raise
