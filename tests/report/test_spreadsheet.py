import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resultsdb.tabular.formula_guard import guard_formula, unguard_formula


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t1", "-1\n=2", "'=1"])
def test_formula_gets_an_apostrophe(text):
    assert guard_formula(text) == "'" + text


@pytest.mark.parametrize("text", ["-1", "-0.5", "+.5", "-1e-7", "a=b", "'tis", "'-1", ""])
def test_number_or_plain_text_is_left_alone_both_ways(text):
    assert guard_formula(text) == unguard_formula(text) == text


@settings(derandomize=True, max_examples=500)
@given(st.text("'=+-@ \t\r\n1.ea", max_size=6))
def test_unguarding_restores_any_text(text):
    assert unguard_formula(guard_formula(text)) == text
