"""`remit init --from` on files that others wrote: FastAPI's, and public ones from REMIT_TEST_OPENAPI."""

import datetime
import decimal
import enum
import json
import os
import socket
import subprocess
import threading
from pathlib import Path
from typing import Annotated, Literal

import pytest
import uvicorn
import yaml
from fastapi import Cookie, Depends, FastAPI, Form, Header, Query, UploadFile
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

REMIT = os.environ.get("REMIT", str(Path(__file__).resolve().parents[4] / "target/debug/remit"))
METHODS = {"get", "put", "post", "delete", "patch", "head", "options", "trace"}


def remit(folder, *args, stdin="", **variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("REMIT_", "API_"))}
    env = kept | {"REMIT_DEPLOYED": "0"} | variables
    return subprocess.run([REMIT, *args], cwd=folder, env=env, input=stdin, text=True, capture_output=True, check=False)


def imported(source, folder):
    """The tools of a project that passes `check`, and the notes. Each operation is one or the other."""
    init = remit(folder, "init", "--from", str(source))
    notes = [line for line in init.stderr.splitlines() if "is left out: " in line]
    tools = {}
    if "no operation that can be a tool" not in init.stderr:
        assert init.returncode == 0, init.stderr
        check = remit(folder, "check")
        assert check.returncode == 0, check.stderr
        tools = yaml.safe_load((folder / "remit.yaml").read_text())["tools"]
    assert all((tool["effect"] == "read") == (tool["http"]["method"] == "GET") for tool in tools.values())

    text = source.read_text()
    file = json.loads(text) if source.suffix == ".json" else yaml.load(text, yaml.CBaseLoader)
    items = file.get("paths", {}).values()
    if not any("$ref" in item for item in items):
        operations = sum(len(METHODS & item.keys()) for item in items)
        assert len(tools) + len(notes) == operations + len(file.get("webhooks", {}))
    return tools, notes


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Card(BaseModel):
    kind: Literal["card"]
    last_four: str = Field(pattern=r"^\d{4}$")


class Cash(BaseModel):
    kind: Literal["cash"]


class Line(BaseModel):
    size: Size
    parts: list["Line"] = []


class Order(BaseModel):
    id: int
    lines: list[Line]
    total: decimal.Decimal = Field(gt=0)
    payment: Annotated[Card | Cash, Field(discriminator="kind")]
    due: datetime.date | None = None


def shop(got):
    app = FastAPI()

    @app.get("/orders/{order_id}")
    def read(
        order_id: int,
        x_customer: Annotated[str, Header()],
        session: Annotated[str, Cookie()],
        tag: Annotated[list[str] | None, Query()] = None,
        page_size: Annotated[int, Query(alias="page[size]")] = 10,
    ):
        got.append([order_id, x_customer, session, tag, page_size])

    @app.post("/orders")
    def create(order: Order, bearer: Annotated[object, Depends(HTTPBearer())], dry_run: bool = False):
        got.append([order.lines[0].parts[0].size.value, str(order.total), bearer.credentials, dry_run])

    @app.put("/orders/{id}")
    def replace(id: int, order: Order):
        got.append([id, order.id])

    @app.patch("/orders/{order_id}/tags")
    def tag(order_id: int, tags: list[str], size: Size | None = None):
        got.append([order_id, tags, size])

    @app.delete("/orders/{order_id}")
    def remove(order_id: int, reason: str):
        got.append([order_id, reason])

    @app.post("/search")
    def search(filters: dict[str, int]):
        got.append(filters)

    @app.post("/photos")
    def upload(photo: UploadFile): ...

    @app.post("/login")
    def login(name: Annotated[str, Form()], scope: Annotated[list[str], Form()]):
        got.append([name, scope])

    @app.get("/", response_class=HTMLResponse)
    def home(): ...

    return app


ORDER = {
    "id": 2,
    "lines": [{"size": "small", "parts": [{"size": "large"}]}],
    "total": "9.50",
    "payment": {"kind": "card", "last_four": "1234"},
}
CALLS = [
    ("read", {"order_id": 1, "x-customer": "ann", "session": "s1", "tag": ["a", "b"], "page_size": 5}),
    ("create", {**ORDER, "payment": {"kind": "card", "last_four": "12"}}),
    ("create", {**ORDER, "dry_run": True}),
    ("replace", {"id": 1, "body": ORDER}),
    ("tag", {"order_id": 1, "body": ["gift"]}),
    ("remove", {"order_id": 1, "reason": "a&b=c"}),
    ("search", {"body": {"year": 2026}}),
    ("login", {"name": "ann&scope=all", "scope": ["a", "b"]}),
]


def test_the_tools_of_a_fastapi_file_make_requests_that_its_service_understands(tmp_path):
    got = []
    app = shop(got)
    (tmp_path / "openapi.json").write_text(json.dumps(app.openapi()))
    tools, notes = imported(tmp_path / "openapi.json", tmp_path)
    for note, reason in zip(notes, ["multipart/form-data", "text/html"], strict=True):
        assert reason in note

    names = {name.split("_")[0]: name for name in tools}
    turns = [{"calls": [{"tool": names[name], "arguments": arguments}]} for name, arguments in CALLS]
    script = {"assistant": "agent", "message": "Go.", "turns": [*turns, {"text": "Goodbye."}]}
    (tmp_path / "stubs").mkdir()
    (tmp_path / "stubs/go.json").write_text(json.dumps({"remit": 1, "name": "go", "version": 1, "scripts": [script]}))
    request = {"assistant": "agent", "message": "Go.", "grants": list(tools)[1:]}

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        variables = {"API_URL": f"http://127.0.0.1:{listener.getsockname()[1]}", "API_AUTH_HTTPBEARER": "k-1"}
        ran = remit(tmp_path, "run", "--batch", "-", stdin=json.dumps(request), **variables)
        server.should_exit = True
        thread.join()

    assert [code for step in json.loads(ran.stdout)["steps"] for code in step["codes"]] == ["bad_arguments"], ran
    assert got == [
        [1, "ann", "s1", ["a", "b"], 5],
        ["large", "9.50", "k-1", True],
        [1, 2],
        [1, ["gift"], None],
        [1, "a&b=c"],
        {"year": 2026},
        ["ann&scope=all", ["a", "b"]],
    ]


PUBLIC = Path(os.environ.get("REMIT_TEST_OPENAPI", "nowhere"))


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="REMIT_TEST_OPENAPI names no folder")
@pytest.mark.parametrize(
    ("file", "least"),
    [
        ("openapi/openapi.yaml", 100),
        ("oas-examples/3.0/json/star-trek.json", 50),
        ("oas-examples/3.0/yaml/petstore.yaml", 15),
        ("oas-examples/3.1/json/readme.json", 30),
        ("oas-examples/3.1/yaml/train-travel.yaml", 7),
    ],
)
def test_a_public_api_becomes_tools(tmp_path, file, least):
    tools, _ = imported(PUBLIC / file, tmp_path)
    assert len(tools) >= least


@pytest.mark.parametrize("file", sorted(PUBLIC.glob("oas-examples/3.*/json/*.json")), ids=lambda file: file.name)
def test_each_operation_of_a_public_sample_is_a_tool_or_is_named(tmp_path, file):
    imported(file, tmp_path)
