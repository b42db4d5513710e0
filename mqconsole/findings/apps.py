from importlib import import_module

from django.apps import AppConfig

from mqconsole.core.panels import Panel, register_panel


class FindingsConfig(AppConfig):
    name = "mqconsole.findings"

    def ready(self) -> None:
        from mqconsole.clusters.siting import siting_changed
        from mqconsole.findings import panels, tasks
        from mqconsole.monitoring.polling.listeners import polled

        import_module("mqconsole.findings.checks")
        polled.connect(tasks.after_poll)
        siting_changed.connect(tasks.after_siting)
        register_panel("fleet", Panel(5, "findings/fleet_panel.html", panels.fleet))
        for page in ("cluster", "region", "node", "host"):
            register_panel(page, Panel(5, "findings/kinds_panel.html", getattr(panels, page)))
        register_panel("topic", Panel(5, "findings/topic_panel.html", panels.topic))
