"""The files of particular tools, recognised by their columns."""
