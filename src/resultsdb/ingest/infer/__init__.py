"""From a table to its plan: the role of each column, and why."""
