"""The brokers' own rule for topic names, kept apart from the driver's so that each checks the other."""

import re

MAX_NAME_LENGTH = 249


def name_problem(name: str) -> str | None:
    if not name:
        return "Topic name is invalid: the empty string is not allowed"
    if name in (".", ".."):
        return f"Topic name is invalid: '{name}' is not allowed"
    if len(name) > MAX_NAME_LENGTH:
        return f"Topic name is invalid: the length of '{name}' is longer than the max allowed length {MAX_NAME_LENGTH}"
    if not re.fullmatch(r"[a-zA-Z0-9._-]+", name):
        return f"Topic name is invalid: '{name}' contains characters other than ASCII alphanumerics, '.', '_' and '-'"
    return None
