import math

from tdlab.bids import write_tsv


def test_each_row_is_one_line_with_missing_values_named_and_formulas_guarded(tmp_path):
    path = tmp_path / "func" / "events.tsv"
    write_tsv(path, "abc", [[None, math.nan, " "], [-1.5, 0, " =1"], ["a\tb", "c\r\nd", "é  f"]])
    assert path.read_bytes().decode() == "a\tb\tc\nn/a\tn/a\tn/a\n-1.5\t0\t'=1\na b\tc d\té  f\n"
