"""Input past each limit of docs/limits.md is refused with its cause, within the caps of `capped`."""

import base64
import contextlib
import gzip
import io
import json
import os
import subprocess
import sys
import zipfile
import zlib
from itertools import repeat

import pytest
from capped import MIB, call, mock, post

ENDLESS = b" " * 65536
DEEP = b"[" * 100_000 + b"]" * 100_000
WIDE = b"[" + b"1," * 1_000_000 + b"1]"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}, *a{n - 1}]\n" for n in range(1, 14))
TOO_DEEP = "nests more than 127 deep"
TOO_WIDE = "more than 1000000 values"
READ = {"effect": "read"}
COUNTING = "with recursive c(i) as (values (1) union all select i + 1 from c)"


def cases(names, **named):
    """Parametrizes a test, with the keywords as the cases' names."""
    return pytest.mark.parametrize(names, named.values(), ids=named.keys())


def hollow(path, mebibytes):
    """A large file that takes no room."""
    with path.open("wb") as file:
        file.truncate(mebibytes * MIB)


@cases(
    "name, file, command",
    settings=("support", "remit.yaml", "check"),
    contract=("support", "assistants/support.yaml", "check"),
    stub=("support", "stubs/stub-answers.yaml", "check"),
    scenarios=("support", "scenarios/support.yaml", "test"),
    lock=("support", "remit.lock", "check"),
    eval=("analyst", "evals/sales.yaml", "eval evals/sales.yaml"),
    ruleset=("refunds", "rules/refunds.ruleset.yaml", "rules check"),
)
def test_a_file_without_end(example, name, file, command):
    project = example(name)
    project.link(file, "/dev/zero")
    assert "larger than 16 MiB" in project.remit(*command.split()).said


def test_the_files_that_a_project_names(project):
    settings = {"databases": {"d": {"seed": "d.sql"}}}
    project.assistant({**READ, "definition": "t.json"}, instructions_file="words.md")
    for file in ["t.json", "words.md"]:
        project.link(file, "/dev/zero")
        assert f"`{file}` is larger than 16 MiB" in project.remit("check").err
        (project.path / file).unlink()
        project.write(file, {"name": "t", "input_schema": {"type": "object"}})
    project.assistant(READ, settings)
    hollow(project.path / "d.sql", 2048)
    assert "larger than 512 MiB" in project.remit("check").err
    project.write(
        "d.sql",
        "create table t as with recursive c as (values (1) union all select 1 from c) select zeroblob(1e6) from c;",
    )
    assert "line 1: the data grows past 512 MiB" in project.remit("check").err


@cases(
    "text, in_project, in_rules",
    brackets=(DEEP, "more than 64 deep", "more than 255 deep"),
    indentation=(b"- " * 100_000, "more than 64 deep", "more than 300 levels deep"),
    aliases=(ALIASES, "aliases expand to more than 16 MiB", "aliases repeat too much"),
    values=(b"[" + b"1," * 8_000_000 + b"1]", TOO_WIDE, TOO_WIDE),
)
def test_yaml(example, text, in_project, in_rules):
    project = example("refunds")
    project.write("stubs/more.yaml", text)
    assert in_project in project.remit("check").err
    project.write("rules/shop.yaml", text)
    said = project.remit("rules", "check").said
    assert in_rules in said and "not found" not in said


@cases(
    "contract, cause",
    long_pattern=({"failure_patterns": [r"\w" * 100_000]}, "longer than 1000 characters"),
    many_patterns=({"failure_patterns": ["a"] * 65}, "more than 64 patterns"),
    large_pattern=({"failure_patterns": ["((a{1000}){1000}){1000}"]}, "exceeds size limit"),
    deep_pattern=({"failure_patterns": ["(" * 300 + ")" * 300]}, "nested parentheses"),
    in_a_schema=({"input": {"a": {"type": "string", "pattern": "((a{1000}){1000}){1000}"}}}, "at `pattern`"),
)
def test_a_pattern(project, contract, cause):
    project.assistant(READ, **contract)
    assert cause in project.remit("check").err


def test_a_schema(project):
    chain = {f"d{n}": {"$ref": f"#/$defs/d{n + 1}"} for n in range(1001)}
    project.write("t.json", {"name": "t", "input_schema": {"type": "object", "$defs": chain}})
    project.assistant({**READ, "definition": "t.json"})
    assert "more than 1000 of `$ref`" in project.remit("check").err

    project.assistant({**READ, "command": ["cat"], "arguments": {"v": {"pattern": r"^(a|aa)+\1c$"}}})
    project.script(call(v="a" * 100), {"text": "Done."})
    assert project.remit("run", "a", "Go.", "--json").json()["steps"][0]["codes"] == ["bad_arguments"]


def test_a_loop_of_folders(example):
    project = example("support")
    project.link("stubs/again", ".")
    assert "nested more than 8 deep" in project.remit("check").err


READERS_OF_LINES = ["run --batch -", "mcp support", "audit support -", "docs search help --batch -", "rules engine"]


@pytest.mark.parametrize("command", [*READERS_OF_LINES, "chat support", "rules evaluate --bundle -"])
def test_standard_input_without_end(example, command):
    project = example("support")
    with open("/dev/zero", "rb") as zeros:
        ran = project.remit(*command.split(), stdin=zeros)
    assert ran.status != 0 and ("not text" in ran.err or "MiB" in ran.err)

    endless = [sys.executable, "-c", "import os\nwhile True: os.write(1, b'x' * 65536)"]
    with subprocess.Popen(endless, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as writer:
        ran = project.remit(*command.split(), stdin=writer.stdout)
    assert ran.status != 0 and " MiB" in ran.err


@pytest.mark.parametrize("command", ["run --batch -", "mcp support", "audit support -"])
def test_a_line_is_refused_and_the_next_is_read(example, command):
    lines = [b"x" * (17 * MIB), *(b'{"input":{"a":%s}}' % value for value in (DEEP, WIDE))]
    said = example("support").remit(*command.split(), send=gzip.compress(b"\n".join(lines), 1)).said
    assert [cause for cause in ["longer than 16 MiB", TOO_DEEP, TOO_WIDE] if cause not in said] == []


def test_the_members_of_a_request(example):
    usual = {"assistant": "support", "message": "Hello."}
    unusual = [{"message": "x" * (MIB + 1)}, {"key": "x" * 513}, {"actor": {"id": "x" * 513}}]
    ran = example("support").remit("run", "--batch", "-", send="\n".join(json.dumps(usual | it) for it in unusual))
    texts = [result.get("detail", result["text"]) for result in map(json.loads, ran.out.splitlines())]
    assert "more than 1048576 bytes" in texts[0] and all("1 to 512 bytes" in text for text in texts[1:])


def test_a_transcript(example):
    messages = [{"role": "user", "content": "Hello."}] * 10_001
    assert "10000" in example("guard").remit("audit", "shop", "-", send=json.dumps(messages)).err


@cases("value, cause", deep=(DEEP, "more than 300 levels"), wide=(WIDE, TOO_WIDE))
def test_a_request_to_the_rules(example, value, cause):
    request = b'{"entity":"Refund","operation":"create","data":{"a":%s}}' % value
    assert cause in example("refunds").remit("rules", "evaluate", "--ruleset", "shop.refunds", send=request).err


def test_the_server(example):
    with example("support").serving("serve", "--stub", "stub-answers@4") as url:
        for path in ["/v1/runs", "/v1/guard", "/v1/confirmations/c", "/evaluations", "/mcp/support"]:
            assert post(url, path, b" " * (4 * MIB + 1))[0] == 413
            assert TOO_DEEP in post(url, path, DEEP)[1]
            assert TOO_WIDE in post(url, path, WIDE)[1]
        assert "1 to 64 messages" in post(url, "/mcp/support", json.dumps([{}] * 65))[1]
        # The server may hang up before all is sent.
        with contextlib.suppress(ConnectionError):
            assert post(url, "/v1/runs", b"{}", {"x-long": "x" * 140_000})[0] == 431
        with pytest.raises(ConnectionError):
            post(url, "/v1/runs", repeat(ENDLESS))
        assert post(url, "/v1/runs", '{"assistant": "support", "message": "Write me a poem."}')[0] == 200


def test_the_stand_in_server(example):
    with example("support").serving("stub") as url:
        assert post(url, "/v1/chat/completions", b" " * (32 * MIB + 1))[0] == 413
        assert post(url, "/v1/chat/completions", DEEP)[0] == 400


def test_a_key_set(project):
    token = base64.urlsafe_b64encode(b'{"alg":"RS256"}').decode() + ".e30.e30"
    bearer = {"authorization": f"Bearer {token}"}
    with mock(lambda _: repeat(ENDLESS)) as (url, _):
        hollow(project.path / "keys.json", 2048)
        for jwks in [url, "keys.json"]:
            project.assistant(READ, {"auth": {"jwks": jwks, "issuer": "i", "audience": "a"}})
            with project.start("serve", "--no-model", "--port", "0", "--json") as server:
                status, _ = post(json.loads(server.stdout.readline())["url"], "/v1/guard", b"{}", bearer)
                server.terminate()
                assert status == 503 and b"more than 1048576 bytes" in server.stderr.read()


def ask_model(project, reply, kind="application/json", key="none"):
    with mock(lambda _: reply, kind) as (url, _):
        provider = {"api": "openai-chat", "url": url, "key": key, "prices": "free"}
        project.assistant({**READ, "command": ["cat"]}, {"providers": {"m": provider}}, model="m/x")
        return project.remit("run", "a", "Go.", "--live", "--json")


@cases(
    "reply, cause",
    endless=(repeat(ENDLESS), "larger than 32 MiB"),
    endless_event=(repeat(b"data: " * 10_000), "larger than 32 MiB"),
    endless_events=(repeat(b": " + ENDLESS + b"\n\n"), "larger than 32 MiB"),
    deep=([DEEP], TOO_DEEP),
    wide=([WIDE], TOO_WIDE),
)
def test_a_models_reply(project, reply, cause):
    result = ask_model(project, reply).json()
    assert result["reason"] == "provider_error" and cause in result["detail"]


@pytest.mark.parametrize("depth", [65, 100_000])
def test_a_models_arguments(project, depth):
    calls = [{"id": "c", "function": {"name": "t", "arguments": '{"a":' * depth + "1" + "}" * depth}}]
    reply = json.dumps({"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": calls}}]})
    assert ask_model(project, [reply.encode()]).json()["steps"][0]["codes"] == ["bad_arguments"]


def test_a_key_file(project):
    assert "larger than 64 KiB" in ask_model(project, [], key={"secret": "file:/dev/zero"}).said


def call_tool(project, tool, settings=(), **arguments):
    project.assistant(READ | tool, dict(settings))
    project.script(call(**arguments), {"text": "Done."})
    return project.remit("run", "a", "Go.").said


@cases("body, cause", endless=(None, "larger than 16 MiB"), deep=(DEEP, TOO_DEEP), wide=(WIDE, TOO_WIDE))
def test_a_tools_reply(project, body, cause):
    mcp = {"mcp": {"server": "s", "tool": "t"}}
    file = str(project.write("reply", body + b"\n")) if body else "/dev/zero"
    assert cause in call_tool(project, {"command": ["cat", file]})
    server = ["sh", "-c", 'read -r request; cat "$0"; cat >/dev/null', file]
    assert cause in call_tool(project, mcp, {"mcp_servers": {"s": {"command": server}}})
    with mock(lambda _: [body] if body else repeat(ENDLESS)) as (url, _):
        assert cause in call_tool(project, {"http": {"method": "GET", "url": url}})
        assert cause in call_tool(project, mcp, {"mcp_servers": {"s": {"url": url}}})
    with mock(lambda _: [b"data: ", body, b"\n\n"] if body else repeat(ENDLESS), "text/event-stream") as (url, _):
        assert cause in call_tool(project, mcp, {"mcp_servers": {"s": {"url": url}}})


@cases(
    "sql, cause",
    rows=("with recursive c as (values (1) union all select 1 from c) select * from c", "more than 100000 rows"),
    bytes=("with recursive c as (values (1) union all select 1 from c) select printf('%900000s', '') from c", "32 MiB"),
    value=("select zeroblob(900000000)", "too big"),
    text=("select " + "1 + " * 30_000 + "1", "longer than 100000 bytes"),
    columns=("select " + ", ".join(["hex(zeroblob(500000))"] * 1000), "too big"),
    hidden_columns=(
        "with w as materialized (select " + ", ".join(["hex(zeroblob(500000))"] * 1000) + ") select count(*) from w",
        "too big",
    ),
    temporary_tables=(
        f"{COUNTING} select " + ", ".join(f"count(distinct zeroblob(50000 + i + {n}))" for n in range(400)) + " from c",
        "MiB of memory",
    ),
    doubling=(
        "with c0 as (select 1), "
        + ", ".join(f"c{n + 1} as (select 1 from c{n} a, c{n} b)" for n in range(30))
        + " select * from c30",
        "too many CTEs",
    ),
)
def test_a_models_query(project, sql, cause):
    project.write("d.sql", "create table t (a);")
    assert cause in call_tool(project, {"query": {"database": "d"}}, {"databases": {"d": {"seed": "d.sql"}}}, sql=sql)


@cases(
    "sql, cause",
    columns=("select " + ", ".join(["repeat('x', 20000)"] * 1000), "too big"),
    values=("select ('[' || repeat('[[[[[[[[0]]]]]]]],', 20000) || '0]')::json from generate_series(1, 60)", "memory"),
)
def test_a_models_query_on_postgres(project, sql, cause):
    url = os.environ.get("REMIT_TEST_POSTGRES") or pytest.skip("REMIT_TEST_POSTGRES is not set")
    assert cause in call_tool(project, {"query": {"database": "d"}}, {"databases": {"d": {"url": url}}}, sql=sql)


def docx_bomb():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(129 * MIB))
    return packed.getvalue()


def pdf_bomb():
    """A page that unpacks to 8 GiB."""
    packer = zlib.compressobj()
    first, later = (packer.compress(bytes(MIB)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    page = zlib.compress(first + later * 8192)
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Contents 4 0 R>>",
        b"<</Length %d/Filter[/FlateDecode/FlateDecode]>>stream\n%s\nendstream" % (len(page), page),
    ]
    body, index = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    return body + index + b"trailer<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % len(body)


@cases(
    "file, content, cause",
    large=("a.md", lambda: bytes(65 * MIB), "larger than 64 MiB"),
    docx=("a.docx", docx_bomb, "unpacks to more than 128 MiB"),
    # Under the cap on memory the reader dies before it reaches its own limit.
    pdf=("a.pdf", pdf_bomb, "the PDF"),
    aliases=("a.md", lambda: f"---\n{ALIASES}---\nText.", "more than 256 KiB"),
    metadata=("a.md", lambda: f"---\nabout: {'[' * 17}{']' * 17}\n---\nText.", "more than 16 deep"),
    folders=("a/" * 33 + "a.md", lambda: "Text.", "more than 32 folders deep"),
)
def test_a_document_is_left_out_and_the_others_stay(example, file, content, cause):
    project = example("support")
    project.write(f"help/{file}", content())
    report = project.remit("docs", "check", "--json", memory=(64 if file == "a.pdf" else 512) * MIB).json()
    [finding] = report["findings"]
    assert (report["documents"], finding["code"]) == (2, "unreadable") and cause in finding["message"]
