"""The store in a DuckDB file."""
