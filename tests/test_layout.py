"""Imports point one way, and go round in no circle."""

import ast
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from rinkcast.console import RINKCAST

ROOT = Path(__file__).parents[1]
KAFKA = {"aiokafka", "faust"}
FORBIDDEN = {
    "streaming.recorder": {"streaming.worker", "streaming.gateway", "streaming.sources", "engines"},
    "hockey": {"engines", "trainer", "streaming", "rinkcast", "torch", *KAFKA},
    "engines": {"trainer", "streaming", "rinkcast", *KAFKA},
    "trainer": {"streaming", "rinkcast", *KAFKA},
    "streaming": {"trainer", "rinkcast", "torch", "engines.network"},
    "streaming.kafka": {"streaming.scoring", "streaming.worker", "streaming.gateway", "engines"},
    "streaming.scoring": {"streaming.kafka", "streaming.worker", "streaming.gateway", *KAFKA},
    "streaming.models": {"streaming.worker", "streaming.gateway", "streaming.sources"},
    "streaming.worker": {"streaming.sources", "streaming.gateway"},
    "streaming.sources": {"streaming.worker", "streaming.gateway"},
    "streaming.gateway": {"streaming.worker", "streaming.sources"},
    "rinkcast": {"tests", "benchmarks"},
}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in FORBIDDEN
    for path in (ROOT / package).rglob("*.py")
}


def imports(module):
    """Those inside functions too."""
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in FILES else node.module


def within(module, packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_point_one_way(package):
    pairs = [(one, name) for one in FILES if within(one, [package]) for name in imports(one)]
    assert pairs
    assert [pair for pair in pairs if within(pair[1], FORBIDDEN[package])] == []


def test_no_imports_go_round_in_a_circle():
    graph = {module: set(imports(module)) & FILES.keys() for module in FILES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(FILES)


def test_a_child_process_passes_over_the_working_directory(tmp_path):
    for package in ("streaming", "rinkcast", "hockey"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('the user\\'s own')")
    done = subprocess.run([*RINKCAST, "schema"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
