"""What the user may say about how to read files."""

from dataclasses import dataclass

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import CasesAre
from resultsdb.experiment.names import name_key
from resultsdb.options.declarations import DecimalMark, FileOptions, Layout, Task, UnlikeTasks
from resultsdb.options.parameters import OptionValues, declared


@dataclass(frozen=True, kw_only=True)
class ReadOptions(OptionValues):
    """Each field is the option of the same name."""

    parameters = declared(FileOptions)

    cases_are: CasesAre | None = None
    folds: int | None = None
    count_from: tuple[str, ...] = ()
    learner_column: tuple[str, ...] = ()
    dataset_column: tuple[str, ...] = ()
    case_column: tuple[str, ...] = ()
    measure_column: str | None = None
    value_column: str | None = None
    instance_column: tuple[str, ...] = ()
    actual_column: str | None = None
    predicted_column: str | None = None
    ignore_column: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    info_column: tuple[str, ...] = ()
    tag_column: tuple[str, ...] = ()
    cluster_column: str | None = None
    time_column: str | None = None
    step: str | None = None
    as_learner: str | None = None
    as_dataset: str | None = None
    as_measure: str | None = None
    path_pattern: str | None = None
    higher_is_better: tuple[str, ...] = ()
    lower_is_better: tuple[str, ...] = ()
    task: Task | None = None
    case_by_order: bool = False
    layout: Layout | None = None
    sheet: tuple[str, ...] = ()
    decimal: DecimalMark | None = None
    unlike_tasks: UnlikeTasks | None = None
    trust_scales: bool = False
    test_train_ratio: float | None = None
    measure: tuple[str, ...] = ()
    info: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        lower = {name_key(name) for name in self.lower_is_better}
        for name in self.higher_is_better:
            if name_key(name) in lower:
                raise ResultsError(
                    f"{name!r} is given to both --higher-is-better and --lower-is-better. Keep one."
                )

    @property
    def directed(self) -> tuple[str, ...]:
        """The measures that were given a direction."""
        return (*self.higher_is_better, *self.lower_is_better)
