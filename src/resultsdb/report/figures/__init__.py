"""Matplotlib figures. Each is laid out in inches from its measured labels, and drawn only once."""
