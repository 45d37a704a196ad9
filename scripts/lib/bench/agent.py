"""An agent on a repository of its own, and what it has used."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import manifests
from cluster import Cluster
from manifests import Object


def git(repository: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=repository, text=True).strip()


def commit(repository: Path, objects: list[Object]) -> str:
    """Adds or replaces these objects, and returns the commit."""
    manifests.write(repository, objects)
    git(repository, "add", "--all")
    git(repository, "commit", "--quiet", "--message=Change")
    return git(repository, "rev-parse", "HEAD")


def new_repository(cluster: Cluster, objects: list[Object]) -> Path:
    repository = Path(tempfile.mkdtemp(dir=cluster.folder))
    git(repository, "init", "--quiet")
    commit(repository, objects)
    return repository


class Agent:
    def __init__(self, process_id: int) -> None:
        self.folder = Path(f"/proc/{process_id}")

    def status(self, name: str) -> int:
        fields = dict(line.split(":", 1) for line in (self.folder / "status").read_text().splitlines())
        return int(fields[name].split()[0])

    def cpu_seconds(self) -> float:
        return sum(map(int, (self.folder / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def running_agent(cluster: Cluster, repository: Path | str, *flags: str | Path) -> Iterator[Agent]:
    command = ["crdsync", "run", "--repo", repository, "--log-level", "error", *flags]
    with subprocess.Popen(list(map(str, command)), env=cluster.environment) as process:
        try:
            yield Agent(process.pid)
            if process.poll() is not None:
                raise RuntimeError(f"the agent exited with {process.returncode}")
        finally:
            process.terminate()


def await_quiet(cluster: Cluster, seconds: float = 5) -> None:
    """Waits until crdsync has asked for nothing but its Lease for so long."""
    give_up = time.monotonic() + 300
    while cluster.requests_during(seconds):
        if time.monotonic() > give_up:
            raise TimeoutError("the agent did not fall idle within 5 minutes")
