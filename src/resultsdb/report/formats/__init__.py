"""Rows as text: in a terminal, as CSV or JSON, and in Markdown or LaTeX."""
