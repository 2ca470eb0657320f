"""The options of every verb: their declarations, and how a given value is checked."""
