"""The fixtures `remit_stub` and `remit_proxy`. pytest finds them through the wheel's entry point."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from .command import binary
from .types import Json

# Remit runs this as its command. It reports the environment that Remit gave it, and lives until its input closes.
# So the test gets just what `remit stub -- pytest` would, and the server ends even if pytest is killed.
_REPORTER = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Server:
    """A stand-in or a proxy that runs until the test ends."""

    # The base URL with `/v1`, as OpenAI's SDKs take it.
    url: str
    # The base URL without it, as Anthropic's take it.
    origin: str
    api_key: str
    _command: Sequence[str]
    _store: str

    def runs(self) -> list[Json]:
        """The proxy's log of this test's requests, oldest first. A stand-in logs nothing."""
        environment = {**os.environ, "REMIT_STORE": self._store}
        ran = subprocess.run([*self._command, "log", "--json"], env=environment, stdout=subprocess.PIPE, check=True)
        return [json.loads(line) for line in ran.stdout.splitlines()]


@dataclass(frozen=True)
class _Starter:
    _stack: ExitStack
    _monkeypatch: pytest.MonkeyPatch
    _folders: pytest.TempPathFactory

    def _start(self, arguments: list[str], project: Folder | None) -> Server:
        __tracebackhide__ = True
        command = [str(binary())] + ([] if project is None else ["--project", str(Path(project).resolve())])
        # With a store of its own, a test neither sees another's pauses and quotas nor touches the project's store.
        folder = self._folders.mktemp("remit")
        log, store = folder / "stderr.log", f"sqlite:{folder / 'remit.db'}"
        before = {**os.environ, "REMIT_STORE": store}
        with log.open("wb") as errors:
            words = [*command, *arguments, "--", sys.executable, "-I", "-S", "-c", _REPORTER]
            process = subprocess.Popen(words, env=before, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        self._stack.callback(_stop, process, log)
        report = process.stdout.readline() if process.stdout else b""
        if not report:
            process.wait()
            pytest.fail(f"`remit {arguments[0]}` did not start:\n{_text(log)}", pytrace=False)
        after: dict[str, str] = json.loads(report)
        for name in before.keys() - after.keys():
            self._monkeypatch.delenv(name)
        for name, value in after.items() - before.items():
            self._monkeypatch.setenv(name, value)
        return Server(after["OPENAI_BASE_URL"], after["ANTHROPIC_BASE_URL"], after["OPENAI_API_KEY"], command, store)


class StartStub(_Starter):
    """The type of `remit_stub`."""

    def __call__(self, *, project: Folder | None = None, stub: str | None = None) -> Server:
        return self._start(["stub", *_options(stub=stub)], project)


class StartProxy(_Starter):
    """The type of `remit_proxy`."""

    def __call__(
        self,
        assistant: str,
        *,
        project: Folder | None = None,
        stub: str | None = None,
        actor: str | None = None,
        roles: Sequence[str] = (),
        tenant: str | None = None,
        shadow: bool = False,
    ) -> Server:
        # A bare `--stub` outranks REMIT_LIVE, so no test reaches a real model.
        arguments = ["proxy", assistant, f"--stub={stub}" if stub else "--stub", *_options(actor=actor, tenant=tenant)]
        arguments += [f"--role={role}" for role in roles] + (["--shadow"] if shadow else [])
        return self._start(arguments, project)


@pytest.fixture
def remit_stub(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> Iterator[StartStub]:
    """Call it to serve a project's scripts, and to point the SDKs' environment variables at them."""
    with ExitStack() as stack:
        yield StartStub(stack, monkeypatch, tmp_path_factory)


@pytest.fixture
def remit_proxy(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> Iterator[StartProxy]:
    """Call it with an assistant's name to do as `remit_stub` does, with that contract in front of the scripts."""
    with ExitStack() as stack:
        yield StartProxy(stack, monkeypatch, tmp_path_factory)


def _options(**given: str | None) -> list[str]:
    return [f"--{name}={value}" for name, value in given.items() if value is not None]


def _text(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace")


def _stop(process: subprocess.Popen[bytes], log: Path) -> None:
    try:
        process.communicate(timeout=10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
    # pytest shows this beside a test that fails.
    sys.stderr.write(_text(log))
