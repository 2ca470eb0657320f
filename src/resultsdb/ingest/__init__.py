"""From result files to stored scores and predictions."""
