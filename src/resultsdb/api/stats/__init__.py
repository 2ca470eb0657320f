"""The verbs under `stats`."""
