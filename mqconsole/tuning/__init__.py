"""Broker settings: seeing them, comparing them, and changing them through a request."""
