"""Checks a cluster's security settings, and says what is set without giving any of it away."""

from dataclasses import replace

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mqconsole.brokers.connection import Engine, Security
from mqconsole.brokers.errors import DriverError
from mqconsole.brokers.tls import client_context
from mqconsole.clusters.models import Cluster
from mqconsole.core.secrets import WrongKey


def stored_security(cluster: Cluster) -> Security:
    """What an edit starts from. Under a changed secret key that is nothing, so that all can be entered again."""
    try:
        return cluster.security
    except WrongKey:
        return Security()


def change_security(security: Security, changes: dict[str, object], engine: str) -> Security:
    """Members that are not named stay; a secret goes with the user name or certificate that it belongs to."""
    security = replace(security, **changes)  # type: ignore[arg-type]
    if not security.username and not changes.get("password"):
        security = replace(security, password="")
    if not security.client_certificate and not changes.get("client_key"):
        security = replace(security, client_key="", client_key_password="")
    if problem := _problem(security, Engine(engine)):
        raise ValidationError({"security": problem})
    return security


def _problem(security: Security, engine: Engine) -> str | None:
    if bool(security.username) != bool(security.password):
        return _("Give both the user name and the password, or neither.")
    if engine is Engine.ROCKETMQ and security.sasl_mechanism:
        return _("RocketMQ has no SASL. Give its access key as the user name and its secret key as the password.")
    if engine is Engine.KAFKA and bool(security.username) != bool(security.sasl_mechanism):
        return _("Kafka takes a user name and password together with a SASL mechanism.")
    if bool(security.client_certificate) != bool(security.client_key):
        return _("Give both the client certificate and its key, or neither.")
    if not security.tls:
        return _("Certificates need TLS switched on.") if security.ca_certificate or security.client_key else None
    try:
        client_context(security)
    except DriverError as error:
        return str(error)
    return None


def describe_security(cluster: Cluster) -> str:
    try:
        security = cluster.security
    except WrongKey:
        return _("unreadable under this secret key")
    transport = "mTLS" if security.client_key else "TLS" if security.tls else _("plain text")
    if not security.username:
        return transport
    return f"{transport}, {f'SASL {security.sasl_mechanism}' if security.sasl_mechanism else _('ACL signing')}"
