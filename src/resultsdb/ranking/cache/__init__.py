"""Stored tests, stored rankings, and the saved analyses that they belong to."""
