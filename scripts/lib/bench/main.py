#!/usr/bin/env python3
"""The command line of scripts/bench."""

import argparse
import os
import tempfile
from pathlib import Path

import cel_rules
import costs
import limits
import manifests
import scale
import side_by_side


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Compare crdsync with kubectl.")
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, help="CRDs (default: 34 generated ones)")
    parser.add_argument("--runs", type=int, default=3, help="control planes for each tool (default: 3)")
    parser.add_argument("--scale", action="store_true", help="instead, measure large sets beside a tenth of them")
    parser.add_argument("--limits", action="store_true", help="instead, measure the memory at each limit on input")
    parser.add_argument(
        "--costs", nargs="*", metavar="ROW",
        help=f"instead, measure slow networks, long waits and a large source (default: all of {', '.join(costs.ROWS)})",
    )
    parser.add_argument(
        "--cel", type=int, nargs="?", const=10_000, metavar="ROUTES",
        help="instead, check so many HTTPRoutes (default: 10000) by the rules of Gateway API's CRDs in DIR or CRDSYNC_CORPUS",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.cel:
            corpus = os.environ.get("CRDSYNC_CORPUS")
            if not arguments.folder and not corpus:
                parser.error("--cel needs DIR or CRDSYNC_CORPUS")
            gateway_api = arguments.folder or Path(f"{corpus}/current/gateway-api")
            cel_rules.report(gateway_api, arguments.cel, arguments.runs, Path(scratch))
            return
        if arguments.costs is not None:
            if unknown := set(arguments.costs) - set(costs.ROWS):
                parser.error(f"--costs has no row {unknown.pop()}")
            costs.report(arguments.costs)
            return
        if arguments.limits:
            limits.report(Path(scratch))
            return
        if arguments.scale:
            scale.report(Path(scratch))
            return
        generated = [manifests.crd(index, fields=20 + 3 * index * index) for index in range(34)]
        folder = arguments.folder or manifests.write(Path(scratch) / "crds", generated)
        side_by_side.report(folder.resolve(), arguments.runs)


if __name__ == "__main__":
    main()
