"""Hosts, racks and data centres by page, API and CSV; and the fleet map."""
