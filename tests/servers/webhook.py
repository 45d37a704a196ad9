#!/usr/bin/env python3
"""TLS webhooks on loopback. Usage: webhook.py CERTIFICATE KEY PORT [ADDRESS]

/convert   converts between v1, which has spec.color, and v2, which has spec.colour. It refuses "plaid".
/NAME      converts as CONVERTERS says. Any other name refuses every object.
/NAME/mute does the same for the API server, but fails when crdsync sends it an object.
/NAME/deaf does the same for crdsync, but fails when the API server calls it.
/NAME/outage-N  answers N calls of crdsync, fails the three attempts of its next call, and then answers again.
/drop-from-v1-to-v2  drops spec.color in that one conversion, and likewise for any other two versions.
/drop-sized-from-v1-to-v2  drops it only if spec.size is above 0.
/flip-from-v1-to-v2  negates spec.size instead, so that a second such conversion undoes the first.
/gardener  refuses to delete what lacks Gardener's confirmation.

Each request's path and User-Agent are printed.
"""

import itertools
import json
import ssl
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Object = dict[str, Any]
Converter = Callable[[Object, bool], object]


def renaming(in_v1: str, in_v2: str) -> Converter:
    def convert(item: Object, upwards: bool) -> None:
        old, new = (in_v1, in_v2) if upwards else (in_v2, in_v1)
        item["spec"] = {new if key == old else key: value for key, value in item["spec"].items()}

    return convert


def stashing_notes(names: dict[str, str], brittle: bool) -> Converter:
    """Each of spec.parts may have a note, which `names` names by version. Other versions keep the notes in an annotation.

    A brittle stash is ignored once the list has another length.
    """

    def convert(item: Object, upwards: bool) -> None:
        annotations = item["metadata"].setdefault("annotations", {})
        parts = item["spec"].get("parts", [])
        stash = json.loads(annotations.pop("notes", "{}"))
        notes = {} if brittle and len(stash) != len(parts) else stash
        notes = {part["name"]: part.pop("note", None) or part.pop("remark", None) or notes.get(part["name"]) for part in parts}
        name = names.get(item["apiVersion"][-2:])
        for part in parts:
            if name and notes[part["name"]]:
                part[name] = notes[part["name"]]
        if not name and any(notes.values()):
            annotations["notes"] = json.dumps(notes)

    return convert


def stash_notes_by_position(item: Object, upwards: bool) -> None:
    """v2 has no field for a note. Its stash also has the size, so the stash differs after each edit."""
    annotations = item["metadata"].setdefault("annotations", {})
    stashed = json.loads(annotations.pop("notes", "{}")).get("notes", [])
    parts = item["spec"].get("parts", [])
    notes = [
        part.pop("note", None) or part.pop("remark", None) or note for part, note in zip(parts, stashed + [None] * len(parts))
    ]
    if upwards:
        annotations["notes"] = json.dumps({"notes": notes, "size": item["spec"].get("size")})
    for part, note in zip(parts, notes):
        if note and not upwards:
            part["note" if item["apiVersion"].endswith("/v1") else "remark"] = note


def color_as_label(item: Object, upwards: bool) -> None:
    """v1 has a label for the spec.color of v2."""
    labels = item["metadata"].setdefault("labels", {})
    source, target = (labels, item["spec"]) if upwards else (item["spec"], labels)
    if "color" in source:
        target["color"] = source.pop("color")


def list_to_map(item: Object, upwards: bool) -> None:
    """spec.pairs is a list of names and values in v1, and a map in v2."""
    pairs = item["spec"].pop("pairs", None)
    if pairs and upwards:
        item["spec"]["pairs"] = {pair["name"]: pair["value"] for pair in pairs}
    elif pairs:
        item["spec"]["pairs"] = [{"name": name, "value": value} for name, value in sorted(pairs.items())]


def stash_size(item: Object, upwards: bool) -> None:
    annotations = item["metadata"].setdefault("annotations", {})
    if upwards and "size" in item["spec"]:
        annotations["size"] = str(item["spec"].pop("size"))
    elif not upwards and "size" in annotations:
        item["spec"]["size"] = int(annotations.pop("size"))


def merge_fields(item: Object, upwards: bool) -> None:
    item["spec"] = {"both": json.dumps(item["spec"])} if upwards else json.loads(item["spec"]["both"])


def prefer_alias(item: Object, upwards: bool) -> None:
    if "alias" in item["spec"]:
        item["spec"]["color"] = item["spec"].pop("alias")


def mirror_size(item: Object, upwards: bool) -> None:
    """v2 shows the size under two names, and the new one wins."""
    if upwards:
        item["spec"]["replicas"] = item["spec"]["size"]
    else:
        item["spec"]["size"] = item["spec"].pop("replicas")


def drop_color_if_annotated(item: Object, upwards: bool) -> None:
    if "colorless" in item["metadata"].get("annotations", {}):
        item["spec"].pop("color", None)


def invert_switch(item: Object, upwards: bool) -> None:
    """v2 has spec.enabled, and v1 has spec.disabled only if that is true."""
    if upwards:
        item["spec"]["enabled"] = not item["spec"].pop("disabled", False)
    elif not item["spec"].pop("enabled", True):
        item["spec"]["disabled"] = True


def switch_as_policy(item: Object, upwards: bool) -> None:
    """v2 has spec.policy, and v1 has spec.purge only if that is true."""
    if upwards:
        item["spec"]["policy"] = "Delete" if item["spec"].pop("purge", False) else "Retain"
    elif item["spec"].pop("policy", "") == "Delete":
        item["spec"]["purge"] = True


def tag_as_union(item: Object, upwards: bool) -> None:
    """v1 has spec.backend, and v2 keeps spec.color and spec.size in a field of that name."""
    spec = item["spec"]
    if upwards:
        item["spec"] = {spec.pop("backend"): spec} if "backend" in spec else {}
    else:
        item["spec"] = next(({"backend": backend, **fields} for backend, fields in spec.items()), {})


CONVERTERS: dict[str, Converter] = {
    "alias": prefer_alias,
    "convert": renaming("color", "colour"),
    "same": lambda item, upwards: None,
    "same-elsewhere": lambda item, upwards: None,
    "stash": stash_size,
    "merge": merge_fields,
    "rename-group": renaming("old", "new"),
    "notes": stashing_notes({"v1": "note", "v3": "remark"}, brittle=False),
    "brittle-notes": stashing_notes({"v1": "note", "v3": "remark"}, brittle=True),
    "brittle-notes-of-v3": stashing_notes({"v3": "remark"}, brittle=True),
    "notes-by-position": stash_notes_by_position,
    "color-as-label": color_as_label,
    "list-to-map": list_to_map,
    "durations": lambda item, upwards: item["spec"].get("color") == "5m" and item["spec"].update(color="5m0s"),
    "invert": invert_switch,
    "policy": switch_as_policy,
    "union": tag_as_union,
    "mirror": mirror_size,
    "colorless": drop_color_if_annotated,
    "sort-tags": lambda item, upwards: item["spec"]["tags"].sort(),
    "omit-empty": lambda item, upwards: item.update(spec={key: value for key, value in item["spec"].items() if value}),
    "scale": lambda item, upwards: item["spec"].update(size=int(item["spec"].get("size", 0) * (10 if upwards else 0.1))),
    "zero": lambda item, upwards: item["spec"].update(size=0),
    "cut": lambda item, upwards: item["spec"].update(color=item["spec"]["color"][:2]),
    "first-tag": lambda item, upwards: item["spec"].update(tags=item["spec"]["tags"][:1]),
    "drop": lambda item, upwards: item["spec"].pop("color", None),
    "drop-downwards": lambda item, upwards: upwards or item["spec"].pop("color", None),
    "drop-upwards": lambda item, upwards: upwards and item["spec"].pop("color", None),
    "drop-status": lambda item, upwards: item.pop("status", None),
}


def respond(path: str, request: Object) -> Object:
    name = path.removeprefix("/").partition("/")[0]
    if name != "gardener":
        objects = request["objects"]
        convert = CONVERTERS.get("same" if name.startswith(("drop-from-", "drop-sized-from-", "flip-from-")) else name)
        if convert is None or any(item.get("spec", {}).get("color") == "plaid" for item in objects):
            return {"result": {"status": "Failure", "message": "plaid is no colour"}}
        for item in objects:
            item.setdefault("spec", {})
            pair = f"from-{item['apiVersion'][-2:]}-to-{request['desiredAPIVersion'][-2:]}"
            if name == f"drop-{pair}" or (name == f"drop-sized-{pair}" and item["spec"].get("size", 0) > 0):
                item["spec"].pop("color", None)
            if name == f"flip-{pair}":
                item["spec"]["size"] *= -1
            item["apiVersion"] = request["desiredAPIVersion"]
            convert(item, item["apiVersion"].endswith("/v2"))
        return {"result": {"status": "Success"}, "convertedObjects": objects}
    annotations = request["oldObject"]["metadata"].get("annotations", {})
    return {"allowed": annotations.get("confirmation.gardener.cloud/deletion") == "true"}


CALLS: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)


def is_in_outage(path: str) -> bool:
    _, marker, start = path.partition("/outage-")
    return bool(marker) and 0 <= next(CALLS[path]) - int(start) < 3


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        sys.stdout.write(f"{self.path} {self.headers['User-Agent']}\n")
        sys.stdout.flush()
        path = self.path.split("?")[0]
        from_crdsync = "crdsync/" in self.headers["User-Agent"]
        if path.endswith("/mute") and request["objects"] and from_crdsync:
            return self.send_error(500)
        if from_crdsync and is_in_outage(path):
            return self.send_error(503)
        if path.endswith("/deaf") and not from_crdsync:
            return self.send_error(500)
        review["response"] = {"uid": request["uid"], **respond(path, request)}
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main() -> None:
    certificate, key, port, address = [*sys.argv[1:], "127.0.0.1"][:4]
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = Server((address, int(port)), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    print(server.server_port, flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
