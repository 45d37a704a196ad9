#!/usr/bin/env python3
"""Replays real operators' CRD upgrades, and compares crdsync's verdicts with what the API server does to the objects.

Each folder of CRDSYNC_CORPUS/upgrades has the CRDs in old/ and new/, objects/objects.json and truth.json.
The run ends with the tally that docs/evidence.md quotes. Folders named extra-* are tested, but left out of the tally,
because their objects were written to fail under the new CRDs.
"""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane import CRDS, ControlPlane, Json, control_plane
from program import HELD, Program, Result

NAMED_AT_MOST = 20

# The names of the objects of one CRD that the upgrade harms.
Truth = frozenset[str]


@dataclass(frozen=True)
class Change:
    """One CRD of one pair: whether its upgrade harms an object, and which of the two checks stops it."""

    harmful: bool
    stopped_with_objects: bool
    stopped_by_schemas: bool


def read_truth(pair: Path) -> dict[str, Truth]:
    return {crd: frozenset(entry["harmed"]) for crd, entry in json.loads((pair / "truth.json").read_text()).items()}


def entries_by_name(result: Result) -> Json:
    return {entry["name"]: entry for entry in result.report.get("objects", [])}


def crd_disagreements(entry: Json, truth: Truth) -> Iterator[str]:
    held = entry["action"] == "held"
    if entry["action"] == "failed" or held != bool(truth):
        yield f"is {entry['action']}, and {len(truth)} objects are harmed: {entry.get('message', '')}"
    affected = [each["affected"] for each in entry.get("findings", []) if each["holds"] and "affected" in each]
    named = {name.rpartition("/")[2] for each in affected for name in each["objects"]}
    unnamed = sum(each["count"] - len(each["objects"]) for each in affected)
    if wronged := named - truth:
        yield f"names objects that are not harmed: {sorted(wronged)}"
    # An object beyond those that a finding names shows only in its count.
    if len(missed := truth - named) > unnamed:
        yield f"misses harmed objects: {sorted(missed)}"
    for each in affected:
        if each["count"] > len(truth) or len(each["objects"]) != min(each["count"], NAMED_AT_MOST):
            yield f"counts {each['count']} objects and names {len(each['objects'])}, of {len(truth)} harmed"


def disagreements(result: Result, truths: dict[str, Truth], code_if_safe: int) -> Iterator[str]:
    entries = entries_by_name(result)
    if result.code != (HELD if any(entry["action"] == "held" for entry in entries.values()) else code_if_safe):
        yield str(result)
    for crd, truth in truths.items():
        for problem in crd_disagreements(entries[crd], truth) if crd in entries else ["is not in the report"]:
            yield f"{crd} {problem}"


def without_nulls(value: Any) -> Any:
    """The server drops a null from an object that is created, but refuses one that is applied."""
    if isinstance(value, dict):
        return {key: without_nulls(member) for key, member in value.items() if member is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def create_objects(plane: ControlPlane, pair: Path) -> None:
    specs = [json.loads(path.read_text())["spec"] for path in (pair / "old").iterdir()]
    by_kind = {(spec["group"], spec["names"]["kind"]): spec for spec in specs}
    for item in json.loads((pair / "objects" / "objects.json").read_text())["items"]:
        spec, metadata = by_kind[item["apiVersion"].partition("/")[0], item["kind"]], item["metadata"]
        scope = f"namespaces/{metadata['namespace']}/" if spec["scope"] == "Namespaced" else ""
        path = f"/apis/{item['apiVersion']}/{scope}{spec['names']['plural']}/{metadata['name']}"
        # After a POST, managedFields would show every default as a value that somebody chose.
        plane.apply(path, without_nulls(item), "user").expect_ok()


def live_schemas(plane: ControlPlane, crd: str) -> list[Json]:
    return [version["schema"] for version in plane.request("GET", f"{CRDS}/{crd}").expect_ok()["spec"]["versions"]]


def stopped_by_schemas(program: Program, pair: Path, crd: str) -> bool:
    """With --base, no object is consulted, and only the exit code tells of a breaking change."""
    new, old = (str(pair / side / f"{crd}.json") for side in ("new", "old"))
    result = program.run(["diff", "-f", new, "--base", old])
    if result.code not in (1, HELD):
        raise RuntimeError(f"{pair.name}: {crd} does not change, or can't be compared: {result}")
    return result.code == HELD


def changes_of(program: Program, pair: Path, truths: dict[str, Truth], diff: Result) -> Iterator[Change]:
    held = {crd for crd, entry in entries_by_name(diff).items() if entry["action"] == "held"}
    for crd, truth in truths.items():
        yield Change(bool(truth), crd in held, stopped_by_schemas(program, pair, crd))


def tally(changes: list[Change]) -> str:
    harmful = [change for change in changes if change.harmful]
    harmless = [change for change in changes if not change.harmful]
    return (
        f"{len(harmful)} harmful and {len(harmless)} harmless changes of a CRD. "
        f"With live objects: {sum(not change.stopped_with_objects for change in harmful)} missed, "
        f"{sum(change.stopped_with_objects for change in harmless)} false alarms. "
        f"Schemas alone: {sum(not change.stopped_by_schemas for change in harmful)} missed, "
        f"{sum(change.stopped_by_schemas for change in harmless)} false alarms."
    )


def replay(path: Path, pair: Path, truths: dict[str, Truth], changes: list[Change]) -> Iterator[str]:
    """Yields each disagreement with the truth, and adds the pair's CRDs to `changes`."""
    # Pairs share CRDs, so each gets a server of its own.
    with control_plane() as plane:
        program = Program(path, plane)
        installed = program.run(["apply", "-f", str(pair / "old")])
        if installed.code != 0:
            yield f"the old CRDs: {installed}"
            return
        create_objects(plane, pair)
        diff = program.run(["diff", "-f", str(pair / "new")])
        changes.extend(changes_of(program, pair, truths, diff))
        yield from (f"diff: {problem}" for problem in disagreements(diff, truths, 1))
        applied = program.run(["apply", "-f", str(pair / "new")])
        yield from (f"apply: {problem}" for problem in disagreements(applied, truths, 0))
        for crd, entry in entries_by_name(applied).items():
            manifest = json.loads((pair / "new" / f"{crd}.json").read_text())
            is_new = live_schemas(plane, crd) == [version["schema"] for version in manifest["spec"]["versions"]]
            if is_new == (entry["action"] == "held"):
                yield f"apply: {crd} is {entry['action']}, but the new schemas are {'' if is_new else 'not '}live"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the crdsync to test")
    parser.add_argument("pairs", nargs="*", help="only the folders of these names")
    arguments = parser.parse_args()
    if not os.environ.get("CRDSYNC_CORPUS"):
        sys.exit("CRDSYNC_CORPUS is not set")
    folder = Path(os.environ["CRDSYNC_CORPUS"]) / "upgrades"
    pairs = [folder / name for name in arguments.pairs] or sorted(path.parent for path in folder.glob("*/truth.json"))
    if not pairs:
        sys.exit(f"{folder} has no pairs")
    failed = 0
    tallied: list[Change] = []
    for pair in pairs:
        truths = read_truth(pair)
        changes: list[Change] = []
        problems = list(replay(arguments.program, pair, truths, changes))
        if not pair.name.startswith("extra-"):
            tallied += changes
        failed += bool(problems)
        harmed = [len(truth) for truth in truths.values() if truth]
        summary = f"{len(truths)} CRDs, of which {len(harmed)} harm {sum(harmed)} objects"
        heading = f"{'FAILED' if problems else 'ok'} {pair.name}: {summary}"
        print("\n  ".join([heading, tally(changes), *problems]), flush=True)
    print(f"In all, without extra-*: {tally(tallied)}")
    print(f"{len(pairs) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
