import pytest

from resultsdb.ranking import pair_tests


@pytest.fixture
def tested(monkeypatch):
    """Returns how many pairs were tested since it was last asked."""
    sizes, real = [], pair_tests.compare_rows

    def counting(pairs, test):
        sizes.append(len(pairs.first))
        return real(pairs, test)

    def since():
        total = sum(sizes)
        sizes.clear()
        return total

    monkeypatch.setattr(pair_tests, "compare_rows", counting)
    return since
