"""The data folder. The command needs it before Django's settings are loaded."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

DATABASE_FILE = "console.sqlite3"
KEY_FILE = "secret.key"


def data_folder(*, demo: bool = False) -> Path:
    chosen = os.environ.get("MQCONSOLE_DATA_DIR")
    return (
        Path(chosen).expanduser().absolute() if chosen else user_data_path("mq-console-demo" if demo else "mq-console")
    )


def stored_key(folder: Path) -> str:
    """Made at the first start. Of two processes that start at once, both get the same."""
    path = folder / KEY_FILE
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()
