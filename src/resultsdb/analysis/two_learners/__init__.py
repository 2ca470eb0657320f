"""Questions about one pair of learners."""
