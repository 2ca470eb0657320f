"""From bytes to tables of text, in which each row knows its line. Nothing here knows of roles."""
