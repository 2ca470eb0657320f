import pytest

from resultsdb.ranking import pair_tests as duels


@pytest.fixture
def tested(monkeypatch):
    """Returns how many pairs were tested since it was last asked."""
    sizes, real = [], duels.compare_pairs

    def counting(values, first, second, test):
        sizes.append(len(first))
        return real(values, first, second, test)

    def since():
        total = sum(sizes)
        sizes.clear()
        return total

    monkeypatch.setattr(duels, "compare_pairs", counting)
    return since
