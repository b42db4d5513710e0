"""Rates and lag over time, packed into blocks."""
