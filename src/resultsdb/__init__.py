"""Store the results of learning algorithms and rank them by pairwise Wilcoxon tests."""

__version__ = "0.1.0"
