from django.apps import AppConfig


class TuningConfig(AppConfig):
    name = "mqconsole.tuning"

    def ready(self) -> None:
        from mqconsole.core.panels import Panel, register_panel
        from mqconsole.monitoring.polling.listeners import polled
        from mqconsole.tuning import panels
        from mqconsole.tuning.actions import notice_restarts
        from mqconsole.tuning.kind import ConfigureBrokers
        from mqconsole.workflow.kinds import register

        register(ConfigureBrokers())
        polled.connect(notice_restarts)
        register_panel("cluster", Panel(60, "tuning/panel.html", panels.of_cluster))
        register_panel("region", Panel(60, "tuning/panel.html", panels.of_region))
        register_panel("node", Panel(10, "tuning/restarts.html", panels.of_node))
