from django.apps import AppConfig


class RegionsConfig(AppConfig):
    name = "mqconsole.regions"

    def ready(self) -> None:
        from mqconsole.core.panels import Panel, register_panel
        from mqconsole.monitoring.polling.listeners import polled
        from mqconsole.regions.peaks import note_rates
        from mqconsole.regions.views import cluster_panel

        polled.connect(note_rates)
        register_panel("cluster", Panel(10, "regions/cluster_panel.html", cluster_panel))
