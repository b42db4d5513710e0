"""The built-in checks. Importing a module registers its own."""

from mqconsole.findings.checks import availability, copies, disks, drift, housekeeping, placement, quorums

__all__ = ["availability", "copies", "disks", "drift", "housekeeping", "placement", "quorums"]
