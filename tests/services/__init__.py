"""Launchers for real services, on loopback."""
