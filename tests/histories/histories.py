#!/usr/bin/env python3
"""Seeded histories of CRD changes on a real API server: no value is lost, no object locked, nothing harmless held.

CRDSYNC_SEED chooses the histories, and CRDSYNC_HISTORIES says how many.
"""

import argparse
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from applier import TROUBLES
from control_plane import control_plane
from conversion import WebhookServer
from handler_barrier import HandlerBarrier
from history import History, Stage
from program import ROLES, TIMEOUT_SECONDS, Program
from step_table import STEPS

QUICK_SHARE = 60


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name for name in text.split(",") if name]
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"{', '.join(unknown)} is not one of {', '.join(choices)}")
        return names

    return parse


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the crdsync to test")
    parser.add_argument("--replay", type=int, metavar="NUMBER", help="run only that history, and show each action")
    parser.add_argument("--journals", type=Path, metavar="DIR", help="keep the actions of each failed history there")
    parser.add_argument("--jobs", type=int, default=12, help="how many histories run at once")
    parser.add_argument("--timeout", type=int, default=TIMEOUT_SECONDS, help="the seconds that one apply may take")
    parser.add_argument("--steps", type=some_of(STEPS), default=list(STEPS), help="some of " + ", ".join(STEPS))
    parser.add_argument("--troubles", type=some_of(TROUBLES), default=TROUBLES, help="some of " + ", ".join(TROUBLES))
    return parser.parse_args()


class Tallies:
    def __init__(self) -> None:
        self.outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.troubles: Counter[str] = Counter()
        self.violations: Counter[str] = Counter()

    def add(self, history: History) -> None:
        for step, outcome in history.outcomes:
            self.outcomes[step][outcome] += 1
        self.troubles.update(history.troubles)
        if history.violation:
            self.violations[history.violation.kind] += 1

    def show(self) -> None:
        print("\nCommits, by step and outcome")
        for step, outcomes in sorted(self.outcomes.items()):
            print(f"  {step:32}" + "; ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
        for title, counts in (("Troubles", self.troubles), ("Violations", self.violations)):
            print(title)
            print("\n".join(f"  {name:32}{count}" for name, count in sorted(counts.items())) or "  none")


def report_failure(history: History, seed: int, journals: Path | None) -> None:
    print(f"FAILED seed {seed}, --replay {history.number}, {history.step}: {history.violation}", flush=True)
    if journals:
        journals.mkdir(parents=True, exist_ok=True)
        (journals / f"{seed}-{history.number}.txt").write_text("\n".join(history.journal) + "\n")


def main() -> int:
    arguments = parse_arguments()
    seed = int(os.environ.get("CRDSYNC_SEED", 1))
    replays = arguments.replay is not None
    numbers = [arguments.replay] if replays else range(int(os.environ.get("CRDSYNC_HISTORIES", QUICK_SHARE)))
    if not numbers or not arguments.steps:
        sys.exit("there is nothing to run")
    tallies = Tallies()
    with control_plane() as plane:
        program = Program(arguments.program, plane, arguments.timeout)
        for role in ROLES:
            program.add_role(role)
        barrier, webhook_server = HandlerBarrier(plane), WebhookServer(plane.folder)
        stage = Stage(plane, program, barrier, webhook_server, seed, arguments.steps, set(arguments.troubles), replays)
        began, servers_before = os.times(), plane.cpu_seconds()
        pool = ThreadPoolExecutor(arguments.jobs)
        try:
            for done in as_completed(pool.submit(History(stage, number).run) for number in numbers):
                history = done.result()
                tallies.add(history)
                if history.violation:
                    report_failure(history, seed, arguments.journals)
        finally:
            pool.shutdown(cancel_futures=True)
        ended, servers = os.times(), plane.cpu_seconds() - servers_before
    tallies.show()
    spent = {
        "servers": servers,
        "crdsync": ended.children_user + ended.children_system - began.children_user - began.children_system,
        "test": ended.user + ended.system - began.user - began.system,
    }
    shares = ", ".join(f"{who} {seconds / len(numbers):.2f}" for who, seconds in spent.items())
    print(f"{ended.elapsed - began.elapsed:.0f} s. CPU seconds a history: {shares}")
    failed = tallies.violations.total()
    print(f"{len(numbers) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
