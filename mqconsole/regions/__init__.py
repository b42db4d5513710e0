"""Regions and profiles by page and API, and how full each region is."""
