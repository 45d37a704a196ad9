"""Applies a commit with `crdsync apply`, amid the troubles that were drawn for it."""

import json
import signal
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

from audit_tail import after_requests
from busy_writers import Racer, busy_writer
from control_plane import Json
from program import ADMIN, ROLES, Program, Result, finish, may
from widget_api import WidgetApi
from world import Commit

TROUBLES = ("busy", "race", "kill", "role")


@dataclass(frozen=True)
class Troubles:
    role: str = ADMIN
    busy: bool = False
    # Each of these is a number of requests that crdsync makes first.
    race_after: int | None = None
    kills_after: tuple[int, ...] = ()
    # This one counts only the requests that write a backup.
    kill_in_backup: int | None = None


class Applier:
    def __init__(
        self, program: Program, api: WidgetApi, folder: Path, tally: Counter[str], note: Callable[[str], None]
    ) -> None:
        self.program = program
        self.api = api
        self.world = api.world
        self.folder = folder
        self.tally = tally
        self.note = note
        # Set when a racing write got no answer, so that the model may lack a value that is stored.
        self.unsure = False

    def draw_troubles(self, commit: Commit, allowed: set[str]) -> Troubles:
        world, dice = self.world, self.world.dice
        role = ADMIN
        # No restricted role may prune, and git's objects need one that may write them.
        if "role" in allowed and commit.git.keys() == world.git().keys() and world.chance(0.25):
            role = dice.choice([name for name in ROLES if not commit.git or may(name, "patch")])
        busy = "busy" in allowed and world.chance(0.3)
        # A value that slips in can be put back only by a process that lives, and may write.
        if "race" in allowed and commit.doomed and may(role, "patch") and world.chance(0.7):
            return Troubles(role, busy, race_after=dice.randint(1, dice.choice((5, 12))))
        kills = dice.choice((1, 1, 2)) if "kill" in allowed and world.chance(0.3) else 0
        return Troubles(role, busy, kills_after=tuple(dice.randint(1, dice.choice((5, 10, 25))) for _ in range(kills)))

    def crd_manifest(self, commit: Commit) -> Json:
        return commit.revision.manifest(self.world.group, self.world.webhook_server.ca_bundle)

    def write_source(self, commit: Commit) -> None:
        objects = [self.api.manifest(each.version, name, each.values) for name, each in commit.git.items()]
        documents = [self.crd_manifest(commit), *objects]
        (self.folder / "all.yaml").write_text("".join(f"---\n{json.dumps(document)}\n" for document in documents))

    def apply(self, commit: Commit, troubles: Troubles, accepts: frozenset[str] = frozenset()) -> Result:
        self.write_source(commit)
        arguments = ["apply", "-f", str(self.folder), "--name", self.world.name, "-n", self.world.name]
        if troubles.role == ADMIN:
            arguments += ["--prune", "--max-prune", "100"]
        for key in sorted(accepts):
            arguments += ["--accept", f"widgets.{self.world.group}:{key}"]
        self.note(f"apply with {troubles}" + (f", accepting {sorted(accepts)}" if accepts else ""))
        self.tally[f"applies as {troubles.role}"] += 1
        # Threads get dice of their own, so that their timing leaves the history's draws alone.
        busy_dice, race_dice = (Random(self.world.dice.random()) for _ in range(2))
        with ExitStack() as beside:
            if troubles.busy:
                self.tally["applies beside a busy writer"] += 1
                beside.enter_context(busy_writer(self.api, commit, busy_dice))
            if count := troubles.kill_in_backup:
                secrets = f"/namespaces/{self.world.name}/secrets"
                self.run_and_kill(arguments, troubles.role, count, secrets, "kills in a backup")
            for count in troubles.kills_after:
                self.run_and_kill(arguments, troubles.role, count, self.world.group, "kills")
            racer = Racer(self.api, commit, race_dice)
            if turn := troubles.race_after:
                beside.enter_context(after_requests(self.audit_log(), self.world.group, turn, racer.write))
            result = finish(self.program.start(arguments, troubles.role))
        self.tally.update({"racing writes stored": racer.stored, "racing writes refused or pruned": racer.refused})
        self.unsure |= racer.unanswered > 0
        if troubles.race_after:
            self.note(f"racing writes of {commit.doomed}: {racer.stored} stored, {racer.refused} not")
        self.note("\n".join((str(result), *result.log.splitlines())))
        return result

    def run_and_kill(self, arguments: list[str], role: str, count: int, about: str, what: str) -> None:
        process = self.program.start(arguments, role)
        with after_requests(self.audit_log(), about, count, process.kill):
            result = finish(process)
        landed = result.code == -signal.SIGKILL
        self.tally[f"{what} that landed" if landed else f"{what} that came too late"] += 1
        self.note(f"killed after {count} requests" if landed else f"ended before the kill: {result}")

    def audit_log(self) -> Path:
        return self.api.plane.folder / "audit.log"
