"""Finding the table in a document."""

import json

import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, measures_of, scores_of

from resultsdb.errors import ResultsError

PAPER = r"""
\begin{table*}[t]
  \caption{Ours is in \textbf{bold}.}
  \resizebox{\textwidth}{!}{%
  \begin{tabular}{@{}l cc cc@{}}
    \toprule
    \multirow{2}{*}{Method} & \multicolumn{2}{c}{lake} & \multicolumn{2}{c}{hill} \\
    \cmidrule(lr){2-3} \cmidrule(lr){4-5}
     & acc & f1 & acc & f1 \\ \midrule
    \multicolumn{5}{l}{\textit{Baselines}} \\
    % pine & 1 & 1 & 1 & 1 \\
    Oak\_B~\citep[p.~2]{oak} & 0.51 & $0.52 \pm 0.1$ & \underline{53\%} & -- \\[2pt]
    \rowcolor{gray!10} \ours & \textbf{0.61} & $\mathbf{0.62}_{\pm 0.1}$ & 0.63$^*$ & {\bf 0.64} \\
    \bottomrule
  \end{tabular}}
\end{table*}
"""


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_latex_table_loses_its_rules_emphasis_and_citations(write, line_end):
    scores = scores_of(write(PAPER.replace("\n", line_end), "paper.tex"), layout="datasets")
    keys = [
        (m, d, "", s) for m in ("Oak_B", "ours") for d in ("lake", "hill") for s in ("acc", "f1")
    ]
    assert scores == dict(zip(keys, [0.51, 0.52, 0.53, None, 0.61, 0.62, 0.63, 0.64], strict=True))


def test_rows_on_one_line_and_names_that_start_with_a_macro_stay_apart(write):
    text = r"\begin{tabular}{ll} model&r2 \\ \oak-XL&\best{-0.5} \\ \elm-XL&-0.75 \end{tabular}"
    scores = scores_of(write(text, "paper.tex"))
    assert {key[0]: value for key, value in scores.items()} == {"oak-XL": -0.5, "elm-XL": -0.75}


@pytest.mark.parametrize(
    "text",
    [
        r"\begin{tabular}{ll} model&f1 \\ \multicolumn{2}{c}{lake} \\ oak&.5 \\ elm&.6 \\"
        r"\multicolumn{2}{c}{hill} \\ oak&.7 \\ elm&.8 \\ \multicolumn{2}{c}{Ours.} \end{tabular}",
        "|model|f1|\n|-|-|\n|**lake**| |\n|oak|.5|\n|elm|.6|\n|**hill**| |\n|oak|.7|\n|elm|.8|\n",
        r"\begin{tabular}{lll} model&section&f1 \\ oak&\multirow{2}{*}{lake}&.5 \\ elm&&.6 \\"
        r"oak&\multirow[t]{2}{*}{hill}&.7 \\ elm&&.8 \end{tabular}",
    ],
)
def test_a_name_over_or_beside_several_rows_belongs_to_each(write, text):
    keys = [(model, place, "", "f1") for place in ("lake", "hill") for model in ("oak", "elm")]
    scores = scores_of(write(text, "paper"), dataset_column="section")
    assert scores == dict(zip(keys, [0.5, 0.6, 0.7, 0.8], strict=True))


def test_a_bad_latex_cell_names_its_line(write):
    with pytest.raises(ResultsError, match=r"paper\.tex, line 12.*'about half' is not a number"):
        batch_of(write(PAPER.replace("0.51", "about half"), "paper.tex"), layout="datasets")


def test_the_one_table_of_results_is_read_and_several_need_a_choice(write):
    sizes = "# Data\n\n|dataset|#rows|\n|-|-|\n|lake|90|\n\n"
    first = "# Small\n\n|model|f1|\n|-|-|\n|oak|.5|\n\n"
    second = first.replace("Small", "Large").replace(".5", ".75")
    assert list(scores_of(write(sizes + first, "r.md")).values()) == [0.5]
    path = write(sizes + first + second, "r.md")
    with pytest.raises(ResultsError, match=r"'Data', 'Small' and 'Large'\. Choose with --sheet"):
        batch_of(path)
    assert advice_for(path)[:2] == [{"sheet": ["Small"]}, {"sheet": ["Large"]}]
    for sheet in "3", "large":
        assert list(scores_of(path, sheet=sheet).values()) == [0.75]


def test_a_markdown_table_of_two_rules_and_no_header_is_refused(write):
    with pytest.raises(ResultsError, match="is empty"):
        batch_of(write("Scores\n\n|-|-|\n|-|-|\n", "r.md"))


def test_a_last_column_with_no_header_is_passed_over_unless_a_comma_made_it(write, either_size):
    assert list(scores_of(write("model,f1,\na,.5,-.1\nb,.6,.1\n")).values()) == [0.5, 0.6]
    with pytest.raises(ResultsError, match="ragged"):
        batch_of(write("model,f1,\na,0,5\nb,0,6\n"))


def test_records_are_found_in_nested_lists(write):
    runs = [{"seed": seed, "best": {"loss": seed / 4}} for seed in (1, 2)]
    document = {
        "algorithm": {"name": "hop"},
        "summary": {"accuracy": 0.9},
        "problems": [{"problem": "bowl", "runs": runs}],
    }
    expected = {("hop", "bowl", str(seed), "best.loss"): seed / 4 for seed in (1, 2)}
    assert scores_of(write(json.dumps(document), "r.json")) == expected


@pytest.mark.parametrize("beside", [{}, {"best_model": "elm"}])
def test_records_may_be_keyed_by_their_learners(write, beside):
    document = {**beside, "models": {"oak": {"f1": 0.5}, "elm": {"f1": 0.75}}}
    scores = scores_of(write(json.dumps(document), "r.json"))
    assert scores == {("oak", "r", "", "f1"): 0.5, ("elm", "r", "", "f1"): 0.75}


def test_no_measure_is_lost_for_the_folds_beside_it(write):
    record = {"model": "oak", "mean_absolute_error": 2, "folds": [{"fold": 1, "r2": 0.25}]}
    assert measures_of(write(json.dumps([record]), "r.json")) == ["mean_absolute_error"]


def test_a_list_of_messages_beside_a_score_stays_one_row(write):
    record = {"model": "a", "f1": 0.5, "turns": [{"id": 1}, {"id": 2}]}
    assert list(scores_of(write(json.dumps([record]), "r.json")).values()) == [0.5]


def test_the_ends_of_an_interval_are_no_folds(write):
    record = {"model": "a", "f1": 0.5, "ci95": [0.4, 0.6]}
    assert list(scores_of(write(json.dumps([record]), "r.json")).values()) == [0.5]


TABULAR = r"\begin{tabular}{lrr} model & d1 & d2 \\ oak & .5 & .6 \end{tabular}"


@pytest.mark.parametrize(
    ("text", "measure"),
    [
        (rf"\begin{{table}}\caption{{Accuracy. Best in bold.}}{TABULAR}\end{{table}}", "Accuracy"),
        (rf"\begin{{table}}{{\small {TABULAR}}}\caption{{F1. By task}}\end{{table}}", "F1"),
        (rf"\begin{{table}}\caption{{Accuracy, then F1.}}{TABULAR}\end{{table}}", "score"),
        (rf"\begin{{table}}\caption{{F1}}\end{{table}}{TABULAR}", "score"),
        ("## RMSE\n\n|model|d1|d2|\n|-|-|-|\n|oak|.5|.6|\n", "RMSE"),
    ],
)
def test_a_title_that_starts_with_a_measure_names_the_scores(write, text, measure):
    assert measures_of(write(text, "paper"), layout="datasets") == [measure]


@pytest.mark.parametrize(
    "text",
    [
        r"\begin{tabular}{llr} & & f1 \\ dataset & model & \\ lake & oak & 0.5 \end{tabular}",
        ",,f1\ndataset,model,\nlake,oak,0.5\n",
        "model,oak\ndataset,\nlake,0.5\n",
    ],
)
def test_the_index_may_be_named_on_a_row_of_its_own(write, text):
    assert scores_of(write(text), as_measure="f1") == {("oak", "lake", "", "f1"): 0.5}


def test_a_header_that_explains_a_bracket_names_the_number_before_it(write):
    path = write('model,auc [95% CI],f1 (SD),mcc (SD)\noak,"0.8 [0.7, 0.9]",0.5 (0.1),0.2\n')
    assert measures_of(path) == ["auc", "f1", "mcc (SD)"]


def test_printed_table_is_read_by_its_wide_gaps(write, either_size):
    text = (
        "Means of 5 folds; higher is better.\n\n"
        "Model          accuracy    F1 macro\n-----------------------------------\n"
        "Naive Bayes    0.7 +/- 0.1      0.6\n  Our model    N/A (too slow)   0.9\n"
    )
    assert scores_of(write(text, "d.txt")) == {
        ("Naive Bayes", "d", "", "accuracy"): 0.7,
        ("Naive Bayes", "d", "", "F1 macro"): 0.6,
        ("Our model", "d", "", "accuracy"): None,
        ("Our model", "d", "", "F1 macro"): 0.9,
    }


PRINTED = {
    "csv": lambda frame: frame.to_csv(index=False),
    "quoted": lambda frame: frame.to_csv(index=False, sep=" "),
    "one space apart": lambda frame: frame.to_string(index=False),
    "row numbers": lambda frame: frame.to_string(),
    "index": lambda frame: frame.set_index(["dataset", "model"]).to_string(),
}


@pytest.mark.parametrize("form", PRINTED)
@pytest.mark.parametrize(
    ("title", "note"),
    [
        ("", ""),
        (
            "SUMMARY\n\n=== All of the 3 models on one lake ===\n\n",
            "\nRan 3 times\n\nThe best is oak.\n",
        ),
        ("Seed: 42\nTest samples: 200\nMeans of the runs\n", "-----\n\nBest accuracy: 0.9\n"),
    ],
)
def test_table_is_found_between_its_title_and_note_whatever_parts_its_cells(
    write, form, title, note
):
    scores = {"Old oak": 0.123456, "Big elm": 0.654321, "Red yew 2": 0.5}
    frame = pd.DataFrame({"dataset": "lake", "model": list(scores), "F1 macro": scores.values()})
    path = write(f"{title}{PRINTED[form](frame).rstrip()}\n{note}", "r.txt")
    assert scores_of(path) == {(name, "lake", "", "F1 macro"): scores[name] for name in scores}


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        ("yew 0.7\n", "line 5: a ragged row"),
        ("\nOur own yew 0.7 0.8\n", "line 6: a ragged row"),
        ("-----\nours 0.7 0.8 <- best\n", "line 6: a ragged row"),
        ("\nyew OOM\n", "line 6: a ragged row"),
        ("\nours 0.7 0.8 is what we propose here\n", "line 6: a ragged row"),
        ("... ... ...\nyew 0.7 0.8\n\n[90 rows x 3 columns]\n", "only a part"),
        ("\nours 0.7 0.8a\n", "line 6, column 'f1'"),
        ("\nLarge\nmodel acc\noak 0.1\n", "line 7: a second header"),
    ],
)
def test_printed_rows_that_do_not_fit_are_no_notes(write, more, problem):
    with pytest.raises(ResultsError, match=problem):
        batch_of(write(f"Small\nmodel acc f1\noak 0.5 0.6\nelm 0.6 0.7\n{more}", "r.txt"))


@pytest.mark.parametrize(
    ("heading", "corner", "name", "measure"),
    [
        ("Accuracy", "RMSE", "t.md", "RMSE"),
        ("Accuracy", "dataset", "rmse.md", "rmse"),
        ("Loss: focal or hinge", "dataset", "t.md", "score"),
    ],
)
def test_heading_names_the_measure_only_where_nothing_else_does(
    write, heading, corner, name, measure
):
    path = write(f"## {heading}\n\n|{corner}|svm|rf|\n|-|-|-|\n|iris|.5|.6|\n", name)
    assert {key[3] for key in scores_of(path)} == {measure}


def test_record_beside_the_named_ones_is_not_lost(write):
    text = '{"models": {"svm": {"acc": 0.9}, "rf": {"acc": 0.8}}, "ensemble": {"acc": 0.95}}'
    assert len(scores_of(write(text, "r.json"), layout="learners")) == 3


def test_printed_table_of_retrieval_scores_is_not_trec_evals(write):
    path = write("model name  metric  value\nbm25  map  0.21\ndpr  map  0.31\n", "r.txt")
    assert {key[0] for key in scores_of(path)} == {"bm25", "dpr"}


def test_spaces_before_a_late_quote_make_no_new_name(write, either_size, monkeypatch):
    monkeypatch.setattr("resultsdb.ingest.read.containers.HEAD_BYTES", 100)
    rows = "".join(f"a,lake,{n},0.5\n" for n in range(70))
    path = write(f'model,dataset,fold,acc\n{rows}b,  "lake",0,0.6\n')
    assert {key[1] for key in scores_of(path)} == {"lake"}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("model acc\noak: 0.5\nelm: 0.75\n", [0.5, 0.75]),
        ("model acc\noak 0.5\n\nours: 0.75\n", [0.5, 0.75]),
        ("model acc status\n\noak 0.5 ok\n\nelm NA failed\n", [0.5, None]),
        ("dataset  SVM (C=1, rbf)  RF\nlake     0.5             0.75\n", [0.5, 0.75]),
        ("|model|acc|\n|-|-|\n|oak|.5|\n|elm|.75|\n|*Higher is better*| |\n", [0.5, 0.75]),
    ],
)
def test_rows_that_look_like_prose_are_read(write, text, values):
    assert list(scores_of(write(text, "r.txt")).values()) == values


def test_sections_are_kept_apart_though_their_rows_failed_in_different_places(write):
    path = write("|model|acc|f1|\n|-|-|-|\n|**x**| | |\n|a|.5|OOM|\n|**y**| | |\n|a|OOM|OOM|\n")
    assert len(scores_of(path, dataset_column="section")) == 4


def test_sections_that_are_measures_name_the_scores(write):
    rows = "|**Accuracy**| | |\n|a|.5|.6|\n|**RMSE**| | |\n|a|2.5|3.5|\n"
    scores = scores_of(write(f"|model|x|y|\n|-|-|-|\n{rows}"), layout="datasets")
    assert (scores["a", "x", "", "Accuracy"], scores["a", "y", "", "RMSE"]) == (0.5, 3.5)


def test_a_name_spans_its_rows_though_the_first_has_failed(write):
    text = r"""\begin{tabular}{lll} dataset & model & acc \\
        \multirow{2}{*}{lake} & oak & OOM \\ & elm & .7 \end{tabular}"""
    assert scores_of(write(text, "paper.tex"))["elm", "lake", "", "acc"] == 0.7


def test_a_name_that_spans_the_header_heads_no_row_of_scores(write):
    text = r"""\begin{tabular}{lll} \multirow{2}{*}{Model} & \multicolumn{2}{c}{acc} \\
        & 1\% & 10\% \\ oak & .5 & .6 \\ elm & .7 & .8 \end{tabular}"""
    with pytest.raises(ResultsError):
        batch_of(write(text, "paper.tex"))


def test_printed_row_below_a_rule_is_no_note(write):
    path = write("model f1 device\noak 0.5 cpu\n------\nours 0.75 gpu\n", "r.txt")
    assert list(scores_of(path).values()) == [0.5, 0.75]


def test_printed_names_of_two_words_are_no_row_names(write):
    path = write("Model        acc   f1\nNaive Bayes  0.7  0.6\nOur model    0.8  0.9\n", "d.txt")
    assert {key[0] for key in scores_of(path)} == {"Naive Bayes", "Our model"}
