"""What the tables of one call gave, joined into a batch and checked as a whole."""
