import ast
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def sources(folder):
    return list((ROOT / folder).rglob("*.py"))  # does not follow the links


def package_of(path):
    parts = path.relative_to(ROOT).parent.parts
    return parts if parts[0] == "tabrl" else ("tabrl", *parts)


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            package = package_of(path)
            base = package[: len(package) - node.level + 1] if node.level else ()
            yield ".".join([*base, node.module or node.names[0].name])


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    files = sources("tabrl") + sources("solvers") + sources("runners")
    assert {".".join(package_of(path)) for path in files} == set(listed)


def test_imports_run_one_way():
    for path in sources("solvers"):
        ours = [name for name in imports(path) if name.startswith("tabrl")]
        assert all(name.startswith("tabrl.solvers") for name in ours), path
    for path in set(sources("tabrl")) - {ROOT / "tabrl" / "__init__.py"}:
        assert not any(name.startswith("tabrl.runners") for name in imports(path)), path
