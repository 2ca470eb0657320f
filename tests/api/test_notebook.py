import pickle

import pandas as pd
import pytest

from resultsdb import ResultsWarning
from support.studies import runs, steady


def test_a_displayed_frame_says_that_results_are_missing(file_db):
    results = pd.concat([steady(n_datasets=3), runs(dataset="d0", **{"<b>late": [0.99] * 8})])
    frame = file_db.leaderboard(results)
    after_table = frame._repr_html_().split("</table>")[1]
    assert "Unranked, for want of results in over half of the cells: &lt;b&gt;late." in after_table
    assert type(frame) is pd.DataFrame
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(frame)), frame)


def test_a_warning_stands_above_the_table(file_db):
    with pytest.warns(ResultsWarning):
        frame = file_db.leaderboard(runs(A=[0.9], B=[0.8]))
    assert "No test could have been significant" in frame._repr_html_().split("<table")[0]
