import warnings
from importlib import import_module

from django.apps import AppConfig


class ConsoleConfig(AppConfig):
    name = "mqconsole.console"

    def ready(self) -> None:
        import_module("mqconsole.console.celery")
        # WhiteNoise reads files in the ordinary way, which Django remarks on for each one. They are small.
        warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
