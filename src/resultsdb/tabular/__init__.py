"""Tables in memory: grouping their rows, returning them, and saving their text safely."""
