"""Large sets, each beside a tenth of its size."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import manifests
from cluster import Cluster, Cost, new_cluster
from manifests import Object

Costs = dict[str, Cost]


def apply(cluster: Cluster, folder: Path) -> Cost:
    cluster.settle()
    return cluster.run("crdsync", "apply", "-f", folder, "--name", folder.name, "--timeout", "30m")


def measure_set(scratch: Path, noun: str, objects: list[Object]) -> Costs:
    folder = manifests.write(scratch / f"{noun.lower()}-{len(objects)}", objects)
    neighbours = [manifests.crd(index) for index in range(5000, 5010)]
    neighbours += [manifests.config_map(f"neighbour-{index}") for index in range(10)]
    small = manifests.write(scratch / "small", neighbours)
    with new_cluster() as cluster:
        costs = {"install": apply(cluster, folder), "nothing changed": apply(cluster, folder)}
        apply(cluster, small)
        return costs | {"another set of 20, nothing changed": apply(cluster, small)}


def measure_migration(scratch: Path, count: int) -> Costs:
    with new_cluster() as cluster, ThreadPoolExecutor(4) as pool:
        apply(cluster, manifests.write(scratch / "things", [manifests.crd(0)]))
        path = "/apis/g0.example.com/v1/namespaces/default/thing0s"
        list(pool.map(lambda n: cluster.apply(f"{path}/t{n}", json.dumps(manifests.thing(n)).encode()), range(count)))
        return {"migrate": apply(cluster, manifests.write(scratch / "things", [manifests.crd(0, version="v2")]))}


def compare(size: int, noun: str, measure: Callable[[int], Costs]) -> None:
    def growth(tenth: float, whole: float, digits: int) -> str:
        return f"{tenth:.{digits}f} → {whole:.{digits}f} (×{whole / tenth:.1f})"

    tenths, wholes = measure(size // 10), measure(size)
    for work, tenth in tenths.items():
        whole = wholes[work]
        cells = [growth(tenth.seconds, whole.seconds, 2), growth(tenth.cpu_seconds, whole.cpu_seconds, 2)]
        cells.append(growth(tenth.peak_mib, whole.peak_mib, 0))
        print(f"| {size // 10:,} → {size:,} {noun} | {work} | {' | '.join(cells)} |", flush=True)


def report(scratch: Path) -> None:
    print("| in the cluster | work | seconds | our CPU seconds | our peak MiB |\n|" + " --- |" * 5)
    compare(1000, "CRDs", lambda n: measure_set(scratch, "CRDs", [manifests.crd(index) for index in range(n)]))
    compare(10_000, "ConfigMaps", lambda n: measure_set(scratch, "maps", [manifests.config_map(f"c{i}") for i in range(n)]))
    compare(10_000, "custom objects", lambda n: measure_migration(scratch, n))
