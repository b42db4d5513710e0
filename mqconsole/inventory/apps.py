from django.apps import AppConfig

from mqconsole.core.panels import Panel, register_panel


class InventoryConfig(AppConfig):
    name = "mqconsole.inventory"

    def ready(self) -> None:
        from mqconsole.inventory.panels import node_place

        register_panel("node", Panel(10, "inventory/node_place.html", node_place))
