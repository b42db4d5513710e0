from django.apps import AppConfig


class MonitoringConfig(AppConfig):
    name = "mqconsole.monitoring"

    def ready(self) -> None:
        from mqconsole.clusters.actions import cluster_changed
        from mqconsole.monitoring.tasks import poll_soon

        cluster_changed.connect(poll_soon)
