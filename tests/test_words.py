import math

import pytest

from tdlab.words import counted, listed, p_text


@pytest.mark.parametrize(
    ("items", "between", "text"),
    [
        ("", ", ", ""),
        ("a", ", ", "a"),
        ("abc", ", ", "a, b and c"),
        ("abcd", ", ", "a, b and 2 more"),
        ("abc", "; ", "a; b; c"),
        ("abcd", "; ", "a; b; and 2 more"),
    ],
)
def test_a_long_list_names_its_first_items_and_counts_the_rest(items, between, text):
    assert listed(items, 3, between) == text


def test_only_one_is_singular():
    assert [counted(n, "gap") for n in (0, 1, 1200)] == ["0 gaps", "1 gap", "1,200 gaps"]


def test_p_values_are_printed_as_in_journals():
    texts = [p_text(p) for p in (0.03, 0.001, 0.0009, 1, math.nan)]
    assert texts == ["p = .030", "p = .001", "p < .001", "p = 1.000", "p = –"]
