"""One declaration gives an option its flag, keyword, help, default and type."""

import inspect
import pydoc
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from mypy import api as mypy

import resultsdb
from resultsdb import ResultsError, ResultsWarning
from resultsdb.api.stats_verbs import Stats
from resultsdb.api.verbs import verbs_of
from resultsdb.ingest.options import ReadOptions
from resultsdb.ranking.settings import Settings
from support.studies import steady

USER_PROGRAM = """\
import resultsdb
db: resultsdb.Database = resultsdb.connect()
db.leaderboard(alpha=0.01, measure=["a", "b"], missing="skip", learner_column="model").head()
db.table(format="latex").upper()
db.leaderboard(alpah=0.01)
db.leaderboard(missing="loose")
db.stats.friedman(alpha="small")
resultsdb.stats.signed_rank([1.0], [2.0]).p_valeu
"""


def test_help_lists_each_option_with_its_meaning_and_default(file_db):
    shown = pydoc.render_doc(file_db.leaderboard)
    assert "alpha: The significance level. Default: 0.05." in shown
    assert inspect.signature(file_db.stats.friedman).parameters["correction"].default == "holm"
    for owner in (resultsdb.Database, Stats):
        for name in verbs_of(owner):
            method = getattr(owner, name)
            for each in list(inspect.signature(method).parameters.values())[1:]:
                assert each.kind == each.VAR_KEYWORD or f" {each.name}: " in method.__doc__


def test_a_type_checker_knows_the_options(tmp_path, pytestconfig):
    (tmp_path / "program.py").write_text(USER_PROGRAM)
    root = pytestconfig.rootpath
    settings = [f"--config-file={root / 'pyproject.toml'}", f"--cache-dir={root / '.mypy_cache'}"]
    said, *_ = mypy.run([*settings, str(tmp_path / "program.py")])
    errors = [line.partition("program.py:")[2] for line in said.splitlines() if "error:" in line]
    assert [line[:1] for line in errors] == ["5", "6", "7", "8"], said
    assert 'did you mean "alpha"' in errors[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: db.leaderboard(alpah=0.1), "no option alpah. Did you mean alpha?"),
        (lambda db: db.ingest("a.csv", learner_col="m"), "Did you mean learner_column?"),
        (lambda db: db.stats.duplicates(zeros="drop"), "duplicates has no option zeros. It takes"),
        (lambda db: db.sql(qeury="select 1"), "Did you mean query?"),
        (lambda db: db.table(fromat="latex"), "Did you mean format?"),
        (lambda db: db.table(format="tex"), "use one of table, csv"),
        (lambda db: db.list("learner"), "use one of studies, learners"),
        (lambda db: db.leaderboard(top=0), "--top must be a whole number of at least 1"),
        (lambda db: db.leaderboard(min_effect=float("nan")), "a number from 0 to 1"),
        (lambda db: db.leaderboard(learner=[None]), "--learner needs a name"),
        (lambda db: db.remove(learner="a", yes="no"), "--yes is True or False"),
        (lambda db: db.stats.rank_sum(sizes=3), "two numbers"),
    ],
)
def test_a_mistake_is_named_before_anything_is_opened(file_db, call, message):
    with pytest.raises(ResultsError) as error:
        call(file_db)
    assert message in str(error.value)


@pytest.mark.parametrize("values", [Settings, ReadOptions])
def test_the_fields_match_the_declarations(values):
    assert [field.name for field in fields(values)] == list(values.parameters)
    for field in fields(values):
        declared = values.parameters[field.name]
        kind = tuple[declared.item, ...] if declared.repeats else declared.item
        assert field.type == (kind | None if declared.default is None else kind), field.name
        assert field.default == declared.default, field.name


def test_a_field_is_checked_and_stored():
    assert ReadOptions(folds=np.int64(4), sheet=7).stated() == {"folds": 4, "sheet": ("7",)}
    with pytest.raises(ResultsError, match="at least 2"):
        ReadOptions().changed({"folds": 0})
    settings = Settings(tag={"family": "trees"}, alpha=np.float32(0.5), across=None)
    assert settings.to_json() == '{"tag": ["family=trees"], "alpha": 0.5}'
    assert Settings.from_json(settings.to_json()) == settings


def test_a_default_that_is_given_overrides_a_saved_analysis(file_db):
    file_db.ingest(steady())
    file_db.leaderboard(alpha=0.01, save_as="strict")
    assert "0.01" in file_db.leaderboard(analysis="strict", alpha=None).attrs["notes"][0]
    assert "0.05" in file_db.leaderboard(analysis="strict", alpha=0.05).attrs["notes"][0]


def test_a_warning_points_at_the_users_line(file_db):
    file_db.ingest(steady())
    with pytest.warns(ResultsWarning) as caught:
        file_db.remove(learner="L0")
    assert caught[0].filename == __file__


def test_the_package_offers_database_and_stats_without_loading_them_early():
    script = """
import sys, resultsdb
assert isinstance(resultsdb.connect(), resultsdb.Database)
assert not {"numpy", "pandas", "sqlalchemy"} & sys.modules.keys()
assert resultsdb.stats.signed_rank([2, 4, 6], [1, 2, 3]).w_plus == 6
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert resultsdb.Database.__bases__ == (object,)
