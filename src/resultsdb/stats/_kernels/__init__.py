"""The vectorised arithmetic behind the public functions."""
