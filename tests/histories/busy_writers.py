"""Writers that run beside an apply. The model takes a value only when the server's reply shows it stored."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from crd_model import LABEL_BEAT, SPEC_BEAT, STATUS_BEAT, in_status
from field_model import same
from object_model import GIT
from widget_api import WidgetApi
from world import Commit

PAUSE_SECONDS = 0.25


@contextmanager
def busy_writer(api: WidgetApi, commit: Commit, dice: Random) -> Iterator[None]:
    """Keeps editing a label, a status value and a spec value that every revision admits."""
    world, stopped = api.world, threading.Event()
    widgets = [each for each in world.widgets.values() if each.manager != GIT or each.name in commit.git]

    def write() -> None:
        versions = world.revision.served()
        while widgets and not stopped.wait(dice.uniform(0, 2 * PAUSE_SECONDS)):
            widget, field_id = dice.choice(widgets), dice.choice((LABEL_BEAT, SPEC_BEAT, STATUS_BEAT))
            version, value = dice.choice(versions), f"busy{dice.randrange(10**9)}"
            status = in_status(field_id) and world.revision.status_subresource
            reply = api.merge_once(version, widget.name, {field_id: value}, "busy", status)
            if reply.ok and api.values_of(reply.body).get(field_id) == value:
                widget.values[field_id] = value
            elif reply.status >= 500:  # It may or may not have been stored.
                widget.values.pop(field_id, None)
            elif reply.status == 404 and version not in commit.revision.served():
                versions = commit.revision.served() or versions

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stopped.set()
        writer.join()


class Racer:
    """Writes the value that a commit dooms, to a few objects in turn."""

    def __init__(self, api: WidgetApi, commit: Commit, dice: Random) -> None:
        self.api = api
        self.commit = commit
        self.dice = dice
        self.stored = 0
        self.refused = 0
        self.unanswered = 0

    def write(self) -> None:
        assert self.commit.doomed
        world, (field_id, value) = self.api.world, self.commit.doomed
        versions = [name for name in world.revision.served() if field_id in world.revision.version(name).fields]
        status = in_status(field_id) and world.revision.status_subresource
        # An object's own manager would put a value that it declares back.
        widgets = [each for each in world.widgets.values() if each.manager != GIT and field_id not in each.values]
        for widget in widgets[: self.dice.randint(1, 3)] if versions else []:
            reply = self.api.merge_once(self.dice.choice(versions), widget.name, {field_id: value}, "racer", status)
            if reply.ok and same(self.api.values_of(reply.body).get(field_id), value):
                widget.values[field_id] = value
                self.stored += 1
            elif reply.status >= 500:
                self.unanswered += 1
            else:
                self.refused += 1
