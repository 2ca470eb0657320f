import pytest

from resultsdb.ranking import pair_tests


@pytest.fixture
def tested(monkeypatch):
    """Returns how many pairs were tested since it was last asked."""
    sizes, real = [], pair_tests.compare_pairs

    def counting(values, first, second, test):
        sizes.append(len(first))
        return real(values, first, second, test)

    def since():
        total = sum(sizes)
        sizes.clear()
        return total

    monkeypatch.setattr(pair_tests, "compare_pairs", counting)
    return since
