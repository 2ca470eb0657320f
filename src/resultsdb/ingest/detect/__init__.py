"""Layouts turn a table into scores or predictions."""
