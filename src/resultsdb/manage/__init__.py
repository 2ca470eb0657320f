"""Changing, exporting and checking what is stored."""
