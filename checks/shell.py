"""Runs `quoit shell` and cqlsh."""

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from local_cluster import PATIENCE_SECONDS, QUOIT


@dataclass
class Shell:
    host: str
    keyspace: str
    directory: Path
    login: Sequence[str] = ()

    @classmethod
    def in_new_keyspace(
        cls, host: str, directory: Path, replicas: int = 1, login: Sequence[str] = ()
    ) -> Self:
        shell = cls(host, "system", directory, login)
        keyspace = f"check_{uuid.uuid4().hex[:8]}"
        shell.run(
            f"CREATE KEYSPACE {keyspace} WITH replication = "
            f"{{'class': 'SimpleStrategy', 'replication_factor': {replicas}}}"
        )
        shell.keyspace = keyspace
        return shell

    def command(self, script: str, *flags: str) -> list[str]:
        script = f"USE {self.keyspace}; {script}"
        return [str(QUOIT), "shell", "--host", self.host, *self.login, "-e", script, *flags]

    def attempt(self, script: str, *flags: str, stdin: str = "") -> tuple[int, str, str]:
        """Returns the exit status, standard output and standard error."""
        done = subprocess.run(
            self.command(script, *flags),
            cwd=self.directory,
            input=stdin.encode(),
            capture_output=True,
            timeout=10 * PATIENCE_SECONDS,
        )
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    def run(self, script: str, *flags: str, stdin: str = "") -> str:
        status, output, errors = self.attempt(script, *flags, stdin=stdin)
        assert status == 0, errors
        return output

    def fails(self, script: str) -> str:
        """Returns standard error."""
        status, _, errors = self.attempt(script)
        assert status == 1, errors
        return errors

    def rows(self, select: str) -> Any:
        return json.loads(self.run(select, "--format", "json"))

    def cqlsh(self, script: str) -> str:
        """Apache's shell, which must succeed and write no error."""
        program = Path(sys.executable).with_name("cqlsh")
        done = subprocess.run(
            [str(program), self.host, "-k", self.keyspace, "-e", script],
            cwd=self.directory,
            env=os.environ | {"HOME": str(self.directory), "LANG": "C.UTF-8", "TZ": "UTC"},
            capture_output=True,
            text=True,
            timeout=10 * PATIENCE_SECONDS,
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout
