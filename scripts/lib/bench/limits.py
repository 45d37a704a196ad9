"""The memory that it takes to reach each limit on input."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import manifests

MIB = 1 << 20
Files = Iterator[str]


def head(name: str) -> str:
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\n"


def megabyte(name: str) -> str:
    return head(name) + f"data: {{text: {'x' * (MIB - 200)}}}\n"


def small_json(count: int, name: str = "c") -> list[str]:
    return [json.dumps(manifests.config_map(f"{name}{n}") | {"data": {f"k{k}": "v" for k in range(80)}}) for n in range(count)]


def as_list(items: list[str]) -> str:
    return '{"apiVersion": "v1", "kind": "List", "items": [' + ",".join(items) + "]}"


INPUTS: dict[str, Callable[[], Files]] = {
    "127 MiB of objects in small files": lambda: (megabyte(f"c{n}") for n in range(127)),
    "127 MiB of objects in one file": lambda: iter(["---\n".join(megabyte(f"c{n}") for n in range(127))]),
    "100,000 objects in one stream of JSON": lambda: iter(["\n".join(small_json(100_000))]),
    "500 MiB of objects in small files": lambda: (megabyte(f"c{n}") for n in range(500)),
    "500 MiB of objects in four files": lambda: ("---\n".join(megabyte(f"c{f}-{n}") for n in range(125)) for f in range(4)),
    "100,001 objects": lambda: iter(["---\n".join(head(f"c{n}") for n in range(100_001))]),
    "One text of 127 MiB": lambda: iter([head("c") + "text: " + "x" * (127 * MIB) + "\n"]),
    "A List with over 2,000,000 values": lambda: iter([as_list(small_json(100_000))]),
    "Two Lists of nearly 2,000,000 values": lambda: (as_list(small_json(11_500, name)) for name in "ab"),
    "Two documents of nearly 2,000,000 empty maps": lambda: (head(f"c{n}") + "list: [" + "{}," * 1_999_000 + "]\n" for n in range(2)),
    "Aliases in 20 small files": lambda: (head(f"c{n}") + f"s: &s {'x' * 10_000}\nl: [{'*s,' * 1500}]\n" for n in range(20)),
}


def report(scratch: Path) -> None:
    """A diff of the source with itself holds two revisions, as an agent does while it reads a commit."""
    print("| source | result | seconds | peak MiB |\n|" + " --- |" * 4)
    folder, figures = scratch / "source", scratch / "time"
    for name, files in INPUTS.items():
        folder.mkdir()
        for number, text in enumerate(files()):
            (folder / f"{number}.yaml").write_text(text)
        command = ["time", "--quiet", "--format=%e %M", f"--output={figures}", "crdsync", "diff", "-f", str(folder), "--base", str(folder)]
        result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
        if result.returncode != 0 and "limit" not in result.stderr:
            raise RuntimeError(f"{name}: exit code {result.returncode}: {result.stderr[-500:]}")
        seconds, peak_kib = map(float, figures.read_text().split())
        print(f"| {name} | {'refused' if result.returncode else 'read twice'} | {seconds:.1f} | {peak_kib / 1024:.0f} |", flush=True)
        shutil.rmtree(folder)
