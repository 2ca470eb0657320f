import numpy as np

from resultsdb.stats.many_datasets import covering_cliques, maximal_cliques


def alike_but_in_threes(n):
    """The graph with the most maximal cliques: 3 to the power n / 3."""
    trio = np.arange(n) // 3
    return trio[:, None] != trio


def test_cliques_within_the_limit_are_all_listed():
    alike = alike_but_in_threes(9)
    assert covering_cliques(alike, 27) == (maximal_cliques(alike), True)


def test_beyond_the_limit_a_few_maximal_cliques_cover_every_index():
    cliques, are_all = covering_cliques(alike_but_in_threes(90), 100)
    assert not are_all
    assert len(cliques) <= 90
    assert set().union(*cliques) == set(range(90))
    assert all([index // 3 for index in clique] == list(range(30)) for clique in cliques)
