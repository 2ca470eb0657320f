"""From plans to one long frame, which is checked by its values and becomes the batch."""
