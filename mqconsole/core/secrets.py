"""Encryption of stored credentials, under a key derived from the console's secret key."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from django.utils.translation import gettext as _

from mqconsole.core.errors import Conflict


class WrongKey(Conflict):
    pass


def _cipher() -> Fernet:
    key = HKDF(SHA256(), length=32, salt=None, info=b"mq-console credentials").derive(settings.SECRET_KEY.encode())
    return Fernet(base64.urlsafe_b64encode(key))


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    try:
        return _cipher().decrypt(token).decode()
    except InvalidToken:
        raise WrongKey(
            _("The stored credentials were encrypted under another secret key. Restore that key, or enter them again.")
        ) from None
