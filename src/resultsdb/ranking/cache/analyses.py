"""Saved analyses, and reading their cached rankings. Imports no numeric library."""

import json
from dataclasses import dataclass

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import clean_name
from resultsdb.options.declarations import Across
from resultsdb.ranking.leaderboard import Leaderboard, LeaderboardRow
from resultsdb.ranking.selection import named
from resultsdb.ranking.settings import Settings
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study


@dataclass(frozen=True)
class Analysis:
    id: int
    name: str
    settings: Settings
    is_current: bool
    can_be_extended: bool
    """Whether its cached ranking, current or not, was made with these settings and rules."""
    across: Across | None
    problem: str | None
    """Why the last refresh gave no ranking."""
    remarks: str | None

    @property
    def warnings(self) -> list[str]:
        return list(json.loads(self.remarks or "{}").get("warnings", ()))


def saved_analyses(store: Store, study: Study) -> list[Analysis]:
    """`default` comes first."""
    saved, rankings, studies = tables.saved_analyses, tables.rankings, tables.studies
    same_way = (rankings.c.settings == saved.c.settings) & (
        rankings.c.rules_version == tables.RULES_VERSION
    )
    query = (
        sa.select(
            *saved.c["id", "name", "settings"],
            sa.func.coalesce(same_way & (rankings.c.revision == studies.c.revision), False),
            sa.func.coalesce(same_way, False),
            *rankings.c["across", "problem", "remarks"],
        )
        .join_from(saved, studies, studies.c.id == saved.c.study_id)
        .outerjoin(rankings, rankings.c.analysis_id == saved.c.id)
        .where(saved.c.study_id == study.id)
        .order_by(saved.c.id)
    )
    return [
        Analysis(row[0], row[1], Settings.from_json(row[2]), *row[3:]) for row in store.rows(query)
    ]


def find_analysis(store: Store, study: Study, name: str | None) -> Analysis:
    every = {analysis.id: analysis for analysis in saved_analyses(store, study)}
    names = {analysis.id: analysis.name for analysis in every.values()}
    return every[named(names, catalogue.DEFAULT if name is None else str(name), "analysis")]


def save_settings(store: Store, study: Study, name: str, settings: Settings) -> Analysis:
    """Add an analysis, or give one new settings."""
    name = str(name)
    if not clean_name(name):
        raise ResultsError("An analysis needs a name. Pass one to --save-as.")
    saved, chosen = tables.saved_analyses, {"settings": settings.to_json()}
    (analysis_id,) = catalogue.ensure_ids(store, saved, study, [clean_name(name)], chosen)
    store.execute(sa.update(saved).values(chosen).where(saved.c.id == analysis_id))
    return find_analysis(store, study, name)


def cached_leaderboard(store: Store, analysis: Analysis) -> Leaderboard:
    if analysis.across is None:
        raise ResultsError(analysis.problem)
    lines, learners = tables.leaderboard_rows, tables.learners
    columns = [
        learners.c.name if field == "learner" else lines.c[field]
        for field in LeaderboardRow._fields
    ]
    query = (
        sa.select(*columns)
        .join_from(lines, learners, learners.c.id == lines.c.learner_id)
        .where(lines.c.analysis_id == analysis.id)
        .order_by(lines.c.line)
    )
    rows = [LeaderboardRow(*row) for row in store.rows(query)]
    return Leaderboard(rows, analysis.across, **json.loads(analysis.remarks or "{}"))


def delete_ranking(store: Store, analysis_id: int) -> None:
    for table in (
        tables.score_rows,
        tables.leaderboard_rows,
        tables.adjusted_p_values,
        tables.verdict_counts,
        tables.ranked_cells,
        tables.rankings,
    ):
        store.delete(table, table.c.analysis_id == analysis_id)
