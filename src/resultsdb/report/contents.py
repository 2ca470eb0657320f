"""A report's boards, and its files."""

from dataclasses import dataclass, field

from resultsdb.errors import ResultsError
from resultsdb.ranking.boards import split
from resultsdb.ranking.question import Question
from resultsdb.report import page, paper
from resultsdb.report.document import Document, Layout
from resultsdb.report.findings import Findings
from resultsdb.store.catalogue import DEFAULT
from resultsdb.tabular.rows import Rows


@dataclass
class Report:
    layout: Layout
    by: str | None
    n_analyses: int
    boards: dict[str, Document] = field(default_factory=dict)
    said: Rows = field(default_factory=Rows)
    """What to tell the one who makes the report."""
    study: str = DEFAULT

    def add(self, question: Question, analysis: str | None) -> None:
        """The question's board, and one for each of its groups."""
        self.study, self.said.account = question.study.name, question.account
        questions = {analysis or "Overall": question}
        if self.by is not None:
            groups, untagged = split(question, self.by)
            prefix = f"{analysis}, " if analysis else ""
            questions |= {f"{prefix}{self.by}: {x}": part for x, part in groups.items()}
            self.said.notes += untagged
        n_boards = self.n_analyses * len(questions)
        for name, part in questions.items():
            about = f"{name}: " if n_boards > 1 else ""
            try:
                board = Document(Findings(part), self.layout, n_boards)
            except ResultsError as problem:
                if part is question:
                    raise
                self.said.warnings.append(f"{about}There is no board. {problem}")
                continue
            self.boards[name] = board
            self.said.warnings += [about + warning for warning in board.warnings]
            if part is question:  # the groups would only repeat them
                self.said.notes += [about + note for note in board.notes]

    def files(self, title: str | None) -> dict[str, bytes]:
        """By name. A page is one."""
        untitled = "Comparison of learners"
        title = title or (untitled if self.study == DEFAULT else f"{untitled}: {self.study}")
        if self.layout.format == "latex":
            return paper.as_files(title, self.boards)
        return {"report.html": page.as_html(title, self.boards).encode()}
