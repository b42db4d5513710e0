from django.apps import AppConfig

from mqconsole.core.panels import Panel, register_panel


class ReadinessConfig(AppConfig):
    name = "mqconsole.readiness"

    def ready(self) -> None:
        from mqconsole.readiness.views import host_panel

        register_panel("host", Panel(10, "readiness/host_panel.html", host_panel))
