"""`Database`: every verb, for Python and, through its declarations, for the command line.

A verb imports what it runs when it is called, so that a command loads only what it needs.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Unpack, overload

from resultsdb.api.frames import as_frame, warn
from resultsdb.api.stats_verbs import Stats
from resultsdb.api.verbs import verb
from resultsdb.options import declarations as o
from resultsdb.options.parameters import Option
from resultsdb.report.figures import FIGURES
from resultsdb.runtime.progress import Progress, silent
from resultsdb.stats.settings import Correction
from resultsdb.tabular.rows import Format, Rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from resultsdb.api.target import Target

PathName = str | os.PathLike[str]
Listable = Literal[
    "studies", "learners", "datasets", "measures", "ingests", "analyses", "history", "missing"
]
Renamable = Literal["learner", "dataset", "measure", "study"]
_Files = Annotated[Any, Option("Results to use in memory. Nothing is stored.", "FILE")]
_Study = Annotated[str | None, Option("The study, if not the connection's.")]
_Values = Mapping[str, Any] | None


class Database:
    """The results in a DuckDB file or on a PostgreSQL server. `resultsdb.connect` makes one.

    Each method takes its command's options as keywords, with `_` for `-`. A repeatable option
    takes one value or a list. What the command says around its rows is in `frame.attrs["notes"]`.
    """

    def __init__(self, db: PathName | None = None, study: str | None = None) -> None:
        self._db = db
        self._study = study
        # An experiment may change folder, and must not then start a second database.
        self._folder = os.getcwd()
        self._progress: Progress = silent
        self._command: tuple[str, ...] = ()
        self._warn: Callable[[list[str]], None] = warn
        self._confirm: Callable[[Rows], bool] | None = None

    def __repr__(self) -> str:
        return f"<resultsdb at {self._target().location}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """There is nothing to release, since no connection outlives a call."""

    # Storing results

    @verb("results.csv --study vision", prints_rows="on request")
    def ingest(
        self,
        *inputs: Annotated[
            Any, Option("Files, folders, or - for standard input.", "FILE", required=True)
        ],
        **options: Unpack[o.IngestOptions],
    ) -> "DataFrame":
        """Store result files, all of them or none, and rank the learners.

        In Python, an input may also be a frame, or a list of dictionaries. Returns a row for each.
        """
        from resultsdb.api.ingesting import ingest

        return self._run(ingest, _flat(inputs), **options)

    @verb(None)
    def log(
        self,
        learner: Annotated[Any, Option("The learner's name.")] = None,
        dataset: Annotated[Any, Option("The dataset's name.")] = None,
        *,
        scores: Annotated[_Values, Option("Scores by measure, for names of any kind.")] = None,
        tags: Annotated[_Values, Option("Tags of the learner, by key.")] = None,
        info: Annotated[_Values, Option("Facts to keep with the case, by key.")] = None,
        replace: Annotated[bool, Option("Overwrite what is stored and differs.")] = False,
        higher_is_better: o.HigherIsBetter = (),
        lower_is_better: o.LowerIsBetter = (),
        trust_scales: o.TrustScales = False,
        study: _Study = None,
        **values: Any,
    ) -> None:
        """Store one case's scores: `db.log("svm", "iris", fold=3, accuracy=0.91)`.

        The case is `case=`, or any of `instance=`, `fold=`, `repeat=` and `seed=`, which also say
        what the cases are and so pick the test. `error=` takes a text or an exception that says
        why the case failed. Each other keyword is a measure, with None or NaN for a failed score.

        Returns nothing, once the scores are committed. They are ranked when that is asked for.
        """
        from resultsdb.api.ingesting import log

        reading = {
            "higher_is_better": higher_is_better,
            "lower_is_better": lower_is_better,
            "trust_scales": trust_scales,
        }
        target = self._target(study)
        self._mention(log(target, learner, dataset, values, scores, tags, info, replace, reading))

    # Asking about them

    @verb("--measure accuracy --top 10 --format markdown")
    def leaderboard(self, *files: _Files, **options: Unpack[o.LeaderboardOptions]) -> "DataFrame":
        """Rank learners by their share of possible losses."""
        from resultsdb.api.leaderboards import leaderboard

        return self._run(leaderboard, _flat(files), **options)

    @verb("forest tree --measure accuracy")
    def compare(
        self,
        a: Annotated[str, Option("The learner whose wins and losses are shown.")],
        b: Annotated[str, Option("Its opponent.")],
        /,
        **options: Unpack[o.CompareOptions],
    ) -> "DataFrame":
        """Show the verdict between two learners in every cell, with its evidence."""
        from resultsdb.analysis.two_learners.compare import compare

        margin = options.pop("margin")
        over_cells: Correction = "none"
        if options.pop("correct_over") == "cells":
            over_cells = options.get("correction", "holm")
            options["correction"] = "none"
        correction = None if over_cells == "none" else over_cells
        return self._ask(options, compare, (str(a), str(b)), correction, margin, refresh=True)

    @verb("--measure accuracy --aggregate elo")
    def scores(self, *files: _Files, **options: Unpack[o.ScoresOptions]) -> "DataFrame":
        """Give each learner a score over the datasets, with a 95% interval."""
        from resultsdb.api.scoring import scores

        return self._run(scores, _flat(files), **options)

    @verb("new.csv baseline --margin 0.005 --format markdown")
    def gate(
        self,
        new: Annotated[Any, Option("The new version: a stored learner, or a file.", "NEW")],
        old: Annotated[Any, Option("The version that it would replace, likewise.", "OLD")],
        /,
        **options: Unpack[o.GateOptions],
    ) -> "DataFrame":
        """Check that a new version is no worse than the old one, as in continuous integration.

        It exits with 0 if so, 3 on a regression, and 4 if the results cannot decide.

        Returns the cells that decided, with that code in `attrs["exit_code"]`.
        """
        from resultsdb.api.gating import gate

        return self._run(gate, new, old, **options)

    @verb("--by family --on val_accuracy --into tuned")
    def select(
        self,
        *,
        by: Annotated[str, Option("The tag whose values are the families.", "TAG")],
        on: Annotated[str, Option("The validation score that chooses.", "MEASURE")],
        into: Annotated[str, Option("The study that gets the families' scores.", "STUDY")],
        **options: Unpack[o.SelectOptions],
    ) -> "DataFrame":
        """Choose each family's best learner on validation, and store its other scores.

        Returns a row for each learner that was chosen on each dataset.
        """
        from resultsdb.api.scoring import select

        return self._run(select, by, on, into, **options)

    @property
    def stats(self) -> Stats:
        """Run a statistical test on the stored results."""
        return Stats(self)

    @verb(
        "heatmap -o heatmap.pdf",
        prints_rows="never",
        listing={
            f"{name} A B" if figure.n_learners else name: figure.summary
            for name, figure in FIGURES.items()
        },
    )
    def plot(
        self,
        kind: Annotated[str, Option("The figure.", choices=tuple(FIGURES))],
        *learners: Annotated[str, Option("The two learners of a scatter.", "LEARNER")],
        output: Annotated[
            PathName | None, Option("A .png, .svg or .pdf file.", "FILE", short="-o", required=True)
        ] = None,
        **options: Unpack[o.PlotOptions],
    ) -> "Figure":
        """Draw a figure that is fit to print.

        Returns a Matplotlib figure, which is also saved if there is an `output`.
        """
        from resultsdb.api.reporting import plot

        figure, said = plot(
            self._target(options.pop("study", None)), kind, learners, output, **options
        )
        self._mention(said)
        return figure

    @overload
    def table(self, *files: Any, format: Format, **options: Unpack[o.TableOptions]) -> str: ...
    @overload
    def table(
        self, *files: Any, format: None = None, **options: Unpack[o.TableOptions]
    ) -> "DataFrame": ...
    @verb("--measure accuracy --baseline knn --format latex")
    def table(
        self,
        *files: _Files,
        format: Annotated[Format | None, Option("Return the table as text.")] = None,
        **options: Unpack[o.TableOptions],
    ) -> "DataFrame | str":
        """Show datasets by learners with their spreads and the best marked, for a paper.

        Returns a frame of exact numbers or, with a `format`, the table as text.
        """
        from resultsdb.api.reporting import table
        from resultsdb.report.formats.render import render

        rows = table(self._target(options.pop("study", None)), _flat(files), **options)
        if format is None:
            return self._present(rows)
        self._mention(rows)
        return render(rows, format)

    @verb("-o report.html", prints_rows="never")
    def report(
        self,
        output: Annotated[
            PathName, Option("An .html file, or a folder for LaTeX.", "PATH", short="-o")
        ],
        *files: _Files,
        **options: Unpack[o.ReportOptions],
    ) -> "DataFrame":
        """Write the leaderboard, figures, tables and methods as one page, or for a paper.

        Returns a row for each file that was written.
        """
        from resultsdb.api.reporting import report

        return self._run(report, output, _flat(files), **options)

    @verb('"select learner, avg(value) from results group by learner"')
    def sql(self, query: Annotated[str, Option("One statement that only reads.")]) -> "DataFrame":
        """Query the views. They cover every study."""
        from resultsdb.api.browsing import sql

        return self._run(sql, query)

    @verb("measures")
    def list(
        self,
        what: Annotated[Listable, Option("What to list.")],
        **options: Unpack[o.SelectingOptions],
    ) -> "DataFrame":
        """List the studies, what one of them holds, its past rankings, or what it is missing.

        `missing` has a row for each case or whole run that failed or is absent. Only it takes the
        options that select.
        """
        from resultsdb.api.browsing import list_things

        return self._run(list_things, what, **options)

    @verb("--format latex")
    def demo(self) -> "DataFrame":
        """Rank a small example. No database is read or changed."""
        from resultsdb.api.leaderboards import demo

        return self._run(demo)

    # Tidying a study

    @verb("score --higher-is-better")
    def measure(
        self,
        name: Annotated[str, Option("A measure of the study.")],
        **options: Unpack[o.MeasureOptions],
    ) -> "DataFrame":
        """Set a measure's direction or statistic."""
        from resultsdb.api.housekeeping import measure

        return self._run(measure, name, **options)

    @verb("--dataset iris --cases-are folds")
    def design(self, **options: Unpack[o.DesignOptions]) -> "DataFrame":
        """Show what each dataset's cases are and which test that picks, or say what they are."""
        from resultsdb.api.housekeeping import design

        return self._run(design, **options)

    @verb("--pattern '{preprocessor}_{algorithm}'")
    def tag(
        self,
        *pairs: Annotated[
            str | Mapping[str, Any], Option("A tag to set. KEY= removes one.", "KEY=VALUE")
        ],
        learner: Annotated[
            o.Names | None, Option("A learner to tag, by its name or a glob.", "NAME")
        ] = None,
        dataset: Annotated[
            o.Names | None, Option("A dataset to tag, by its name or a glob.", "NAME")
        ] = None,
        pattern: Annotated[
            str | None,
            Option("Take tags from the names. Earlier parts take as little as they can."),
        ] = None,
        study: _Study = None,
        **tags: Any,
    ) -> "DataFrame":
        """Tag learners or datasets, so that a ranking can select them.

        In Python, any other keyword is a tag, and None removes one.
        """
        from resultsdb.api.housekeeping import tag

        return self._run(
            tag, [*pairs, tags], learner=learner, dataset=dataset, pattern=pattern, study=study
        )

    @verb("learner rf random_forest", prints_rows="on request")
    def rename(
        self,
        what: Annotated[Renamable, Option("What to rename.")],
        old: Annotated[str, Option("Its name now.")],
        new: Annotated[str, Option("A name that is not taken.")],
        **options: Unpack[o.StudyOption],
    ) -> "DataFrame":
        """Give a learner, dataset, measure or study another name."""
        from resultsdb.api.housekeeping import rename

        return self._run(rename, what, old, new, **options)

    @verb("--learner svm --dataset iris", prints_rows="on request")
    def remove(self, **options: Unpack[o.RemoveOptions]) -> "DataFrame":
        """Remove the results that match every option, or a study that is named alone.

        Returns what went. Without `yes=True` it removes nothing, and returns what would go.
        """
        from resultsdb.api.housekeeping import remove

        is_named = options["study"] is not None
        return self._run(remove, whole_study=is_named, confirm=self._confirm, **options)

    @verb("vision.parquet --study vision", prints_rows="on request")
    def export(
        self,
        file: Annotated[
            PathName, Option("A .csv, .csv.gz or .parquet file, or - for standard output.")
        ],
        **options: Unpack[o.ExportOptions],
    ) -> "DataFrame":
        """Write a study as one table that `ingest` reads back."""
        from resultsdb.api.housekeeping import export

        return self._run(export, file, **options)

    @verb("--study vision", prints_rows="on request")
    def refresh(self, **options: Unpack[o.RefreshOptions]) -> "DataFrame":
        """Bring the rankings, and so the views, up to date."""
        from resultsdb.api.housekeeping import refresh

        return self._run(refresh, **options)

    # Looking after the database

    @verb("--db results.duckdb", prints_rows="on request", under="db")
    def upgrade(self) -> "DataFrame":
        """Bring the database's schema up to this version's."""
        from resultsdb.api.administration import upgrade

        return self._run(upgrade)

    @verb("", under="db")
    def check(self, **options: Unpack[o.StudyOption]) -> "DataFrame":
        """Verify keys and references, and recompute the cache to compare. A fault is an error."""
        from resultsdb.api.administration import check

        return self._run(check, **options)

    @verb("backup.duckdb", prints_rows="on request", under="db")
    def copy(
        self, target: Annotated[PathName, Option("A new file, or the URL of an empty database.")]
    ) -> "DataFrame":
        """Make a verified copy of every study, to a file or a server."""
        from resultsdb.api.administration import copy

        return self._run(copy, target)

    @verb("--db results.duckdb", prints_rows="on request", under="db")
    def compact(self) -> "DataFrame":
        """Give back the disk space that removed results took."""
        from resultsdb.api.administration import compact

        return self._run(compact)

    @verb("analyst", prints_rows="on request", under="db")
    def grant_reader(
        self, role: Annotated[str, Option("An existing PostgreSQL role.")]
    ) -> "DataFrame":
        """Let a role read the views, and nothing else."""
        from resultsdb.api.administration import grant_reader

        return self._run(grant_reader, role)

    # What the verbs share. The command line prints where these return or warn.

    def _run(self, work: Callable[..., Rows], /, *arguments: Any, **options: Any) -> "DataFrame":
        return self._present(work(self._target(options.pop("study", None)), *arguments, **options))

    def _ask(
        self,
        options: Mapping[str, Any],
        work: Callable[..., Rows],
        *arguments: Any,
        refresh: bool = False,
    ) -> "DataFrame":
        """`work` takes the question that the options put, and then the arguments."""
        from resultsdb.api.question import answer

        target = self._target(options.get("study"))
        rows = answer(target, lambda question: work(question, *arguments), options, (), refresh)
        return self._present(rows)

    def _target(self, study: str | None = None) -> "Target":
        from resultsdb.api.target import Target

        study = self._study if study is None else study
        return Target(self._db, study, self._progress, self._folder, self._command, self._warn)

    def _present(self, rows: Rows) -> "DataFrame":
        self._mention(rows)
        return as_frame(rows)

    def _mention(self, rows: Rows) -> None:
        warn(rows.warnings)


def _flat(inputs: tuple[Any, ...]) -> list[Any]:
    """Inputs may come one by one, or in a list or any other iterable."""
    flat: list[Any] = []
    for given in inputs:
        is_single = isinstance(given, str | dict) or hasattr(given, "iloc")
        flat += given if isinstance(given, Iterable) and not is_single else [given]
    return flat
