"""Three nodes, as Prometheus and the OpenTelemetry Collector's OTLP receiver see them.

It needs `prometheus`, `promtool` and Go. $OTLP_RECEIVER may name a build of `otlp/`.
"""

import json
import os
import re
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from cassandra import ConsistencyLevel
from cassandra.cluster import Cluster, Session
from cassandra.query import SimpleStatement

from local_cluster import LocalCluster, wait_until

HERE = Path(__file__).parent
ALERTS = HERE.parent / "monitor/alerts.yml"
INSERT = SimpleStatement(
    "INSERT INTO app.t (k) VALUES ('secret')", consistency_level=ConsistencyLevel.ALL
)


def get(url: str) -> str:
    with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
        return str(reply.read().decode())


@contextmanager
def server(command: list[str], address: tuple[str, int], output: Path) -> Iterator[None]:
    def is_listening() -> bool:
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(address) == 0

    with output.open("w") as sink, subprocess.Popen(command, stdout=sink) as process:
        try:
            wait_until(f"{command[0]} listens", is_listening)
            yield
        finally:
            process.kill()


@contextmanager
def session_on(cluster: LocalCluster) -> Iterator[Session]:
    with Cluster(cluster.addresses) as driver:
        session = driver.connect(wait_for_all_pools=True)
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 3}"
        session.execute(f"CREATE KEYSPACE app WITH replication = {replication}")
        session.execute("CREATE TABLE app.t (k text PRIMARY KEY)")
        yield session


def test_the_alert_rules_pass_their_tests() -> None:
    subprocess.run(["promtool", "check", "rules", ALERTS], check=True)
    subprocess.run(["promtool", "test", "rules", ALERTS.with_name("alerts_test.yml")], check=True)


def test_prometheus_scrapes_three_nodes_and_sees_one_die(tmp_path: Path) -> None:
    with LocalCluster() as cluster, session_on(cluster) as session:
        host, targets = cluster.addresses[0], [f"{it}:9080" for it in cluster.addresses]
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [{"job_name": "quoit", "static_configs": [{"targets": targets}]}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        command = [
            "prometheus",
            f"--config.file={tmp_path}/config",
            f"--storage.tsdb.path={tmp_path}/data",
            f"--web.listen-address={host}:9090",
        ]

        def wait_for(expression: str) -> None:
            def holds() -> bool:
                query = urlencode({"query": expression})
                try:
                    reply = get(f"http://{host}:9090/api/v1/query?{query}")
                except OSError:
                    return False
                return bool(json.loads(reply)["data"]["result"])

            wait_until(expression, holds)

        for _ in range(30):
            session.execute(INSERT)
        page = get(f"http://{targets[0]}/metrics")
        subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)
        with server(command, (host, 9090), tmp_path / "output"):
            wait_for("sum(up) == 3")
            wait_for(
                'sum(quoit_request_duration_seconds_count{operation="write",level="ALL"}) == 30'
            )
            wait_for('sum(quoit_table_requests_total{keyspace="app",table="t"}) == 30')
            wait_for("histogram_quantile(0.5, quoit_request_duration_seconds_bucket) > 0")
            names = set(re.findall(r"\b(?:quoit|process)_\w+", ALERTS.read_text()))
            # Only a node with TLS has that one.
            for name in names - {"quoit_certificate_expiry_timestamp_seconds"}:
                wait_for(name)

            cluster.nodes[2].kill()
            wait_for(f'ALERTS{{alertname="QuoitNodeDown",instance="{targets[2]}"}}')
            wait_for('ALERTS{alertname="QuoitPeersUnreachable"}')


@pytest.fixture
def receiver(tmp_path: Path) -> str:
    if built := os.environ.get("OTLP_RECEIVER"):
        return built
    subprocess.run(["go", "build", "-o", tmp_path / "otlp"], cwd=HERE / "otlp", check=True)
    return str(tmp_path / "otlp")


def test_a_collector_gets_one_writes_spans_from_three_nodes(
    receiver: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    cluster, output, trace, caller = LocalCluster(), tmp_path / "spans", "ab" * 16, "cd" * 8
    endpoint = f"{cluster.addresses[0]}:4318"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://{endpoint}")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0")

    def spans() -> list[Any]:
        return [json.loads(line) for line in output.read_text().split("\n")[:-1]]

    collector = server([receiver, endpoint], (cluster.addresses[0], 4318), output)
    with collector, cluster, session_on(cluster) as session:
        session.execute(INSERT)
        session.execute(INSERT, custom_payload={"traceparent": f"00-{trace}-{caller}-01".encode()})
        wait_until("the spans have come", lambda: len(spans()) == 8)

    writers = [it["resource"]["service.instance.id"] for it in spans() if it["name"] == "write"]
    assert sorted(writers) == cluster.addresses
    (request,) = [span for span in spans() if span["parent"] == caller]
    assert (request["name"], request["kind"]) == ("write app.t", "Server")
    assert request["attributes"]["db.query.text"] == "INSERT INTO app.t (k) VALUES (?)"
    for span in spans():
        assert (span["trace"], span["resource"]["service.name"]) == (trace, "quoit")
        assert span["parent"] in {caller, *(other["id"] for other in spans())}
        assert request["start"] <= span["start"] <= span["end"]
