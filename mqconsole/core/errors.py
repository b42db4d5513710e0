"""How an action says no, beside Django's ValidationError (400) and PermissionDenied (403)."""

from typing import Any


class Conflict(Exception):
    """The object is in the wrong state for this: 409."""


class Refused(Exception):
    """Well-formed input that a check forbids: 400. `evidence` goes into the API's answer beside the message."""

    def __init__(self, message: str, **evidence: Any) -> None:
        super().__init__(message)
        self.evidence = evidence
