"""Waits until the API server's handlers use every CRD as it is stored now."""

import threading

from control_plane import CRDS, ControlPlane, Json, wait_until

GROUP = "barrier.histories.test"
OBJECT = f"/apis/{GROUP}/v1/barriers/only"


class HandlerBarrier:
    """The server replaces handlers in the order of the CRD writes. So once a later write to a CRD of our own shows,
    here as a default that an object reads, all earlier ones do."""

    def __init__(self, plane: ControlPlane) -> None:
        self.plane = plane
        self.lock = threading.Lock()
        self.begun = self.finished = 0
        self.write({"type": "integer"})
        only = {"apiVersion": f"{GROUP}/v1", "kind": "Barrier", "metadata": {"name": "only"}}
        wait_until(lambda: plane.apply(OBJECT, only, "test").ok, "the barrier's CRD is served")

    def wait(self) -> None:
        needed = self.begun + 1
        with self.lock:
            if self.finished >= needed:  # Another history's turn began after this call, and serves both.
                return
            self.begun = turn = self.begun + 1
            self.write({"type": "integer", "default": turn})
            wait_until(lambda: self.plane.request("GET", OBJECT).body.get("turn") == turn, "the handlers catch up")
            self.finished = turn

    def write(self, turn: Json) -> None:
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"turn": turn}}}
        crd = {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"barriers.{GROUP}"},
            "spec": {
                "group": GROUP,
                "scope": "Cluster",
                "names": {"plural": "barriers", "kind": "Barrier"},
                "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
            },
        }
        self.plane.apply(f"{CRDS}/barriers.{GROUP}", crd, "test").expect_ok()
