"""Follows a tutorial in a temporary folder with an installed `remit`, and fails if it does not go as the page shows.

It reads a page as crates/cli/tests/it/docs.rs does, but needs no Rust and gives the commands no file of the repository.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

FIRST = Path(__file__).resolve().parents[1] / "docs/tutorials/guard-your-agent.md"


def blocks(page: Path) -> Iterator[tuple[str, str]]:
    """The words after each opening fence, and the block's text."""
    for found in re.finditer(r"^```(.*)\n((?s:.*?))^```$", page.read_text(encoding="utf-8"), re.MULTILINE):
        yield found[1], found[2]


def commands(block: str) -> Iterator[tuple[str, str]]:
    """Each command of a console block, and the output that is shown for it."""
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, shown = re.split(r"(?<!\\)\n", example, maxsplit=1)
        yield command, shown


def matches(shown: str, actual: str) -> bool:
    """Space at the ends of lines does not count, and `...` stands for anything."""
    shown, actual = ("\n".join(line.rstrip() for line in text.strip().splitlines()) for text in (shown, actual))
    pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
    return not shown or re.fullmatch(pattern, actual, re.DOTALL) is not None


def run(command: str, shown: str, folder: Path, environment: dict[str, str]) -> None:
    status = int(command.rpartition("# exits ")[2]) if "# exits " in command else 0
    ran = subprocess.run(
        ["sh", "-c", command],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=120,
    )
    if ran.returncode != status or not matches(shown, ran.stdout):
        sys.exit(f"$ {command}\n--- shown, status {status}\n{shown}--- actual, status {ran.returncode}\n{ran.stdout}")


def follow(page: Path, programs: Path, folder: Path) -> int:
    """Runs the page's commands in order, and counts them."""
    environment = {name: value for name, value in os.environ.items() if not re.match(r"REMIT_|.*_API_KEY$", name)}
    environment |= {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "REMIT_DEPLOYED": "0"}
    count = 0
    for fence, text in blocks(page):
        if name := fence.partition(" file=")[2]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        elif fence == "console":
            for command, shown in commands(text):
                if place := re.fullmatch(r"cd (\S+)", command):
                    folder /= place[1]
                else:
                    run(command, shown, folder, environment)
                count += 1
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("remit", type=Path, help="the installed command")
    parser.add_argument("page", type=Path, nargs="?", default=FIRST, help="by default, the first tutorial")
    given = parser.parse_args()
    programs = given.remit.absolute().parent
    # Otherwise another `remit` on the PATH could pass in this one's place.
    if given.remit.stem != "remit" or not shutil.which("remit", path=programs):
        parser.error(f"{given.remit} is not a command named remit")
    with tempfile.TemporaryDirectory() as folder:
        count = follow(given.page, programs, Path(folder))
    if count == 0:
        sys.exit(f"{given.page} has no commands")
    print(f"{given.page.name}: {count} commands ran as shown with {given.remit}")


if __name__ == "__main__":
    main()
