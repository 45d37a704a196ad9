"""What crdsync costs on a slow network, while it waits, and with a very large source."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import manifests
from agent import await_quiet, commit, new_repository, running_agent
from cluster import CRDS, Cluster, new_cluster, wait_until
from manifests import Object
from relay import Relay

THINGS = "/apis/g0.example.com/v1/namespaces/default/thing0s"
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"
THING_CRD = f"{CRDS}/thing0s.g0.example.com"


def thing_of(crd: Object, namespace: str) -> Object:
    kind = crd["spec"]["names"]["kind"]
    metadata = {"name": f"{kind.lower()}-in-{namespace}", "namespace": namespace}
    return {"apiVersion": f"{crd['spec']['group']}/v1", "kind": kind, "metadata": metadata}


def store_things(cluster: Cluster, things: list[Object]) -> None:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda item: cluster.apply(f"{THINGS}/{item['metadata']['name']}", json.dumps(item).encode()), things))


def annotation(cluster: Cluster, path: str, name: str) -> object:
    return cluster.request("GET", path).get("metadata", {}).get("annotations", {}).get(f"crdsync.io/{name}")


def latency(cluster: Cluster) -> str:
    crds = [manifests.crd(10 * index) for index in range(40)]
    folder = manifests.write(cluster.folder / "source", crds + [thing_of(crd, "default") for crd in crds])
    cluster.run("crdsync", "apply", "-f", folder)
    cluster.settle()

    def seconds(delay: float) -> float:
        kubeconfig = cluster.kubeconfig_at(Relay(cluster.port, delay).port)
        return median(cluster.run("crdsync", "apply", "-f", folder, "--kubeconfig", kubeconfig).seconds for _ in range(5))

    near, far = seconds(0), seconds(0.05)
    return f"{(far - near) / 0.05:.1f} round trips, with the handshakes of TCP and TLS ({far:.2f} s; {near:.2f} s with no latency)"


def compression(cluster: Cluster) -> str:
    folder = manifests.write(cluster.folder / "source", [manifests.config_map(f"c{index}") for index in range(3000)])
    cluster.run("crdsync", "apply", "-f", folder)

    def megabytes(setting: str) -> float:
        relay = Relay(cluster.port)
        cluster.run("crdsync", "diff", "-f", folder, "--kubeconfig", cluster.kubeconfig_at(relay.port, setting))
        return relay.downloaded / 1e6

    return f"{megabytes(''):.2f} MB, and {megabytes('disable-compression: true, '):.2f} MB without gzip"


def kinds(cluster: Cluster) -> str:
    crds = [manifests.crd(10 * index) for index in range(30)]
    things = [thing_of(crd, namespace) for crd in crds for namespace in ("default", "kube-system", "kube-public")]
    with running_agent(cluster, new_repository(cluster, crds + things)) as agent:
        await_quiet(cluster)
        return f"{agent.cpu_seconds():.2f} CPU s, {agent.status('VmHWM') / 1024:.0f} MiB at most, {agent.status('Threads')} threads"


def hold(cluster: Cluster) -> str:
    repository = new_repository(cluster, [manifests.crd(0, fields=3)])
    relay = Relay(cluster.port)
    with running_agent(cluster, repository, "--interval", "1s", "--kubeconfig", cluster.kubeconfig_at(relay.port)):
        wait_until(lambda: annotation(cluster, THING_CRD, "state") == "Ready", 0.1)
        store_things(cluster, [manifests.thing(index) for index in range(1, 5000)] + [manifests.thing(0) | {"spec": {"field2": "x"}}])
        commit(repository, [manifests.crd(0, fields=2)])
        wait_until(lambda: annotation(cluster, THING_CRD, "state") == "Held", 0.1)
        await_quiet(cluster)
        relay.downloaded = 0
        requests = cluster.requests_during(60)
        kilobytes = relay.downloaded / 1e3
        store_things(cluster, [manifests.thing(0)])
        fixed = time.monotonic()
        wait_until(lambda: annotation(cluster, THING_CRD, "state") != "Held", 0.02)
        lifted = time.monotonic() - fixed
        wait_until(lambda: annotation(cluster, THING_CRD, "state") == "Ready", 0.02)
        return (
            f"{len(requests)} requests and {kilobytes:.0f} KB a minute, the Lease's bytes included. "
            f"The hold lifts {lifted:.1f} s after the fix, and the CRD is Ready after {time.monotonic() - fixed:.1f} s"
        )


def waiting(cluster: Cluster) -> str:
    def requests(name: str, objects: list[Object]) -> int:
        with running_agent(cluster, new_repository(cluster, objects), "--name", name):
            time.sleep(120)  # By then the retries have backed off.
            return len(cluster.requests_during(60))

    homeless = [manifests.config_map(f"c{index}") for index in range(500)]
    for item in homeless:
        item["metadata"]["namespace"] = "absent"
    for_crd, for_namespace = requests("crd", [manifests.thing(index) for index in range(500)]), requests("namespace", homeless)
    return f"{for_crd} requests a minute for a CRD, and {for_namespace} for a namespace, apart from the Lease"


def foreign_annotation(cluster: Cluster) -> str:
    with running_agent(cluster, new_repository(cluster, [manifests.config_map(f"c{index}") for index in range(3000)])):
        await_quiet(cluster)
        change = json.dumps({"metadata": {"annotations": {"note": "theirs"}}}).encode()
        requests = cluster.requests_during(5, lambda: cluster.request("PATCH", f"{CONFIG_MAPS}/c7", change, "application/merge-patch+json"))
        return f"{len(requests)} requests"


def migration(cluster: Cluster) -> str:
    repository = new_repository(cluster, [manifests.crd(0), manifests.config_map("c")])
    with running_agent(cluster, repository, "--interval", "100ms"):
        wait_until(lambda: annotation(cluster, THING_CRD, "state") == "Ready", 0.1)
        store_things(cluster, [manifests.thing(index) for index in range(10_000)])
        migrating = commit(repository, [manifests.crd(0, version="v2")])
        began = time.monotonic()
        delays: list[float] = []
        while (annotation(cluster, THING_CRD, "state"), annotation(cluster, THING_CRD, "revision")) != ("Ready", migrating):
            time.sleep(1)
            head = commit(repository, [manifests.config_map("c") | {"data": {"commits": str(len(delays))}}])
            committed = time.monotonic()
            wait_until(lambda: annotation(cluster, f"{CONFIG_MAPS}/c", "revision") == head, 0.02)
            delays.append(time.monotonic() - committed)
        return f"applied after {median(delays):.2f} s, and {max(delays):.2f} s at worst ({len(delays)} commits in {time.monotonic() - began:.0f} s)"


def many_crds(cluster: Cluster) -> str:
    folder = manifests.write(cluster.folder / "source", [manifests.crd(index, fields=227) for index in range(2000)])
    megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
    install, again = (cluster.run("crdsync", "apply", "-f", folder, "--timeout", "1h") for _ in range(2))
    return (
        f"{megabytes:.0f} MB installed in {install.seconds:.0f} s and {install.peak_mib:.0f} MiB. "
        f"With nothing changed, {again.seconds:.1f} s and {again.peak_mib:.0f} MiB"
    )


ROWS: dict[str, tuple[str, Callable[[Cluster], str]]] = {
    "latency": ("Nothing changed in 40 API groups, with 50 ms of latency", latency),
    "compression": ("What a diff of 3,000 ConfigMaps downloads", compression),
    "kinds": ("An agent installs 30 kinds in 3 namespaces, until it is idle", kinds),
    "hold": ("A held CRD with 5,000 objects that don't change", hold),
    "waiting": ("500 objects that wait for one CRD or namespace", waiting),
    "annotation": ("Someone else annotates one object of 3,000", foreign_annotation),
    "migration": ("A commit during the migration of 10,000 objects", migration),
    "crds": ("2,000 CRDs", many_crds),
}


def report(names: list[str]) -> None:
    print("| work | cost |\n| --- | --- |")
    for name in names or ROWS:
        work, measure = ROWS[name]
        with new_cluster() as cluster:
            print(f"| {work} | {measure(cluster)} |", flush=True)
