"""Naming the variants of a model, in one call or beside those that are stored."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from resultsdb.experiment.names import name_key

# These make another model of the same name, whatever else was run.
_ALWAYS_NAMED = ("revision", "peft", "delta", "subfolder", "gguf_file")
# These differ from task to task, or follow from other settings. So they name only runs on one task
# that nothing else tells apart, and a run that does not state one agrees with any.
_DETAILS = frozenset(["plan", "scorers", "task_config", "model_sha"])


class ModelRun(NamedTuple):
    model: str
    task: Hashable
    settings: Mapping[str, str]


def learner_names(
    runs: Sequence[ModelRun], stored: Sequence[tuple[str, ModelRun]] = ()
) -> Iterator[str]:
    """Each run's model, with the settings in which two of its runs on one task differ.

    Five shots on one task and ten on another are how a model is usually run, and not two models.
    A `stored` learner keeps its name, and gets the runs that agree with it in those settings.
    """
    first: dict[tuple[str, Hashable], Mapping[str, str]] = {}
    telling: dict[str, set[str]] = defaultdict(lambda: set(_ALWAYS_NAMED))
    all_runs = [*(run for _, run in stored), *runs]
    for run in all_runs:
        other = first.setdefault((run.model, run.task), run.settings)
        telling[run.model].update(key for key, _ in other.items() ^ run.settings.items())

    def in_outline(run: ModelRun) -> tuple[Hashable, ...]:
        return run.model, run.task, *sorted(_without_details(run.settings))

    details: dict[Hashable, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for run in all_runs:
        for key in _DETAILS & run.settings.keys():
            details[in_outline(run)][key].add(run.settings[key])

    def spelled(run: ModelRun, unset: Sequence[str] = ()) -> str:
        differing = {key for key, values in details[in_outline(run)].items() if len(values) > 1}
        keys = (telling[run.model] - _DETAILS) & {*run.settings, *unset}
        keys |= differing & run.settings.keys()
        said = ", ".join(f"{key}={run.settings.get(key, 'default')}" for key in sorted(keys))
        return f"{run.model} ({said})" if said else run.model

    on_task = {(spelled(run), run.task): name for name, run in stored}
    on_any = {spelled(run): name for name, run in reversed(stored)}
    taken: dict[str, list[str]] = defaultdict(list)
    for name, run in stored:
        taken[name_key(name)] += run.settings
    for run in runs:
        name = spelled(run)
        known = on_task.get((name, run.task)) or on_any.get(name)
        yield known or spelled(run, taken.get(name_key(name), ()))


def variant_tags(learner: str, runs: Sequence[ModelRun]) -> dict[str, str]:
    """The settings that all of a learner's runs share, and its model if that is not its name."""
    shared = dict(sorted(set.intersection(*(_without_details(run.settings) for run in runs))))
    return shared if learner == runs[0].model else shared | {"model": runs[0].model}


def _without_details(settings: Mapping[str, str]) -> set[tuple[str, str]]:
    return {(key, value) for key, value in settings.items() if key not in _DETAILS}
