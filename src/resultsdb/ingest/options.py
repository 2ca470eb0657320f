"""What the user may say about how to read files."""

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import name_key
from resultsdb.options.declarations import FileOptions
from resultsdb.options.parameters import OptionValues


class ReadOptions(OptionValues, of=FileOptions):
    """Each field is the option of the same name. A repeatable one holds a tuple."""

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
