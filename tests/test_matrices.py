"""Tables that hold more than counts must not pass for a matrix of counts."""

import pytest
from helpers import refusal, write


@pytest.mark.parametrize(
    "text", ["setosa,0,1,49\nversicolor,48,2,0\nvirginica,14,36,0\n", "Bcell,3,40\nT4,48,2\nT8,1,9\n"]
)
def test_a_first_row_of_rising_counts_is_not_dropped(text):
    write("matrix.csv", text)
    assert "cannot tell" in refusal(matrix="matrix.csv")
