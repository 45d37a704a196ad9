"""Every kind of step, and how often it is drawn."""

from collections.abc import Callable, Iterator

import field_steps
import version_steps
from world import Commit, World

Step = Callable[[World], Iterator[Commit]]

# A step that few worlds allow weighs more.
WEIGHTS: dict[Step, int] = {
    field_steps.edit_git: 2,
    field_steps.add_field: 3,
    field_steps.remove_field: 7,
    field_steps.remove_status_field: 2,
    field_steps.retype_field: 3,
    field_steps.retype_status_field: 2,
    field_steps.return_with_another_type: 3,
    field_steps.tighten: 4,
    field_steps.tighten_status: 2,
    field_steps.add_rule: 6,
    field_steps.add_status_rule: 2,
    field_steps.default_against_rule: 2,
    field_steps.relax: 8,
    field_steps.require_field: 2,
    field_steps.add_default: 1,
    field_steps.change_default: 3,
    field_steps.change_list_type: 3,
    field_steps.toggle_scale: 2,
    field_steps.toggle_status_subresource: 1,
    version_steps.add_version: 2,
    version_steps.add_narrower_version: 3,
    version_steps.add_converted_version: 4,
    version_steps.add_lossy_version: 5,
    version_steps.add_version_before_its_webhook: 9,
    version_steps.move_webhook: 12,
    version_steps.remove_webhook: 5,
    version_steps.switch_storage: 3,
    version_steps.toggle_served: 4,
    version_steps.serve_nothing: 1,
    version_steps.retire_version: 7,
    version_steps.upgrade_then_retire: 3,
    version_steps.replace_version: 7,
    version_steps.roll_back: 12,
}
STEPS = {step.__name__.replace("_", "-"): step for step in WEIGHTS}
