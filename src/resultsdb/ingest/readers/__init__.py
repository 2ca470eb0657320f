"""Readers turn a file into tables of text."""
