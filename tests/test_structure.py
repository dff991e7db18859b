"""What keeps the source easy to follow and to move."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest_msd

TESTS = Path(__file__).parent
PACKAGE = Path(pytest_msd.__file__).parent


def parse_package():
    """Return the syntax tree of each module, by its full name."""
    trees = {}
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        trees[".".join(parts).removesuffix(".__init__")] = ast.parse(path.read_bytes())
    return trees


def list_imports(node):
    """Yield each module and name that a tree imports when it runs, however late."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield node.module, alias.name
    for child in ast.iter_child_nodes(node):
        yield from list_imports(child)


def test_only_the_support_module_imports_private_names():
    offenders = {
        path.relative_to(TESTS).as_posix()
        for path in TESTS.rglob("*.py")
        for module, _ in list_imports(ast.parse(path.read_bytes()))
        if module.startswith("pytest_msd.")
    }
    assert offenders == {"support.py"}


def test_no_modules_import_each_other():
    trees = parse_package()
    graph = defaultdict(set)
    for name, tree in trees.items():
        for module, imported in list_imports(tree):
            graph[name].add(f"{module}.{imported}" if f"{module}.{imported}" in trees else module)
    # This raises CycleError, which names the cycle.
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for name, tree in parse_package().items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(name)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
