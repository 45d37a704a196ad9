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
from agent import git, running_agent
from cluster import CRDS, Cluster, new_cluster, wait_until
from manifests import Object

Samples = dict[str, list[float]]
SMALL = manifests.crd(9999)
REPEATS = 3
PAIRS = 30  # A run with nothing changed is so short that one garbage collection of the server decides it.


class Repository:
    """The CRDs under test and one small one, in git."""

    def __init__(self, folder: Path, cluster: Cluster) -> None:
        self.path = cluster.folder / "repository"
        self.fields = 1
        shutil.copytree(folder, self.path / "crds", ignore=shutil.ignore_patterns(".*"), copy_function=shutil.copyfile)
        subprocess.run(["chmod", "-R", "u+w", self.path], check=True)
        git(self.path, "init", "--quiet")
        self.change_small_crd()

    def change_small_crd(self) -> None:
        self.fields += 1
        manifests.write(self.path, [manifests.crd(9999, self.fields)])

    def commit(self) -> None:
        git(self.path, "add", "--all")
        git(self.path, "commit", "--quiet", "--message=Change")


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
        accept = "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
        curl = ["curl", "--fail", "--silent", "--noproxy", "*", "--cacert", str(cluster.folder / "ca.crt"), "--header", accept]
        commands = {
            "curl": [*curl, "--oauth2-bearer", cluster.token, f"https://127.0.0.1:{cluster.port}{CRDS}"],
            "crdsync unchanged": ["crdsync", "apply", "-f", str(repository.path)],
        }
        # In strict turns, the server's garbage collections could keep falling on one of the two.
        for name in random.sample(list(commands) * PAIRS, 2 * PAIRS):
            samples[name].append(cluster.run(*commands[name]).seconds)
        samples["writes"].append(cluster.writes() - writes)
        repository.change_small_crd()
        for _ in range(REPEATS):
            samples["crdsync diff"].append(cluster.run("crdsync", "diff", "-f", repository.path, exit_code=1).seconds)


def measure_agent(folder: Path, samples: Samples) -> None:
    with new_cluster() as cluster:
        repository = Repository(folder, cluster)
        repository.commit()

        def has_head(path: str, read: Callable[[Object], object]) -> Callable[[], bool]:
            head = git(repository.path, "rev-parse", "HEAD")
            return lambda: read(cluster.request("GET", path)) == head

        def ready_at(crd: Object) -> object:
            annotations = crd.get("metadata", {}).get("annotations", {})
            return annotations.get("crdsync.io/state") == "Ready" and annotations.get("crdsync.io/revision")

        small = f"{CRDS}/{SMALL['metadata']['name']}"
        with running_agent(cluster, repository.path, "--interval", "100ms") as agent:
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
            samples["crdsync idle"].append(agent.status("VmRSS") / 1024)
            samples["crdsync peak"].append(agent.status("VmHWM") / 1024)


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

    print(f"{len(crds)} CRDs, medians of {runs} runs\n\n| work | crdsync | kubectl | ratio |\n|" + " --- |" * 4)
    for key, work in (
        ("install", "first install, served and annotated"),
        ("unchanged", "nothing changed, new process"),
        ("diff", "diff, one small CRD changed"),
        ("commit", "agent, commit to applied"),
    ):
        ours, theirs = medians[f"crdsync {key}"], medians[f"kubectl {key}"]
        print(f"| {work} | {ours:.3f} s | {theirs:.2f} s | {theirs / ours:.2f} |")
    idle, peak = max(samples["crdsync idle"]), max(samples["crdsync peak"])
    print(f"| agent memory, highest idle and peak | {idle:.1f}, {peak:.1f} MiB | {medians['kubectl peak']:.0f} MiB | |")
    print(f"\nThe server's floor is {medians['floor']:.2f} s, and the first install takes {medians['crdsync install'] / medians['floor']:.2f} of it.")
    print(
        f"One curl of the CRDs' metadata takes {medians['curl']:.3f} s. With nothing changed, crdsync takes "
        f"{medians['crdsync unchanged'] / medians['curl']:.2f} of that, and makes {sum(samples['writes']):.0f} writes or dry runs."
    )
