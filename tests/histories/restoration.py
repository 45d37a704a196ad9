"""Puts backups back with `crdsync restore`, which is killed on the way now and then."""

from applier import Applier
from checks import Violation
from program import ADMIN


def backups_of(applier: Applier) -> list[str]:
    """Newest first."""
    result = applier.program.run(["backups", "-n", applier.world.name])
    if result.code != 0:
        raise Violation("backups-unlisted", str(result))
    return [backup["name"] for backup in result.report["backups"]]


def restore(applier: Applier, name: str, may_kill: bool) -> None:
    world = applier.world
    arguments = ["restore", name, "-n", world.name]
    for _ in range(world.dice.choice((0, 1, 1, 2)) if may_kill else 0):
        applier.run_and_kill(arguments, ADMIN, world.dice.randint(2, 6), world.group, "kills of a restore")
    result = applier.program.run(arguments)
    applier.note(f"restore {name}: {result}")
    if result.code != 0:
        raise Violation("restore-failed", str(result))
    again = applier.program.run([*arguments, "--dry-run"])
    if again.code != 0:
        raise Violation("restore-unfinished", str(again))
    applier.tally["backups restored"] += 1
