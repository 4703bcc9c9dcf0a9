"""The chart, installed in a namespace of its own on the cluster that kubectl points at."""

import json
import secrets
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

CHART = Path(__file__).resolve().parent.parent / "k8s" / "chart"
PATIENCE = 300


class Failure(Exception):
    pass


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def run(*command: str, given: str = "") -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    expect(done.returncode == 0, f"`{' '.join(command)}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline, reason = time.monotonic() + PATIENCE, ""
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except Failure as failure:
            reason = f": {failure}"
        time.sleep(0.5)
    raise Failure(f"gave up waiting until {what}{reason}")


class Release:
    """It is called quoit, as are its set, its service and its Secret."""

    def __init__(self, image: str, settings: list[str]) -> None:
        repository, tag = image.rsplit(":", 1)
        self.image = image
        self.settings = [f"image.repository={repository}", *settings]
        self.tag = f"--set-string=image.tag={tag}"
        self.namespace = f"quoit-check-{secrets.token_hex(3)}"
        run("kubectl", "create", "namespace", self.namespace)
        restricted = "pod-security.kubernetes.io/enforce=restricted"
        self.kubectl("label", "namespace", self.namespace, restricted)

    def kubectl(self, *words: str, given: str = "") -> str:
        return run("kubectl", "--namespace", self.namespace, *words, given=given)

    def get(self, *words: str) -> Any:
        return json.loads(self.kubectl("get", *words, "--output=json"))

    def helm(self, verb: str, *words: str) -> str:
        return run("helm", "--namespace", self.namespace, verb, "quoit", *words)

    def chart(self, verb: str, *settings: str) -> str:
        """Settings are kept for later calls."""
        self.settings += settings
        return self.helm(verb, str(CHART), self.tag, *(f"--set={it}" for it in self.settings))

    def quoit(self, *words: str) -> str:
        return self.kubectl("exec", "quoit-0", "--", "/quoit", *words)

    def pods(self) -> dict[str, Any]:
        pods = self.get("pods", "--selector=app.kubernetes.io/component=node")["items"]
        return {pod["metadata"]["name"]: pod for pod in pods}

    def whole(self, size: int) -> dict[str, Any]:
        """Waits for so many pods, all current and in a ring at rest. Gives their nodes."""
        nodes: dict[str, Any] = {}

        def is_whole() -> bool:
            found = self.get("statefulset", "quoit")
            counts = ["replicas", "updatedReplicas", "availableReplicas"]
            if found["status"].get("observedGeneration") != found["metadata"]["generation"] or any(
                found["status"].get(count) != size for count in counts
            ):
                return False
            status = json.loads(self.quoit("admin", "status", "--json"))
            nodes.clear()
            nodes.update({node["name"]: node for node in status["nodes"] if node["up"]})
            addresses = {name: pod["status"].get("podIP") for name, pod in self.pods().items()}
            is_there = {name: node["address"] for name, node in nodes.items()} == addresses
            return is_there and status["cluster"]["at_rest"] and len(status["nodes"]) == size

        wait_until(f"the ring has {size} nodes", is_whole)
        for name, pod in self.pods().items():
            container = pod["status"]["containerStatuses"][0]
            expect(container["restartCount"] == 0, f"{name} restarted: {container['lastState']}")
        return nodes

    def start_pod(self, name: str, image: str, *arguments: str) -> None:
        """A client's, with the password and the authority in /secrets."""
        files = [{"key": key, "path": key} for key in ("admin-password", "ca.crt")]
        container = {
            "name": name,
            "image": image,
            "args": arguments,
            "volumeMounts": [{"name": "secrets", "mountPath": "/secrets"}],
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "capabilities": {"drop": ["ALL"]},
                "runAsNonRoot": True,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        }
        spec = {
            "containers": [container],
            "volumes": [{"name": "secrets", "secret": {"secretName": "quoit", "items": files}}],
            "enableServiceLinks": False,
            "restartPolicy": "Never",
        }
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        self.kubectl("create", "--filename=-", given=json.dumps(pod))

    def describe(self) -> str:
        logs = ["logs", "--selector=app.kubernetes.io/name=quoit", "--prefix", "--tail=20"]
        return self.kubectl("get", "pods", "--output=wide") + self.kubectl(*logs, "--ignore-errors")

    def delete(self) -> None:
        self.kubectl("delete", "namespace", self.namespace, "--wait=false")
