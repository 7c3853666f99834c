#!/usr/bin/env python3
"""Stands in for cargo under maturin, and answers its build with the binary that PREBUILT names.

maturin builds the command alone. That gives some crates other features than the tests' build does, so cargo would
compile most of the workspace again.
"""

import json
import os
import subprocess
import sys

if sys.argv[1] != "rustc":
    os.execvp("cargo", ["cargo", *sys.argv[1:]])

workspace = json.loads(subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version", "1"]))
package = next(package for package in workspace["packages"] if package["name"] == "remitrun")
artifact = {
    "reason": "compiler-artifact",
    "package_id": package["id"],
    "manifest_path": package["manifest_path"],
    "target": next(target for target in package["targets"] if target["kind"] == ["bin"]),
    "profile": {"opt_level": "0", "debuginfo": 0, "debug_assertions": True, "overflow_checks": True, "test": False},
    "features": [],
    "filenames": [os.environ["PREBUILT"]],
    "executable": os.environ["PREBUILT"],
    "fresh": True,
}
print(json.dumps(artifact))
