"""Puts the chart through what Kubernetes does to pods, while a client writes and checks at QUORUM.

It uses the cluster that kubectl points at, in namespaces that it makes and deletes, under the
"restricted" Pod Security Standard. That cluster must be able to pull both images:

    python checks/kubernetes.py --image REGISTRY/quoit:0.1.0 \\
        --client-image REGISTRY/quoit-pod-client:0.1.0
"""

import argparse
import contextlib
import json
import sys
import time
from collections.abc import Iterator
from typing import Any

from kubernetes_release import CHART, Failure, Release, expect, wait_until

FIRST_QUERY_SECONDS = 30
IMAGE_BYTES = 40_000_000
SMALL = ["resources.requests.cpu=50m", "resources.requests.memory=256Mi", "storage.size=5Gi"]

# A scenario yields the name of each step once it has passed.
Steps = Iterator[str]


class Client:
    """One session of a stock driver, which lasts through a whole scenario."""

    def __init__(self, release: Release, image: str) -> None:
        self.release = release
        release.start_pod("client", image, "write")
        wait_until("the client has written", lambda: min(self.report()["written"]))

    def report(self) -> Any:
        lines = self.release.kubectl("logs", "client", "--tail=5").splitlines()
        reports = [line for line in lines if line.startswith("{")]
        expect(reports, f"the client says {lines}")
        return json.loads(reports[-1])

    def writes_on(self) -> Any:
        before = self.report()["written"]
        wait_until(
            "every writer goes on",
            lambda: all(
                now > then for now, then in zip(self.report()["written"], before, strict=True)
            ),
        )
        return self.report()

    def finds(self, written: list[int]) -> None:
        self.release.kubectl("exec", "client", "--", "/client", "verify", *map(str, written))

    def check(self) -> str:
        report = self.writes_on()
        expect(not report["faults"], "the client saw:\n" + "\n".join(report["faults"]))
        self.finds(report["written"])
        return "{requests} requests, {retried} retried, slowest {slowest:.2f} s".format(**report)

    def check_after_outage(self) -> str:
        written = self.writes_on()["written"]
        self.finds(written)
        return f"all {sum(written)} rows are there"


def changed(field: str, old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return sorted(name for name in old if old[name][field] != new[name][field])


def replace_pod(release: Release, name: str, with_claim: bool = False) -> None:
    old = release.pods()[name]["metadata"]["uid"]
    if with_claim:
        release.kubectl("delete", "persistentvolumeclaim", f"data-{name}", "--wait=false")
    release.kubectl("delete", "pod", name, "--wait=false")
    wait_until(f"{name} is new", lambda: release.get("pod", name)["metadata"]["uid"] != old)


def scale(release: Release, replicas: int) -> None:
    release.kubectl("scale", "statefulset", "quoit", f"--replicas={replicas}")
    wait_until(f"there are {replicas} pods", lambda: len(release.pods()) == replicas)


def survival(release: Release, options: argparse.Namespace) -> Steps:
    started = time.monotonic()
    release.chart("install")
    client = Client(release, options.client_image)
    seconds = time.monotonic() - started
    three = release.whole(3)
    yield f"the first query, {seconds:.1f} s after `helm install`"

    release.chart("upgrade", "podAnnotations.restarted=once")
    expect(not changed("id", three, release.whole(3)), "a node has a new id")
    yield f"a rolling upgrade: {client.check()}"

    replace_pod(release, "quoit-1")
    expect(not changed("id", three, release.whole(3)), "a node has a new id")
    yield f"a pod is deleted: {client.check()}"

    release.chart("upgrade", "replicas=5")
    five = release.whole(5)
    yield f"3 to 5: {client.check()}"

    release.chart("upgrade", "replicas=3")
    release.whole(3)
    yield f"5 to 3: {client.check()}"

    release.get("persistentvolumeclaim", "data-quoit-3", "data-quoit-4")
    release.chart("upgrade", "replicas=5")
    again = release.whole(5)
    expect(changed("id", five, again) == ["quoit-3", "quoit-4"], "the wrong nodes are new")
    yield f"3 to 5 on the old claims: {client.check()}"

    replace_pod(release, "quoit-0", with_claim=True)
    before = release.whole(5)
    expect(changed("id", again, before) == ["quoit-0"], "the wrong nodes are new")
    yield f"a pod is deleted with its volume: {client.check()}"

    scale(release, 0)
    scale(release, 5)
    after = release.whole(5)
    expect(not changed("id", before, after), "a node has a new id")
    moved = len(changed("address", before, after))
    yield f"to 0 and back, with {moved} new addresses: {client.check_after_outage()}"
    expect(seconds < FIRST_QUERY_SECONDS, f"the first query took over {FIRST_QUERY_SECONDS} s")


def load(release: Release, options: argparse.Namespace) -> Steps:
    release.chart("install", "replicas=1", "resources.limits.memory=256Mi")
    release.whole(1)

    login = ["--user=admin", "--password-file=/secrets/admin-password", "--tls-ca=/secrets/ca.crt"]
    loads = {"write": ["--rows=100000000"], "mixed": [f"--rows={options.rows}", "--load"]}
    for workload, rows in loads.items():
        words = [
            f"--workload={workload}",
            *rows,
            "--concurrency=2048",
            f"--duration={options.load}",
        ]
        release.start_pod(workload, release.image, "bench", "--host=quoit", *login, *words)

        def phase(name: str = workload) -> str:
            return str(release.get("pod", name)["status"]["phase"])

        wait_until("the load ends", lambda: phase() in ("Succeeded", "Failed"))
        release.whole(1)
        output = release.kubectl("logs", workload)
        expect(phase() == "Succeeded", f"the load failed:\n{output}")
        yield f"a pod of 256 MiB lives through this:\n{output.rstrip()}"

    # A host lists only its 50 largest images.
    images = release.get("node", release.pods()["quoit-0"]["spec"]["nodeName"])["status"]["images"]
    ours = [it for it in images if any(name.endswith(release.image) for name in it["names"] or [])]
    for image in ours:
        expect(image["sizeBytes"] < IMAGE_BYTES, f"the image has {image['sizeBytes']} bytes")
    yield f"the image has {ours[0]['sizeBytes'] / 1e6:.1f} MB" if ours else "NOT CHECKED: its size"


def mistakes(release: Release, options: argparse.Namespace) -> Steps:
    with contextlib.suppress(Failure):
        release.helm("install", str(CHART), "--set=nodeSelector.no=host", "--timeout=2s")
    release.chart("upgrade", "replicas=1", "minReadySeconds=0")
    release.whole(1)
    yield "an upgrade mends an install that failed"

    release.chart("upgrade", "replicas=4")
    four = release.whole(4)
    client = Client(release, options.client_image)
    yield "one pod is raised to four"

    try:
        release.chart("upgrade", "replicas=2")
    except Failure as failure:
        expect("keyspace checked would have 2" in str(failure), str(failure))
    expect(not changed("id", four, release.whole(4)), "a refused upgrade has changed the ring")
    yield f"an upgrade to too few pods fails, and no node leaves: {client.check()}"

    release.quoit("admin", "decommission", "quoit-3")
    wait_until("quoit-3 is out", lambda: "is out" in release.kubectl("logs", "quoit-3"))
    replace_pod(release, "quoit-3")
    wait_until("quoit-3 stays out", lambda: "is out" in release.kubectl("logs", "quoit-3"))
    release.chart("upgrade", "replicas=3")
    release.whole(3)
    release.helm("rollback", "3")
    expect(changed("id", four, release.whole(4)) == ["quoit-3"], "the wrong nodes are new")
    release.helm("rollback", "5")
    three = release.whole(3)
    yield f"a decommissioned pod stays out, and rollbacks change the ring: {client.check()}"

    release.helm("uninstall")
    wait_until("the pods have gone", lambda: not release.pods())
    release.kubectl("delete", "persistentvolumeclaim", "data-quoit-0")
    release.chart("install", "replicas=1")
    waits = "the pod quoit-1, whose claim"
    wait_until("quoit-0 waits", lambda: waits in release.kubectl("logs", "quoit-0"))
    time.sleep(6)
    expect("Ready" not in release.kubectl("logs", "quoit-0"), "a second cluster was founded")
    release.chart("upgrade", "replicas=3")
    expect(changed("id", three, release.whole(3)) == ["quoit-0"], "the wrong nodes are new")
    yield f"reinstalled with one empty pod, it founds nothing: {client.check_after_outage()}"


def template(release: Release, _: argparse.Namespace) -> Steps:
    def apply(*settings: str) -> Any:
        release.kubectl("apply", "--filename=-", given=release.chart("template", *settings))
        release.kubectl("wait", "jobs", "--all", "--for=condition=Complete", "--timeout=2m")
        return release.get("secret", "quoit")["data"]

    made = apply("minReadySeconds=0")
    three = release.whole(3)
    expect(apply() == made, "the Secret has changed")
    release.kubectl("delete", "jobs", "--all")
    expect(apply("replicas=2") == made, "the Secret has changed")
    wait_until("there are two pods", lambda: len(release.pods()) == 2)
    expect(apply("replicas=3") == made, "the Secret has changed")
    expect(not changed("id", three, release.whole(3)), "a node was decommissioned")
    yield "`helm template | kubectl apply` changes no secret, and decommissions nothing"


SCENARIOS = {it.__name__: it for it in (survival, load, mistakes, template)}


def main() -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("--image", default="quoit:0.1.0", help="from k8s/Dockerfile")
    parser.add_argument("--client-image", default="quoit-pod-client:0.1.0", help="from pod-client")
    parser.add_argument("--only", action="append", choices=SCENARIOS, help="by default, all")
    parser.add_argument("--set", action="append", default=[], help="a value for the chart")
    parser.add_argument("--load", default="30s", help="how long each saturating load lasts")
    parser.add_argument("--rows", type=int, default=1_000_000, help="how many the mixed load has")
    parser.add_argument("--keep", action="store_true", help="leave the namespaces")
    options = parser.parse_args()
    for name in options.only or SCENARIOS:
        release, started = Release(options.image, SMALL + options.set), time.monotonic()
        print(f"{name}, in the namespace {release.namespace}", flush=True)
        try:
            for step in SCENARIOS[name](release, options):
                print(f"{time.monotonic() - started:5.0f} s  {step}", flush=True)
        except Failure as failure:
            sys.exit(f"{release.describe()}\nFAILED: {failure}")
        finally:
            if not options.keep:
                release.delete()
    print("Passed.")


if __name__ == "__main__":
    main()
