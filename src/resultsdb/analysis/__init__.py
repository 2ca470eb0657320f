"""Questions about a stored study: two learners, Friedman, ANOVA, stability and scores."""
