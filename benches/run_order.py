"""Writes the linker script that keeps together the code that a run executes. It needs valgrind.

    cargo rustc --release -p remitrun --bin remit -- -C strip=none
    python3 benches/run_order.py target/release/remit > crates/cli/run_order.ld
"""

import argparse
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support import JOBS, PROJECT, check, mock, request, sample

# A name is cut short, so that the script outlasts ordinary changes to the code.
SEGMENTS, CHARACTERS = 3, 80
SCRIPT = """\
/* Written by benches/run_order.py. See docs/performance.md. */
SECTIONS {{
.text.run : {{ *(
.text._R*
.text.unlikely.*
{patterns}
) }}
}} INSERT AFTER .text;"""


def executed(remit: str, project: Path, url: str) -> Iterator[str]:
    requests, profile = project / "all.jsonl", project / "callgrind.out"
    requests.write_bytes(b"".join(map(request, JOBS)) * 10)
    valgrind = [shutil.which("valgrind") or "valgrind", "--quiet", "--tool=callgrind", "--demangle=no"]
    valgrind += ["--compress-strings=no", f"--callgrind-out-file={profile}"]
    for source in ("-", str(requests)):
        command = [*valgrind, remit, "run", "--batch", source, "--live", "--project", str(project)]
        check(subprocess.check_output(command, input=requests.read_bytes(), env={"MOCK_URL": url}).splitlines())
        yield from re.findall(r"^fn=(_ZN[^'\s]+)", profile.read_text(), re.MULTILINE)


def stem(symbol: str) -> str:
    """The first segments of a mangled path, without its hash."""
    ends = [len("_ZN")]
    while length := re.match(r"\d+", symbol[ends[-1] :]):
        ends.append(ends[-1] + length.end() + int(length[0]))
    return symbol[: min(ends[:-1][: SEGMENTS + 1][-1], CHARACTERS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remit", help="the command, built with --release and its symbols")
    remit = parser.parse_args().remit
    with tempfile.TemporaryDirectory() as folder:
        project = Path(shutil.copytree(PROJECT, Path(folder) / "support"))
        with mock(remit, project) as url:
            sample(remit, project, url, "support", 1)  # Makes the store and the index.
            stems = sorted(set(map(stem, executed(remit, project, url))))
    assert stems, "the command has no symbols"
    print(SCRIPT.format(patterns="\n".join(f".text.{each}*" for each in stems)))


if __name__ == "__main__":
    main()
