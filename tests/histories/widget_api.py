"""Requests for one history's objects, in terms of the model's values."""

from control_plane import CRDS, ControlPlane, Json, Reply
from field_model import Values
from world import World


class WidgetApi:
    def __init__(self, plane: ControlPlane, world: World) -> None:
        self.plane = plane
        self.world = world
        self.crd_path = f"{CRDS}/widgets.{world.group}"

    def path(self, version: str, name: str = "") -> str:
        return f"/apis/{self.world.group}/{version}/namespaces/default/widgets/{name}".rstrip("/")

    def manifest(self, version: str, name: str, values: Values) -> Json:
        body: Json = {"spec": {}, **self.world.dialects[version].encode(values)}
        body["metadata"] |= {"name": name, "namespace": "default"}
        return {"apiVersion": f"{self.world.group}/{version}", "kind": "Widget", **body}

    def values_of(self, item: Json) -> Values:
        return self.world.dialects[item["apiVersion"].split("/")[1]].decode(item)

    def list(self, version: str) -> Reply:
        # With a limit, the server reads etcd while its cache is still filling, and doesn't answer 429.
        return self.plane.request("GET", self.path(version) + "?limit=100")

    def apply(self, version: str, name: str, values: Values, manager: str) -> Reply:
        return self.plane.apply(self.path(version, name), self.manifest(version, name, values), manager)

    def merge(self, version: str, name: str, values: Values, manager: str, status: bool = False) -> Reply:
        return self.plane.merge(*self.merge_request(version, name, values, status), manager)

    def merge_once(self, version: str, name: str, values: Values, manager: str, status: bool = False) -> Reply:
        path, body = self.merge_request(version, name, values, status)
        return self.plane.request_once("PATCH", f"{path}?fieldManager={manager}", body, "merge-patch+json")

    def merge_request(self, version: str, name: str, values: Values, status: bool) -> tuple[str, Json]:
        return self.path(version, name) + ("/status" if status else ""), self.world.dialects[version].encode(values)

    def delete(self, version: str, name: str) -> Reply:
        return self.plane.request("DELETE", self.path(version, name))
