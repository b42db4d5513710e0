"""One TLS context for both engines."""

import ssl
import tempfile
from pathlib import Path

from mqconsole.brokers.connection import Security
from mqconsole.brokers.errors import Cause, DriverError


def client_context(security: Security) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cadata=security.ca_certificate or None)
    except (ssl.SSLError, ValueError, TypeError) as error:
        raise DriverError(Cause.TLS, "The CA certificate is not a PEM certificate.") from error
    context.check_hostname = security.verify_hostname
    if security.client_certificate or security.client_key:
        # The ssl module takes a key only from a file; the folder is private and lives for this one call.
        with tempfile.TemporaryDirectory() as folder:
            pair = Path(folder, "client.pem")
            pair.write_text(f"{security.client_key}\n{security.client_certificate}\n", encoding="utf-8")
            try:
                # A callable, since without a password OpenSSL would ask for one on the terminal.
                context.load_cert_chain(pair, password=lambda: security.client_key_password)
            except (ssl.SSLError, ValueError) as error:
                raise DriverError(
                    Cause.TLS,
                    "The client certificate and key can't be used: both must be PEM and belong together, "
                    "and an encrypted key needs its password.",
                ) from error
    return context
