"""Judging HTTPRoutes by Gateway API's CEL rules, beside listing them and beside asking the server."""

import json
import subprocess
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import manifests
from cluster import CRDS, Cluster, new_cluster, wait_until
from manifests import Object

NAME = "httproutes.gateway.networking.k8s.io"
ROUTES = "/apis/gateway.networking.k8s.io/v1/namespaces/default/httproutes"
CONNECTIONS = 4
# One route in so many breaks a rule, so that both ways of asking have something to find.
BROKEN_EVERY = 1000


def without_rules(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_rules(member) for key, member in value.items() if key != "x-kubernetes-validations"}
    return [without_rules(item) for item in value] if isinstance(value, list) else value


def route(index: int) -> Object:
    path = f"/shop//{index}" if index % BROKEN_EVERY == 0 else f"/shop/{index}"
    header = {"type": "RequestHeaderModifier", "requestHeaderModifier": {"set": [{"name": "x-shop", "value": str(index)}]}}
    backends = [{"name": f"shop-{index}", "port": 8080, "weight": 90}, {"name": "canary", "port": 8080, "weight": 10}]
    rules = [
        {"matches": [{"path": {"type": "PathPrefix", "value": path}}], "filters": [header], "backendRefs": backends},
        {"matches": [{"path": {"type": "Exact", "value": "/healthz"}}], "backendRefs": [{"name": "health", "port": 80}]},
    ]
    spec = {"parentRefs": [{"name": "edge", "sectionName": "https"}], "hostnames": [f"s{index}.example.com"], "rules": rules}
    return {"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": {"name": f"r{index}"}, "spec": spec}


def is_refused(cluster: Cluster, index: int) -> bool:
    """Ratcheting would forgive a stored route, so it is offered as a new one."""
    body = json.dumps(route(index) | {"metadata": {"name": f"new{index}"}}).encode()
    try:
        cluster.request("POST", f"{ROUTES}?dryRun=All", body, "application/json")
    except RuntimeError as error:
        if "is invalid" not in str(error):
            raise
        return True
    return False


def found_by_crdsync(cluster: Cluster, source: Path) -> int:
    command = ["crdsync", "diff", "-f", str(source), "-o", "json"]
    report = json.loads(subprocess.run(command, env=cluster.environment, stdout=subprocess.PIPE, check=False).stdout)
    return max(int(finding.get("affected", {}).get("count", 0)) for finding in report["objects"][0]["findings"])


def measure(crd: Object, count: int, runs: int, scratch: Path) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = defaultdict(list)
    source = scratch / "routes"
    with new_cluster() as cluster, ThreadPoolExecutor(CONNECTIONS) as pool:
        cluster.run("crdsync", "apply", "-f", manifests.write(source, [without_rules(crd)]))
        list(pool.map(lambda n: cluster.apply(f"{ROUTES}/r{n}", json.dumps(route(n)).encode()), range(count)))
        found = found_by_crdsync(cluster, manifests.write(source, [crd]))
        for _ in range(runs):
            cluster.settle()
            check = cluster.run("crdsync", "diff", "-f", source, exit_code=3)
            samples["check"].append(check.seconds)
            samples["cpu"].append(check.cpu_seconds)
            samples["peak"].append(check.peak_mib)
            cluster.settle()
            samples["kubectl"].append(cluster.run("kubectl", "get", NAME, "-o", "json").seconds)
            cluster.settle()
            samples["raw"].append(cluster.run("kubectl", "get", "--raw", ROUTES).seconds)
        cluster.apply(f"{CRDS}/{NAME}", json.dumps(crd).encode())
        wait_until(lambda: is_refused(cluster, 0), 0.1)
        cluster.settle()
        began = time.monotonic()
        refused = sum(pool.map(lambda index: is_refused(cluster, index), range(count)))
        samples["dry runs"].append(time.monotonic() - began)
    if found != refused:
        sys.exit(f"error: crdsync finds {found} routes, and the server refuses {refused}")
    return samples


def report(folder: Path, count: int, runs: int, scratch: Path) -> None:
    documents = json.loads(subprocess.check_output(["crdsync", "render", "-f", str(folder), "-o", "json"]))
    crd = next((each for each in documents if each["metadata"]["name"] == NAME), None)
    if crd is None:
        sys.exit(f"error: {folder} does not have the CRD {NAME}")
    samples = measure(crd, count, runs, scratch)
    check, listing, raw, dry_runs = (median(samples[key]) for key in ("check", "kubectl", "raw", "dry runs"))
    peak = max(samples["peak"])

    print(f"{count:,} HTTPRoutes, medians of {runs} runs; the dry runs once\n\n| work | seconds | comparison |")
    print("|" + " --- |" * 3)
    for row in (
        ("`crdsync diff`, all rules new", check, f"{median(samples['cpu']):.2f} s of CPU, {peak:.0f} MiB"),
        ("`kubectl get -o json`", listing, f"the diff takes {check / listing:.2f} of it"),
        ("`kubectl get --raw`, which parses nothing", raw, f"the diff takes {check / raw:.2f} of it"),
        (f"a dry run each, {CONNECTIONS} at a time", dry_runs, f"{dry_runs / check:.1f} times the diff"),
    ):
        print("| {} | {:.2f} | {} |".format(*row))
