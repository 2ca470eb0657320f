import gzip
import io
import subprocess
import sys

import pytest
from ingest.helpers import batch_of, scores_of

from resultsdb.errors import ResultsError

TEXT = "learner,dataset,acc\na,d,0.5\n"


def test_pattern_takes_names_from_folders_and_picks_the_files(write, tmp_path):
    write("f1\n0.5\n", "svm/iris_3.csv")
    write(gzip.compress(b"f1\n0.6\n"), "rf/big_wine_4.csv.gz")
    write("nothing,useful\n", "rf/log.csv")
    found = scores_of(tmp_path, path_pattern="{learner}/{dataset}_{case}.csv")
    assert found == {("svm", "iris", "3", "f1"): 0.5, ("rf", "big_wine", "4", "f1"): 0.6}


def test_known_measure_settles_where_a_name_splits(write):
    path = write("dataset,score\nd,0.5\n", "random_forest_log_loss.csv")
    found = scores_of(path, path_pattern="{learner}_{measure}.csv")
    assert found == {("random_forest", "d", "", "log_loss"): 0.5}


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{learner}_{dataset}.csv", "fits in two ways"),
        ("{learner}.json", "matches none"),
        ("{model}.csv", "unknown field"),
        ("*.csv", "names nothing"),
    ],
)
def test_unusable_pattern_is_refused(write, pattern, message):
    with pytest.raises(ResultsError, match=message):
        batch_of(write("acc\n0.5\n", "a_b_c.csv"), path_pattern=pattern)


def test_folder_skips_hidden_and_other_files_and_says_so(write, tmp_path):
    write(TEXT, "deep/er/r.csv")
    for name in ("README.md", "plot.png", ".hidden.csv", "~$book.xlsx"):
        write("x", name)
    (source,) = batch_of(tmp_path).sources
    assert source.notes[-1].endswith("README.md and plot.png")


def test_glob_characters_in_a_name_do_not_read_another_file(write, either_size):
    rows = "".join(f"{{0}},d{n},0.5\n" for n in range(100))
    write("learner,dataset,acc\n" + rows.format("wrong"), "it's/r1.csv")
    path = write("learner,dataset,acc\n" + rows.format("right"), "it's/r[1].csv")
    assert batch_of(path).scores.learner.names == ["right"]


def test_standard_input_may_be_compressed(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    assert scores_of("-") == {("a", "d", "", "acc"): 0.5}


def test_each_score_points_at_its_file(write):
    batch = batch_of(write(TEXT, "a.csv"), write(TEXT + "b,d,0.6\n", "b.csv"))
    assert batch.scores.source.tolist() == [0, 1]
    assert [source.rows for source in batch.sources] == [1, 2]


def test_missing_file_and_empty_folder_are_refused(tmp_path):
    with pytest.raises(ResultsError, match="no file or folder"):
        batch_of(tmp_path / "absent.csv")
    with pytest.raises(ResultsError, match="No file in"):
        batch_of(tmp_path)


def test_files_that_are_read_together_keep_their_own_lines_marks_and_order(write, tmp_path):
    write("learner;dataset;r2\na;d;0,5\na;d;1,234\n", "marks/a.csv")
    write("learner;dataset;r2\nb;d;0.5\nb;d;1.234\n", "marks/b.csv")
    write("learner;dataset;r2\nc;d;0.5\nc;d;1.234\n", "marks/c.csv")
    scores = scores_of(tmp_path / "marks", case_by_order=True)
    assert {(key[2], value) for key, value in scores.items()} == {("1", 0.5), ("2", 1.234)}
    write("learner;dataset;r2\nd;d;0.5\n\nd;d;half\n", "marks/d.csv")
    with pytest.raises(ResultsError, match=r"d\.csv, line 4, column 'r2'"):
        batch_of(tmp_path / "marks", case_by_order=True)


def test_logging_a_score_loads_no_pandas(tmp_path):
    program = (
        "import sys, resultsdb; resultsdb.connect('r.duckdb').log('a', 'd', fold=1, f1=0.5);"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
