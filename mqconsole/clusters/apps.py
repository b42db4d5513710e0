from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ClustersConfig(AppConfig):
    name = "mqconsole.clusters"

    def ready(self) -> None:
        post_migrate.connect(_store_built_in_profiles, sender=self)


def _store_built_in_profiles(**signal: Any) -> None:
    from django.apps import apps

    from mqconsole.clusters.profiles import BUILT_IN

    try:
        model = signal.get("apps", apps).get_model("clusters", "Profile")
    except LookupError:
        return  # Migrated to a state before there were profiles.
    for name, fields in BUILT_IN.items():
        model.objects.update_or_create(name=name, defaults={**fields, "built_in": True})
