"""From stored scores to verdicts and a leaderboard, with their cache."""
