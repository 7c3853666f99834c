#!/usr/bin/env python3
"""Shows that switching off any one of the referee's checks makes a test fail.

Every check is a function named `check_*` that returns `Checked`. In a temporary copy of the crate, each
gets a first line that passes everything when an environment variable names it. The copy is built once,
against the dependencies that cargo has built, and the tests are run for each check until one fails.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = ROOT / "crates" / "referee"
PACKAGE = "remitrun-referee"
SWITCH = "REMIT_CHECK_OFF"
CHECK = re.compile(r"\bfn (check_\w+)[^{;]*?->\s*Checked\b[^{;]*\{")


def add_switches(source: Path) -> list[str]:
    """Patches every check under `source`, and returns their names."""
    names: list[str] = []

    def switch(match: re.Match[str]) -> str:
        name = f"{path.relative_to(source).with_suffix('')}::{match[1]}"
        names.append(name)
        return f'{match[0]} if std::env::var("{SWITCH}").is_ok_and(|off| off == "{name}") {{ return Ok(()); }}'

    for path in sorted(source.rglob("*.rs")):
        text, patched = CHECK.subn(switch, path.read_text(encoding="utf-8"))
        if patched != text.count("fn check_"):
            sys.exit(f"a check in `{path.name}` does not return `Checked`, so it cannot be switched off")
        path.write_text(text, encoding="utf-8")
    if not names or len(set(names)) < len(names):
        sys.exit("there must be checks, and no two in a file may share a name")
    return names


def cargo(*arguments: str) -> str:
    command = [os.environ.get("CARGO", "cargo"), *arguments]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def dependencies(workspace: bool) -> list[str]:
    """The options that give rustc the crate's dependencies."""
    packages = json.loads(cargo("metadata", "--no-deps", "--format-version=1"))["packages"]
    own = next(package for package in packages if package["name"] == PACKAGE)
    wanted = {dependency["name"].replace("-", "_") for dependency in own["dependencies"]}
    selection = "--workspace" if workspace else f"--package={PACKAGE}"
    lines = cargo("test", selection, "--no-run", "--message-format=json-render-diagnostics").splitlines()
    built = [message for message in map(json.loads, lines) if message["reason"] == "compiler-artifact"]

    folders, libraries = set(), {}
    # A library may be built twice, and then the build with fewer features is a build script's.
    for artifact in sorted(built, key=lambda artifact: len(artifact["features"])):
        files = [Path(file) for file in artifact["filenames"]]
        folders |= {file.parent for file in files if file.suffix in (".rlib", ".rmeta", ".so", ".dylib")}
        if artifact["target"]["name"] in wanted and (rust := [f for f in files if f.suffix in (".rlib", ".rmeta")]):
            libraries[artifact["target"]["name"]] = rust
    options = [f"-Ldependency={folder}" for folder in folders]
    return options + [f"--extern={name}={file}" for name, files in libraries.items() for file in files]


def build(copy: Path, options: list[str]) -> Path:
    rustc = ["rustc", "--edition=2024", "--cap-lints=allow", *options]
    name, library, tests = PACKAGE.replace("-", "_"), copy / "libreferee.rlib", copy / "it"
    for arguments in (
        ["--crate-type=lib", f"--crate-name={name}", str(copy / "src/lib.rs"), "-o", str(library)],
        ["--test", f"--extern={name}={library}", str(copy / "tests/it/main.rs"), "-o", str(tests)],
    ):
        subprocess.run([*rustc, *arguments], cwd=ROOT, check=True)
    return tests


def first_failure(tests: Path, off: str, selection: list[str]) -> str | None:
    command, variables = [str(tests), *selection], {**os.environ, SWITCH: off}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout
        for line in run.stdout:
            if failed := re.fullmatch(r"test (\S+) \.\.\. FAILED\n", line):
                run.kill()
                return failed[1]
    if run.returncode:
        sys.exit(f"the tests broke down with `{off}` off")
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", action="store_true", help="reuse a build of the whole workspace")
    parser.add_argument("--random", action="store_true", help="use the random runs in place of the examples")
    options = parser.parse_args()
    selection = ["random::"] if options.random else ["--skip", "random::"]

    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(CRATE, Path(folder) / "referee"))
        checks = add_switches(copy / "src")
        tests = build(copy, dependencies(options.workspace))
        if failed := first_failure(tests, "nothing", selection):
            sys.exit(f"with every check on, this fails already: {failed}")
        noticed = 0
        for check in checks:
            failed = first_failure(tests, check, selection)
            noticed += bool(failed)
            print(f"{check:44} {failed or 'NOT NOTICED'}", flush=True)
    print(f"{noticed} of {len(checks)} checks are noticed when switched off")
    return int(noticed < len(checks))


if __name__ == "__main__":
    sys.exit(main())
