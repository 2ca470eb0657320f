"""lm-evaluation-harness: `results_DATE.json`, and beside it `samples_TASK_DATE.jsonl`."""

import json
import math
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import MeasureSpec, describe, word_set
from resultsdb.experiment.names import clean_case_label, listed
from resultsdb.ingest.labels import encode
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.tools.log import (
    CaseScores,
    Log,
    grouped,
    is_credential,
    is_figure,
    is_number,
    settings_of,
)
from resultsdb.ingest.tools.log_files import JsonStream, as_text, load_json, open_log, read_text

_DATE = r"\d{4}-\d\d-\d\dT[\d.:-]+"
_SAMPLES_NAME = re.compile(rf"samples_(.+?)(?:_({_DATE}))?")
_RESULTS_NAME = re.compile(rf".*_({_DATE})")
_RESULTS_START = re.compile(r'\s*\{\s*"results"\s*:\s*\{')
_SAMPLES_START = re.compile(r'\s*(\[\s*)?\{\s*"doc_id"')
_TABLE_KEYS = word_set("learner model model_name")
_LARGEST_RESULTS = 1 << 26
_MODEL_KEYS = ("pretrained", "model", "path", "engine")
_NOT_METRICS = word_set("alias name samples sample_len sample_count")
_NOT_SCORES = word_set("doc_id doc target arguments resps filtered_resps filter metrics")
# They decide how fast a model runs, and not what it answers.
_OPERATIONAL = word_set("""
    batch_size max_batch_size device device_map parallelize trust_remote_code cache_dir timeout
    tensor_parallel_size data_parallel_size gpu_memory_utilization num_concurrent max_retries
    max_memory_per_gpu max_cpu_memory offload_folder verify_certificate ca_cert_path download_dir
""")
_NO_VERSION = ("None", "N/A", "Yaml")
_ADDRESS = re.compile(r" at 0x[\da-f]+")  # in the text of a function, and new in each run
_OLD_MMLU = "hendrycksTest-"  # before there were groups, only this showed its subjects
_USUAL_SEEDS = {"random_seed": 0, "numpy_seed": 1234, "torch_seed": 1234, "fewshot_seed": 1234}

# A line as the harness writes it has its id first and its scores last. What lies between, which
# is nearly all of it, need not be parsed. Within a JSON string a quote is escaped, so no prompt
# can pass for these keys.
_ID_BYTES = 24
_SCORES_START = b'"filter": "'
_LINE_ENDS = re.compile(
    r'^\{"doc_id": (\d+),.{0,12}?"filter": "([^"]*+)", (?:"metrics": \[[^\]]*+\], )?'
    r'(?s:"doc_hash": "(.{16}).{48}", "prompt_hash": ".{64}", "target_hash": ".{64}"), (.*)\}\r?$',
    re.M,
)
_LINES_AT_ONCE = 256
_Line = tuple[str, str, str, str]
"""A document's id, the filter, the document's digest, and its scores as a JSON object's inside."""


def is_lm_eval(path: Path, head: str) -> bool:
    if _are_samples(path, head):
        return True
    if not (_RESULTS_START.match(head) or (path.suffix == ".json" and _date(path))):
        return False
    text = read_text(path) if path.stat().st_size <= _LARGEST_RESULTS else ""
    is_cut_short = path.name.startswith("results_") and ',none"' in text
    return is_cut_short or all(f'"{key}"' in text for key in ("results", "versions", "config"))


def _are_samples(path: Path, head: str) -> bool:
    is_named = _SAMPLES_NAME.fullmatch(stem(path)) and head.lstrip().startswith(("{", "["))
    if not (is_named or _SAMPLES_START.match(head)):
        return False
    if is_named and '"filtered_resps"' in head:
        return True
    try:
        first = next(_records(path), None)
    except ResultsError:
        return False
    # With a column for the model, somebody has made a table of them.
    return isinstance(first, dict) and "filtered_resps" in first and not _TABLE_KEYS & first.keys()


def read_lm_eval(paths: Sequence[Path], notes: list[str]) -> list[Log]:
    logs: list[Log] = []
    runs: dict[tuple[Path, str], tuple[list[Path], dict[str, Path]]] = {}
    for path in paths:
        named = _SAMPLES_NAME.fullmatch(stem(path))
        if not named and _SAMPLES_START.match(read_text(path, 100)):
            logs += _Results(None, "", notes).logs({"": path}, every_task=False)
            continue
        results, samples = runs.setdefault((path.absolute().parent, _date(path)), ([], {}))
        if named:
            samples[named[1]] = path
        else:
            results.append(path)
    for (folder, date), (results, samples) in runs.items():
        if len(results) > 1 and samples:
            raise ResultsError(
                f"The samples in {folder} may belong to {results[0].name} or to {results[1].name}. "
                "Give each run a folder of its own."
            )
        for path in results:
            logs += _Results(path, date, notes).logs(samples, every_task=True)
        if not results:
            # The totals beside them name the model, and tell which scores are means.
            beside = (p for p in folder.glob(f"*{date}.json*") if _is_results(p, date))
            run = _Results(next(beside, None), date, notes, folder.name.replace("__", "/"))
            logs += run.logs(samples, every_task=False)
    groups = {log.subtask: log.dataset for log in logs if log.subtask}
    for log in logs:  # A subtask that was run alone still belongs to its group.
        if not log.subtask and log.dataset in groups:
            log.subtask, log.dataset = log.dataset, groups[log.dataset]
            log.settings.pop("task_config", None)
    return logs


def _date(path: Path) -> str:
    named = _RESULTS_NAME.fullmatch(stem(path))
    return named[1] if named else ""


def _is_results(path: Path, date: str) -> bool:
    is_named = bool(date) or path.name.startswith("results")
    return is_named and _date(path) == date and not _SAMPLES_NAME.fullmatch(stem(path))


class _Results:
    """One call of the harness."""

    def __init__(self, path: Path | None, date: str, notes: list[str], model: str = "") -> None:
        self.path, self.notes = path, notes
        self.file: dict[str, Any] = load_json(path) if path else {}
        self.config = self.file.get("config") or {}
        # Without its totals a run's settings are unknown, so it cannot be called a rerun.
        self.time = (date or str(self.file.get("date", "")) or None) if path else None
        arguments = _arguments(self.config.get("model_args"))
        key = next((key for key in _MODEL_KEYS if arguments.get(key)), "")
        named = arguments.pop(key, None) or self.file.get("model_name") or model
        self.model = str(named or (self.config["model"] if path else ""))
        if arguments.get("revision") == "main":
            del arguments["revision"]
        self.settings = settings_of(
            {
                "backend": self.config.get("model"),
                "chat": (self.file.get("chat_template_sha") or "")[:8],
                "system_instruction": (self.file.get("system_instruction_sha") or "")[:8],
                "fewshot_as_multiturn": self.file.get("fewshot_as_multiturn") or None,
                "model_sha": (self.config.get("model_sha") or "")[:8],
            }
            | _deciding(arguments)
            | _arguments(self.config.get("gen_kwargs"))
            | _seed(self.config)
        )
        members = self._section("group_subtasks") or _by_indent(self._section("results"))
        self.old_mmlu = [task for task in self._section("results") if task.startswith(_OLD_MMLU)]
        self.members: dict[str, list[str]] = {
            name: tasks for name, tasks in members.items() if tasks
        }

    def logs(self, samples: dict[str, Path], every_task: bool) -> Iterator[Log]:
        groups = self._groups()
        digests = self._config_digests(groups)
        tasks = (name for name in self._section("results") if name not in self.members)
        totalled = filter(self._totals, tasks) if every_task else ()
        for task in dict.fromkeys([*totalled, *samples]):
            if any(measure.startswith("bypass") for measure in self._totals(task)):
                self.notes.append(f"skipped a run of {self.model} with --predict_only")
                continue
            config, group = self._section("configs").get(task, {}), groups.get(task, "")
            path = samples.get(task) or self.path or Path()
            log = Log(path, self.model, group or task, task if group else "", time=self.time)
            shots = config.get("num_fewshot", self.config.get("num_fewshot"))
            of_task = {"num_fewshot": shots, "task_config": digests.get(log.dataset)}
            log.settings = self.settings | settings_of(of_task)
            log.totals, log.group_totals = self._totals(task), self._totals(group)
            log.size = self._section("n-samples").get(task, {}).get("effective", 1)
            log.dataset_tags = settings_of({"type": config.get("output_type")})
            version = clean_case_label(str(self._section("versions").get(task)))
            log.definition = {} if version in _NO_VERSION else {"version": version}
            if task in samples:
                self._add_samples(log, task, config)
            log.specs = {name: self._spec(task, name) for name in log.measures}
            yield log

    def _section(self, key: str) -> dict[str, Any]:
        return self.file.get(key) or {}

    def _config_digests(self, groups: dict[str, str]) -> dict[str, str]:
        """Of the prompts, filters and other settings of each dataset's tasks."""
        repeated = {"version", "config_source", *_arguments(self.config.get("model_args"))}
        checksums: dict[str, int] = {}
        for task, config in sorted(self._section("configs").items()):
            metadata = {k: v for k, v in config.get("metadata", {}).items() if k not in repeated}
            loading = _deciding(config.get("dataset_kwargs") or {})
            stated = config | {"metadata": metadata, "dataset_kwargs": loading}
            stated = {key: value for key, value in stated.items() if value}  # new versions add keys
            text = _ADDRESS.sub("", json.dumps(stated, sort_keys=True))
            dataset = groups.get(task, task)
            checksums[dataset] = zlib.crc32(text.encode(), checksums.get(dataset, 0))
        return {dataset: f"{checksum:08x}" for dataset, checksum in checksums.items()}

    def _totals(self, task: str) -> dict[str, float]:
        return {
            key.removesuffix(",none"): math.nan if value is None else float(value)
            for key, value in self._section("results").get(task, {}).items()
            if is_figure(value) or value is None  # as `jq` saves NaN
            if key not in _NOT_METRICS and "_stderr" not in key
        }

    def _spec(self, task: str, measure: str) -> MeasureSpec:
        metric = measure.partition(",")[0]
        is_higher = (self._section("higher_is_better").get(task) or {}).get(metric)
        if not isinstance(is_higher, bool):
            return describe(metric)
        return replace(describe(metric), direction="higher" if is_higher else "lower")

    def _groups(self) -> dict[str, str]:
        """For each task, the widest group that is one benchmark, and not just a list of them."""

        def tasks(name: str) -> list[str]:
            members = self.members.get(name)
            return [task for member in members for task in tasks(member)] if members else [name]

        groups = dict.fromkeys(self.old_mmlu, _OLD_MMLU.rstrip("-"))
        for group in sorted(self.members, key=lambda name: (-len(tasks(name)), name)):
            members, configs = tasks(group), self._section("configs")
            sources = {configs.get(task, {}).get("dataset_path") for task in members}
            is_of_one_source = len(members) > 1 and len(sources) == 1 and all(sources)
            shared_measures = set.intersection(*(set(self._totals(task)) for task in members))
            if shared_measures and (self._totals(group) or is_of_one_source):
                groups = dict.fromkeys(members, group) | groups
        return groups

    def _add_samples(self, log: Log, task: str, config: dict[str, Any]) -> None:
        filters = [key.partition(",")[2] for key in self._section("results").get(task, {})]
        filters = list(dict.fromkeys(filter(None, filters)))
        log.documents, by_measure = _samples(log.path, filters)
        expected, log.size = log.size, len(log.documents)
        rules = dict.fromkeys(("acc", "acc_norm", "exact_match"), "mean")  # the harness's defaults
        for metric in config.get("metric_list", []):
            rules[metric["metric"]] = metric.get("aggregation", rules.get(metric["metric"], ""))
        for measure, cases in by_measure.items():
            mean, total = cases.values.mean(), log.totals.get(measure, math.nan)
            if not self.path:
                # A document's `perplexity` is its log-likelihood, which points the other way.
                if not measure.startswith(("perplexity", "bypass")):
                    log.cases[measure] = cases
            elif math.isclose(mean, total, rel_tol=1e-6, abs_tol=1e-9):
                log.cases[measure] = cases
            elif len(cases.ids) < expected and measure in log.totals:
                raise ResultsError(
                    f"{log.path} has {len(cases.ids):,} of the {expected:,} documents that "
                    f"{self.path.name} counts. Copy it again, or remove it to use the totals."
                )
            elif rules.get(measure.partition(",")[0]) == "mean" and measure in log.totals:
                log.cases[measure] = cases  # for the check of totals to refuse
        if others := [measure for measure in log.totals if measure not in log.cases]:
            self.notes.append(f"totals are used for what is no mean of documents: {listed(others)}")
        if not log.measures:
            raise ResultsError(
                f"{log.path} has no score for each document. Put its results_*.json beside it."
            )


def _by_indent(results: dict[str, Any]) -> dict[str, list[str]]:
    """The first versions with groups show their members only by indenting them: `  - anatomy`."""
    members: dict[str, list[str]] = {}
    parents: list[str] = []
    for name, figures in results.items():
        alias = str(figures.get("alias", ""))
        parents[len(alias) - len(alias.lstrip()) :] = []
        if parents:
            members.setdefault(parents[-1], []).append(name)
        parents.append(name)
    return members


def _deciding(arguments: dict[str, Any]) -> dict[str, Any]:
    keys = (key for key in arguments if key not in _OPERATIONAL and not is_credential(key))
    return {key: arguments[key] for key in keys}


def _seed(config: dict[str, Any]) -> dict[str, str]:
    """As it is given to `--seed`, unless it is the default."""
    seeds = {key: config.get(key, usual) for key, usual in _USUAL_SEEDS.items()}
    typed = list(map(str, seeds.values()))
    text = typed[0] if len(set(typed)) == 1 else ",".join(typed)
    return {} if seeds == _USUAL_SEEDS else {"seed": text}


def _arguments(given: object) -> dict[str, Any]:
    """Older versions keep `pretrained=x,dtype=y` as it was typed."""
    if isinstance(given, dict):
        return dict(given)
    pairs = (pair.partition("=") for pair in str(given or "").split(","))
    return {key.strip(): value.strip() for key, _, value in pairs if value}


def _samples(path: Path, filters: list[str]) -> tuple[dict[str, str], dict[str, CaseScores]]:
    """The digest of each document, and the scores by measure."""
    with suppress(ValueError):
        return _scored(_quickly(path))
    return _scored(_thoroughly(path, filters))


def _scored(lines: Iterable[_Line]) -> tuple[dict[str, str], dict[str, CaseScores]]:
    documents: dict[str, str] = {}
    by_measure = {}
    for name, own in grouped(lines, itemgetter(1)).items():
        ids, _, hashes, texts = zip(*own, strict=True)
        documents.update(zip(ids, hashes, strict=True))
        outcomes = encode(texts)  # right-or-wrong scores have very few
        scores = [_scores_in(json.loads(f"{{{text}}}")) for text in outcomes.names]
        for metric in dict.fromkeys(chain.from_iterable(scores)):
            given = np.array([metric in outcome for outcome in scores])[outcomes.codes]
            values = np.array([outcome.get(metric, 0) for outcome in scores], float)[outcomes.codes]
            cases = CaseScores(list(compress(ids, given.tolist())), values[given])
            by_measure[f"{metric},{name}".removesuffix(",none")] = cases
    return documents, by_measure


def _scores_in(record: dict[str, Any]) -> dict[str, float]:
    return {k: v for k, v in record.items() if is_number(v) and k not in _NOT_SCORES}


def _quickly(path: Path) -> Iterator[_Line]:
    """Raises `ValueError` unless every line is just as the harness writes it."""
    with open_log(path) as stream:
        # Its lines may end in a carriage return alone, or one line may hold an array of them all.
        if stream.read(1) != b"{" or b"\r{" in stream.readline():
            raise ValueError
        stream.seek(0)
        while ends := [
            line[:_ID_BYTES] + line[line.rfind(_SCORES_START) :]
            for line in islice(stream, _LINES_AT_ONCE)
        ]:
            lines = _LINE_ENDS.findall(b"".join(ends).decode("utf-8", "replace"))
            if len(lines) != len(ends):
                raise ValueError
            yield from lines


def _thoroughly(path: Path, filters: list[str]) -> Iterator[_Line]:
    """Older versions name no filter, but list a document once for each, in their order."""
    seen = Counter[str]()
    for record in _records(path):
        doc = str(record["doc_id"])
        turn = seen[doc]
        seen[doc] += 1
        usual = f"filter {turn + 1}" if turn else "none"
        name = record.get("filter", [*filters[turn:], usual][0])
        yield doc, name, record.get("doc_hash", "")[:16], json.dumps(_scores_in(record))[1:-1]


def _records(path: Path) -> Iterator[Any]:
    """One a line, or spread over lines, or in an array, as `jq` and older versions write them."""
    with as_text(open_log(path)) as text:
        stream = JsonStream(text, path)
        while start := stream.peek():
            for _ in stream.items() if start == "[" else [None]:
                yield stream.value()
