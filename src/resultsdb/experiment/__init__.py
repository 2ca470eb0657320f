"""The words of the field: names, measures and the design of an experiment."""
