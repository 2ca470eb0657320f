"""What in a cell is independent. Tests and intervals see these units, and scores see all cases.

An instance's samples are one case. The instances of a cluster, or of a block of time, are one
unit. Training seeds move all the instances at once, so their variance is kept beside the units.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from resultsdb.experiment.design import NO_CLUSTER, Design
from resultsdb.stats.summaries import row_statistic, row_std
from resultsdb.stats.units import NO_ERROR, StandardError, unit_statistics, weighted_units
from resultsdb.store.case_tags import InstanceTag
from resultsdb.tabular.grouping import Floats, Ints, as_matrices, distinct, distinct_pairs

BLOCKS_OF_TIME = 8
"""Few enough that neighbours are nearly independent, and enough for signed ranks."""
_DAY_FIRST = re.compile(r"(1[3-9]|[23]\d)[./-]")


@dataclass(frozen=True)
class Groups:
    """A dataset's instances that belong together."""

    members: InstanceTag
    noun: str
    """What one group is."""
    description: str
    """Follows "averaged within"."""

    @cached_property
    def balance(self) -> float:
        """The share of their degrees of freedom that groups keep. A few large ones hold the mean.

        It follows from Kish's effective number of groups.
        """
        sizes = np.bincount(self.members.codes)
        effective = np.ceil(sizes.sum() ** 2 / np.sum(sizes**2))
        return float((effective - 1) / (np.count_nonzero(sizes) - 1))


@dataclass(frozen=True)
class Units:
    """By default, each case is a unit. Arrays are [learners, cases], with NaN for no value."""

    groups: Groups | None = None
    seeds: StandardError = NO_ERROR
    """For each learner, that of its mean over training seeds."""
    bounds: tuple[float, float] | None = None
    """What a failure or an infinity is averaged as, where the cell has any."""

    @property
    def balance(self) -> float:
        return self.groups.balance if self.groups else 1.0

    def of_rows(self, rows: Ints) -> "Units":
        return self if self.seeds is NO_ERROR else replace(self, seeds=self.seeds.of_rows(rows))

    def count(self, case_ids: Ints) -> int:
        return len(self._numbered(case_ids)[0]) if self.groups else len(case_ids)

    def labels(self, case_ids: Ints, case_names: Mapping[int, str]) -> list[str]:
        if not self.groups:
            return [case_names.get(case, "") for case in case_ids.tolist()]
        names, keys = self.groups.members.values, self._numbered(case_ids)[0].tolist()
        return [names[key] if key < 0 else case_names.get(key, "") for key in keys]

    def finite(self, values: Floats) -> Floats:
        """An infinity would swallow whatever it is averaged with."""
        if not self.bounds:
            return values
        return np.nan_to_num(values, nan=np.nan, neginf=self.bounds[0], posinf=self.bounds[1])

    def means(self, values: Floats, case_ids: Ints) -> Floats:
        """[learners, units], for tests of ranks and for showing."""
        if not self.groups:
            return values
        return unit_statistics(self.finite(values), self._numbered(case_ids)[1])

    def weighted(self, values: Floats, case_ids: Ints, statistic: str = "mean") -> Floats:
        """[learners, units], for t-tests and intervals. Their statistic is that of the cases."""
        if not self.groups:
            return values
        return weighted_units(values, self._numbered(case_ids)[1], statistic)

    def fingerprint(self) -> bytes:
        """All that tests take from these units, besides each learner's own scores."""
        members = self.groups.members if self.groups else None
        grouping = members.instance_ids.tobytes() + members.codes.tobytes() if members else b""
        return repr(self.bounds).encode() + grouping

    def _numbered(self, case_ids: Ints) -> tuple[Ints, Ints]:
        """A key for each unit, negative for a group, and the place of each case's unit."""
        assert self.groups
        members = self.groups.members
        codes = members.codes_of(case_ids)
        alone = np.where(case_ids < 0, 2**31 + np.arange(len(case_ids)), case_ids)
        return distinct(np.where(codes < 0, alone, codes - len(members.values)))


EACH_CASE = Units()


def read_groups(read_tag: Callable[[str], InstanceTag], design: Design) -> Groups | None:
    """The clusters or, where they are few, the blocks of time. None if nothing is grouped."""
    if design.cluster_tag == NO_CLUSTER:
        return None
    choices = []
    if design.cluster_tag:
        clusters = read_tag(design.cluster_tag)
        choices.append(Groups(clusters, "cluster", f"each {design.cluster_tag}"))
    if design.time_tag:
        blocks = _blocks_of_time(read_tag(design.time_tag))
        choices.append(Groups(blocks, "time block", f"blocks of {design.time_tag}"))
    most = max(choices, key=lambda groups: len(groups.members.values), default=None)
    return most if most and 1 < len(most.members.values) < len(most.members.codes) else None


def _blocks_of_time(times: InstanceTag) -> InstanceTag:
    """Each block has about as many consecutive times."""
    order = _in_time(times.values)
    blocks = [block for block in np.array_split(order, BLOCKS_OF_TIME) if len(block)]
    block_of = np.empty(len(order), np.int32)
    for number, block in enumerate(blocks):
        block_of[block] = number
    names = [f"{times.values[block[0]]} to {times.values[block[-1]]}" for block in blocks]
    return InstanceTag(times.instance_ids, block_of[times.codes], names)


def _in_time(texts: Sequence[str]) -> Ints:
    """Their order as numbers, else as dates, else as text in which `t9` is before `t10`."""
    import pandas as pd

    with suppress(ValueError):
        return np.argsort(np.array(texts, np.float64), kind="stable")
    with suppress(ValueError, OverflowError):
        is_day_first = any(map(_DAY_FIRST.match, texts))
        dates = pd.to_datetime(list(texts), format="mixed", dayfirst=is_day_first, utc=True)
        return np.asarray(dates.argsort(kind="stable"))
    return np.argsort([len(text) for text in texts], kind="stable")


def over_samples(
    rows: Ints, instances: Ints, values: Floats, skips_failures: bool
) -> tuple[Ints, Ints, Floats, Ints]:
    """The row, instance and mean of each instance's samples, and each sample's place among them.

    An instance has failed if any sample of it has, unless failures are skipped.
    """
    mean_rows, ids, means, places = _means_by(rows, instances, values)
    if not skips_failures:
        means[places[np.isnan(values)]] = np.nan
    return mean_rows, ids, means, places


def between_seeds(n_rows: int, rows: Ints, seeds: Ints, values: Floats) -> StandardError:
    """For each row, that of the mean of its seeds' means. 0 where it has only one."""
    is_finite = np.isfinite(values)
    mean_rows, _, means, _ = _means_by(rows[is_finite], seeds[is_finite], values[is_finite])
    error = StandardError(np.zeros(n_rows), np.ones(n_rows))
    for some, by_seed in as_matrices(mean_rows, n_rows, means):
        if (n_seeds := by_seed.shape[1]) > 1:
            error.size[some], error.df[some] = row_std(by_seed) / np.sqrt(n_seeds), n_seeds - 1
    return error


def _means_by(rows: Ints, keys: Ints, values: Floats) -> tuple[Ints, Ints, Floats, Ints]:
    ids, codes = distinct(keys)
    mean_rows, columns, places = distinct_pairs(rows, codes)
    means = np.empty(len(mean_rows))
    for some, members in as_matrices(places, len(means), values):
        means[some] = row_statistic(members, "mean")
    return mean_rows, ids[columns], means, places
