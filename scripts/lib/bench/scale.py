"""Large sets, each beside a tenth of its size."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import manifests
from cluster import Cluster, Cost, new_cluster
from manifests import Object


def row(work: str, cost: Cost) -> None:
    print(f"| {work} | {cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.peak_mib:.0f} |", flush=True)


def apply(cluster: Cluster, folder: Path) -> Cost:
    cluster.settle()
    return cluster.run("crdsync", "apply", "-f", folder, "--name", folder.name, "--timeout", "30m")


def measure_set(scratch: Path, noun: str, objects: list[Object]) -> None:
    folder = manifests.write(scratch / f"{noun.lower()}-{len(objects)}", objects)
    neighbours = [manifests.crd(index) for index in range(5000, 5010)]
    neighbours += [manifests.config_map(f"neighbour-{index}") for index in range(10)]
    small = manifests.write(scratch / "small", neighbours)
    with new_cluster() as cluster:
        row(f"install {len(objects):,} {noun}", apply(cluster, folder))
        row("the same, unchanged", apply(cluster, folder))
        apply(cluster, small)
        row("another set of 20 beside them, unchanged", apply(cluster, small))


def measure_migration(scratch: Path, count: int) -> None:
    with new_cluster() as cluster, ThreadPoolExecutor(4) as pool:
        apply(cluster, manifests.write(scratch / "things", [manifests.crd(0)]))
        path = "/apis/g0.example.com/v1/namespaces/default/thing0s"
        list(pool.map(lambda n: cluster.apply(f"{path}/t{n}", json.dumps(manifests.thing(n)).encode()), range(count)))
        row(f"migrate {count:,} objects", apply(cluster, manifests.write(scratch / "things", [manifests.crd(0, version="v2")])))


def report(scratch: Path) -> None:
    print("| work | seconds | our CPU seconds | our peak MiB |\n|" + " --- |" * 4)
    for count in (100, 1000):
        measure_set(scratch, "CRDs", [manifests.crd(index) for index in range(count)])
    for count in (1000, 10_000):
        measure_set(scratch, "ConfigMaps", [manifests.config_map(f"c{index}") for index in range(count)])
    for count in (1000, 10_000):
        measure_migration(scratch, count)
