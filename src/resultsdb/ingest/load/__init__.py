"""Merging a batch into a study."""
