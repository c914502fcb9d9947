"""Flink SQL in streaming mode, on a local cluster inside one JVM that lives for the whole run."""

import os
import tempfile
import time
from importlib import metadata
from pathlib import Path

from pyflink.common import Configuration, JobClient
from pyflink.table import EnvironmentSettings, TableEnvironment

from bench.answers import read_csv, read_json
from bench.dataset import CACHE, CORES, Dataset
from bench.engine import Columns
from bench.workload import SIDE_INPUT, STEP_ROWS, Case

SPEED = {
    "parallelism.default": str(CORES),
    "pipeline.object-reuse": "true",
    "state.backend.type": "hashmap",
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": "2 s",
    "table.exec.mini-batch.size": str(STEP_ROWS),
    "table.optimizer.agg-phase-strategy": "AUTO",  # Two phases wherever the aggregate allows it.
    "table.optimizer.distinct-agg.split.enabled": "false",  # Splitting makes q15 1.7 times slower on 2 cores.
    "taskmanager.memory.managed.size": "512 mb",  # Windows pre-aggregate here.
    "taskmanager.memory.network.min": "256 mb",
    "taskmanager.memory.network.max": "256 mb",
}
LOOPBACK = dict.fromkeys(
    [
        "jobmanager.bind-host",
        "jobmanager.rpc.address",
        "rest.address",
        "rest.bind-address",
        "taskmanager.bind-host",
        "taskmanager.host",
    ],
    "127.0.0.1",
)
ENVIRONMENT = {
    # Room for joins that keep every bid, and the collector with the best throughput.
    "JVM_ARGS": "-Xms10g -Xmx10g -XX:+UseParallelGC",
    "FLINK_LOG_DIR": str(CACHE / "flink-logs"),
    "_python_worker_execution_mode": "process",  # Otherwise PyFlink listens for UDF calls on every interface.
}
BLACKHOLE = "'connector' = 'blackhole'"
NULL = "NULL"  # In CSV, where Flink would otherwise write a NULL and an empty string alike.


class Flink:
    def __init__(self, dataset: Dataset) -> None:
        self.version = metadata.version("apache-flink")
        self._dataset = dataset
        # What a job takes with nothing to read is start-up, and is taken off every time.
        with tempfile.TemporaryDirectory() as empty:
            Path(empty, "bid.csv").touch()
            self._start_up = min(_run(Case("q0"), {"bid": Path(empty)}, BLACKHOLE) for _ in range(3))

    def time(self, case: Case) -> float:
        seconds = _run(case, self._folders(case), BLACKHOLE)
        return max(seconds - self._start_up, 0.001)

    def answer(self, case: Case, columns: Columns, scratch: Path) -> str:
        sink_format = "'debezium-json'" if case.updating else f"'csv', 'csv.null-literal' = '{NULL}'"
        sink = f"'connector' = 'filesystem', 'path' = '{scratch}', 'format' = {sink_format}"
        _run(case, self._folders(case), sink)
        parts = f"{scratch}/part-*"
        if not case.updating:
            return f"SELECT 1 AS weight, * FROM {read_csv(parts, columns, null=NULL)}"
        row = f"STRUCT({', '.join(f'{name} {type_name}' for name, type_name in columns.items())})"
        changes = read_json(parts, {"op": "VARCHAR", "before": row, "after": row})
        return f"SELECT if(op = 'd', -1, 1) AS weight, unnest(coalesce(after, before)) FROM {changes}"

    def _folders(self, case: Case) -> dict[str, Path]:
        return {name: self._dataset.folder(name, case.format) for name in case.inputs}


def time_with_rocksdb(dataset: Dataset, case: Case, mebibytes: int, patience: float) -> float | None:
    """One run, or None if it is still going after `patience` seconds.

    RocksDB's buffers and cache come out of the managed memory, and the JVM's heap is not counted.
    """
    folders = {name: dataset.folder(name, case.format) for name in case.inputs}
    with tempfile.TemporaryDirectory(prefix="rocksdb-", dir=CACHE) as scratch:
        rocksdb = {
            "state.backend.type": "rocksdb",
            "state.backend.rocksdb.localdir": scratch,
            "taskmanager.memory.managed.size": f"{mebibytes} mb",
        }
        job = _submit(case, folders, BLACKHOLE, SPEED | rocksdb)
        result = job.get_job_execution_result()
        deadline = time.monotonic() + patience
        while not result.done() and time.monotonic() < deadline:
            time.sleep(0.5)
        if result.done():
            return _run_time(job)
        job.cancel().result()
        while not result.done():
            time.sleep(0.5)
        return None


def table_environment(options: dict[str, str]) -> TableEnvironment:
    """The first call starts the JVM."""
    os.environ.update(ENVIRONMENT)
    configuration = Configuration()
    for key, value in (options | LOOPBACK).items():
        configuration.set_string(key, value)
    settings = EnvironmentSettings.new_instance().in_streaming_mode().with_configuration(configuration).build()
    return TableEnvironment.create(settings)


def _run(case: Case, folders: dict[str, Path], sink_options: str) -> float:
    return _run_time(_submit(case, folders, sink_options, SPEED))


def _run_time(job: JobClient) -> float:
    """The job's own, which leaves out planning and the cluster's start."""
    milliseconds: int = job.get_job_execution_result().result().get_net_runtime()
    return milliseconds / 1000


def _submit(case: Case, folders: dict[str, Path], sink_options: str, settings: dict[str, str]) -> JobClient:
    tables = table_environment(settings)
    source_format = "json" if case.format == "jsonl" else case.format
    for name, folder in folders.items():
        options = f"'connector' = 'filesystem', 'path' = '{folder}', 'format' = '{source_format}'"
        if name == SIDE_INPUT:  # Only the older file connector can look rows up.
            options = f"'connector.type' = 'filesystem', 'connector.path' = '{folder}', 'format.type' = 'csv'"
        tables.execute_sql(_dialect(f"CREATE TABLE {name} ({case.declarations(name)})") + f" WITH ({options})")
    job = tables.execute_sql(f"CREATE TABLE sink WITH ({sink_options}) AS\n{_dialect(case.sql('flink'))}")
    return job.get_job_client()


def _dialect(sql: str) -> str:
    """DATETIME is a reserved word, and an event time has at most three places."""
    return sql.replace(" TIMESTAMP", " TIMESTAMP(3)").replace("dateTime", "`dateTime`")
