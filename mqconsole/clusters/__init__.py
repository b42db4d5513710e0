"""Registered clusters and their nodes."""
