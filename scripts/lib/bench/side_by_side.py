"""crdsync beside kubectl, and beside the server's own floor."""

import json
import random
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import manifests
from cluster import CRDS, Cluster, new_cluster
from manifests import Object

Samples = dict[str, list[float]]
SMALL = manifests.crd(9999)
REPEATS = 3


class Repository:
    """The CRDs under test and one small one, in git."""

    def __init__(self, folder: Path, cluster: Cluster) -> None:
        self.path = cluster.folder / "repository"
        self.fields = 1
        shutil.copytree(folder, self.path / "crds", ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile)
        subprocess.run(["chmod", "-R", "u+w", self.path], check=True)
        self.git("init", "--quiet")
        self.change_small_crd()

    def git(self, *arguments: str) -> str:
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.path, text=True).strip()

    def change_small_crd(self) -> None:
        self.fields += 1
        manifests.write(self.path, [manifests.crd(9999, self.fields)])

    def commit(self) -> None:
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=Change")


def wait_until(condition: Callable[[], bool], pause: float) -> None:
    give_up = time.monotonic() + 300
    while not condition():
        if time.monotonic() > give_up:
            raise TimeoutError("the server did not get there within 5 minutes")
        time.sleep(pause)


def measure_floor(crds: list[Object], samples: Samples) -> None:
    """Ready-made JSON over 4 connections, until discovery serves all and each has an annotation."""
    bodies = sorted(((crd["metadata"]["name"], json.dumps(crd).encode()) for crd in crds), key=lambda b: -len(b[1]))
    ready = json.dumps({"metadata": {"annotations": {"state": "Ready"}}}).encode()
    with new_cluster() as cluster, ThreadPoolExecutor(4) as pool:
        began = time.monotonic()
        list(pool.map(lambda body: cluster.apply(f"{CRDS}/{body[0]}", body[1]), bodies))
        for spec in (crd["spec"] for crd in crds):
            for path in (f"/apis/{spec['group']}/{v['name']}" for v in spec["versions"] if v["served"]):
                plural = spec["names"]["plural"]
                wait_until(lambda: any(r["name"] == plural for r in cluster.request("GET", path).get("resources", [])), 0.02)
        list(pool.map(lambda body: cluster.request("PATCH", f"{CRDS}/{body[0]}", ready, "application/merge-patch+json"), bodies))
        samples["floor"].append(time.monotonic() - began)


def measure_kubectl(folder: Path, samples: Samples) -> None:
    with new_cluster() as cluster:
        apply = ("kubectl", "apply", "--server-side", "--recursive", "--filename")
        first = cluster.run(*apply, folder)
        waited = cluster.run("kubectl", "wait", "--for=condition=Established", "--timeout=5m", "crd", "--all")
        samples["kubectl install"].append(first.seconds + waited.seconds)
        samples["kubectl peak"].append(first.peak_mib)
        repository = Repository(folder, cluster)
        cluster.run(*apply, repository.path)
        cluster.settle()
        samples["kubectl unchanged"].append(cluster.run(*apply, repository.path).seconds)
        repository.change_small_crd()
        cluster.settle()
        samples["kubectl diff"].append(cluster.run("kubectl", "diff", *apply[2:], repository.path, exit_code=1).seconds)
        cluster.settle()
        samples["kubectl commit"].append(cluster.run(*apply, repository.path).seconds)


def measure_one_shots(folder: Path, samples: Samples) -> None:
    with new_cluster() as cluster:
        samples["crdsync install"].append(cluster.run("crdsync", "apply", "-f", folder).seconds)
        repository = Repository(folder, cluster)
        cluster.run("crdsync", "apply", "-f", repository.path)
        cluster.settle()
        writes = cluster.writes()
        for _ in range(REPEATS):
            samples["crdsync unchanged"].append(cluster.run("crdsync", "apply", "-f", repository.path).seconds)
        samples["writes"].append(cluster.writes() - writes)
        repository.change_small_crd()
        for _ in range(REPEATS):
            samples["crdsync diff"].append(cluster.run("crdsync", "diff", "-f", repository.path, exit_code=1).seconds)


def measure_agent(folder: Path, samples: Samples) -> None:
    with new_cluster() as cluster:
        repository = Repository(folder, cluster)
        repository.commit()

        def has_head(path: str, read: Callable[[Object], object]) -> Callable[[], bool]:
            head = repository.git("rev-parse", "HEAD")
            return lambda: read(cluster.request("GET", path)) == head

        def ready_at(crd: Object) -> object:
            annotations = crd.get("metadata", {}).get("annotations", {})
            return annotations.get("crdsync.io/state") == "Ready" and annotations.get("crdsync.io/revision")

        small = f"{CRDS}/{SMALL['metadata']['name']}"
        command = ["crdsync", "run", "--repo", str(repository.path), "--interval", "100ms", "--log-level", "warning"]
        with subprocess.Popen(command, env=cluster.environment) as agent:
            try:
                wait_until(has_head(small, ready_at), 0.1)
                cluster.settle()
                for _ in range(3 * REPEATS):
                    repository.change_small_crd()
                    time.sleep(random.uniform(0, 0.1))  # A commit comes anywhere between two polls.
                    repository.commit()
                    began = time.monotonic()
                    wait_until(has_head(small, ready_at), 0.003)
                    samples["crdsync commit"].append(time.monotonic() - began)
                    cluster.settle()
                time.sleep(2)
                status = dict(line.split(":", 1) for line in Path(f"/proc/{agent.pid}/status").read_text().splitlines())
                samples["crdsync idle"].append(int(status["VmRSS"].split()[0]) / 1024)
                samples["crdsync peak"].append(int(status["VmHWM"].split()[0]) / 1024)
            finally:
                agent.terminate()


def report(folder: Path, runs: int) -> None:
    crds = json.loads(subprocess.check_output(["crdsync", "render", "-f", str(folder), "-o", "json"]))
    if any(crd["kind"] != "CustomResourceDefinition" for crd in crds):
        sys.exit(f"error: {folder} must hold CRDs alone")
    samples: Samples = defaultdict(list)
    for run in range(runs):
        print(f"run {run + 1} of {runs}", file=sys.stderr)
        measure_one_shots(folder, samples)
        measure_kubectl(folder, samples)
        measure_floor(crds, samples)
        measure_agent(folder, samples)
    medians = {name: median(values) for name, values in samples.items()}

    def verdict(goal: str, met: bool) -> str:
        return f"{goal}: {'met' if met else 'MISSED'}"

    print(f"{len(crds)} CRDs, medians of {runs} runs\n\n| work | crdsync | kubectl | ratio | goal |\n|" + " --- |" * 5)
    for key, work, goal in (
        ("install", "first install, served and annotated", 1.2),
        ("unchanged", "nothing changed, new process", 10),
        ("diff", "diff, one small CRD changed", 10),
        ("commit", "agent, commit to applied", 15),
    ):
        ours, theirs = medians[f"crdsync {key}"], medians[f"kubectl {key}"]
        met = verdict(str(goal), theirs / ours >= goal)
        if key == "unchanged":
            met = verdict(f"{goal}, no write or dry run", theirs / ours >= goal and not any(samples["writes"]))
        print(f"| {work} | {ours:.3f} s | {theirs:.2f} s | {theirs / ours:.2f} | {met} |")
    idle, peak = max(samples["crdsync idle"]), max(samples["crdsync peak"])
    goal_met = verdict("32, 64", idle <= 32 and peak <= 64)
    print(f"| agent memory, highest idle and peak | {idle:.1f}, {peak:.1f} MiB | {medians['kubectl peak']:.0f} MiB | | {goal_met} |")
    over = medians["crdsync install"] / medians["floor"]
    print(f"\nThe server's floor is {medians['floor']:.2f} s, and the first install {over:.2f} of it ({verdict('1.15', over <= 1.15)}).")
