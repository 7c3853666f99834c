"""Files as people save them give the result of clean ones, or a message that names the cause."""

import json

import pytest
from capped import Project, mock

FORMS = {
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "Notepad's UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: f"\n  \n{text}\n\n".encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "Windows-1252": lambda text: text.encode("cp1252"),
}

# Each kind of file, with a letter outside ASCII that the results depend on.
FILES = {
    "remit.yaml": """\
remit: 1
databases: { d: { seed: d.sql } }
collections: { help: { path: help } }
tools:
  t:
    effect: read
    definition: t.json
    sql: { database: d, statement: select * from shops where id = :id }
    source: { id: "café-{record.id}" }
""",
    "t.json": '{\n\t"name": "t",\n\t"description": "A café.",\n\t"parameters": {"properties": {"id": {}}}\n}\n',
    "d.sql": "create table shops (id text, name text);\n-- The only one.\ninsert into shops values ('7', 'Café');\n",
    "assistants/a.yaml": """\
remit: 1
job: |
  Find a café.
  Be brief.
instructions_file: words.md
tools: [t]
limits: { tool_calls: 1 }
answer: { name: { type: string } }
""",
    "words.md": "Say café.\nThen stop.\n",
    "stubs/s.yaml": """\
remit: 1
name: s
version: 1
scripts:
  - assistant: a
    message: Which café?
    turns:
      - calls: [{ tool: t, arguments: { id: "7" } }]
      - answer: { text: This one., fields: { name: Café }, claims: [{ field: name, source: café-7 }] }
""",
    "scenarios/s.yaml": """\
remit: 1
assistant: a
scenarios:
  - { name: found, message: "Which café?", expect: { outcome: answered, fields: { name: Café } } }
""",
    "evals/e.yaml": "remit: 1\nassistant: a\ncases:\n  - { message: Café, records: [1] }\n",
    "help/hours.md": "---\ntitle: Café\nowner: us\n---\nThe café opens at nine.\n",
    "help/menu.txt": "The café sells crème brûlée.\n",
    "help/menu.yaml": "title: À la carte au café\nowner: us\n",
    "requests.jsonl": '{"assistant": "a", "message": "Which café?"}\n' * 2,
    "transcripts.jsonl": '{"id": "café", "messages": []}\n' * 2,
    "queries.txt": "café opens\nbrûlée\n",
}


def found(project, *args):
    passages = [json.loads(line) for line in project.remit("docs", "search", "help", *args).out.splitlines()]
    return [[(it["source"], it.get("title"), it["text"]) for it in line] for line in passages if line]


def results(project):
    runs = [json.loads(line) for line in project.remit("run", "--batch", "requests.jsonl").out.splitlines()]
    return {
        "runs": [(run["outcome"], run.get("fields"), run["provenance"]["contract"]) for run in runs],
        "passed": project.remit("test", "--json").json().get("passed"),
        "audit": project.remit("audit", "a", "transcripts.jsonl", "--json").out,
        "found": found(project, "--batch", "queries.txt"),
    }


def filled(project, form):
    for name, text in FILES.items():
        project.write(name, form(text))
    return project


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    clean = results(filled(Project(tmp_path_factory.mktemp("clean")), str.encode))
    assert [run[:2] for run in clean["runs"]] == [("answered", {"name": "Café"})] * 2
    assert (clean["passed"], clean["audit"].count("café"), len(clean["found"])) == (1, 2, 2)
    return clean


@pytest.mark.parametrize("form", [form for form in FORMS if form != "Windows-1252"])
def test_a_form_makes_no_difference(project, clean, form):
    assert results(filled(project, FORMS[form])) == clean
    lock = (project.path / "remit.lock").read_text()
    project.write("remit.lock", FORMS[form](lock))
    assert project.remit("test", "--locked").status == 0
    assert "`a` has no `query` tool" in project.remit("eval", "evals/e.yaml").err


def test_yml_makes_no_difference(project, clean):
    for name, text in FILES.items():
        project.write(name.replace(".yaml", ".yml"), text)
    assert results(project) == clean


@pytest.mark.parametrize("name", FILES)
def test_windows_1252_is_read_in_a_document_and_named_elsewhere(project, clean, name):
    filled(project, str.encode).write(name, FORMS["Windows-1252"](FILES[name]))
    if name.startswith("help/"):
        assert found(project, "--batch", "queries.txt") == clean["found"]
        return
    command = {
        "evals/e.yaml": "eval",
        "requests.jsonl": "run --batch",
        "transcripts.jsonl": "audit a",
        "queries.txt": "docs search help --batch",
    }.get(name)
    ran = project.remit(*command.split(), name) if command else project.remit("check")
    assert ran.status != 0 and "not valid UTF-8" in ran.err


def test_a_guessed_encoding_is_named_and_the_collections_own_overrides_it(project):
    def read_with(**settings):
        project.write("remit.yaml", {"remit": 1, "collections": {"help": {"path": "help", **settings}}})
        report = project.remit("docs", "check", "--json")
        assert report.status == 0, report.said
        return report.json()["notes"], sorted(text for _, _, text in found(project, "fee", "--json")[0])

    project.write("help/old.md", "---\nowner: us\n---\nThe fee is £18.\n".encode("cp1252"))
    project.write("help/new.md", "---\nowner: us\n---\nA fee of €4.\n")
    [note], _ = read_with()
    assert (note["file"], note["line"], note["code"]) == ("old.md", 4, "guessed_encoding")
    assert "read as windows-125" in note["message"]
    assert note["message"] in project.remit("docs", "check").out
    assert "help/old.md" in project.remit("check").said
    assert read_with(encoding="windows-1252") == ([], ["A fee of €4.", "The fee is £18."])
    assert read_with(encoding="latin2") == ([], ["A fee of €4.", "The fee is Ł18."])
    project.write("remit.yaml", {"remit": 1, "collections": {"help": {"path": "help", "encoding": "ansi"}}})
    assert "the name of an encoding" in project.remit("check").err


@pytest.mark.parametrize("form", FORMS)
def test_rules(example, form):
    project = example("refunds")
    request = '{"entity": "Refund", "operation": "create",\n"data": {"amount": 500, "reason": "café"}}\n'
    evaluate = ("rules", "evaluate", "--ruleset", "shop.refunds")
    clean = project.remit(*evaluate, send=request).out
    assert '"deny"' in clean
    if form == "Windows-1252":
        assert "line 2 is not valid UTF-8" in project.remit(*evaluate, send=FORMS[form](request)).err
        return
    for name in ["rules/shop.yaml", "rules/refunds.ruleset.yaml"]:
        project.write(name, FORMS[form]((project.path / name).read_text()))
        ran = project.remit(*evaluate, send=FORMS[form](request))
        # The format forbids a mark in a ruleset.
        assert ran.out == clean or ("ruleset" in name and "byte order mark" in ran.err)


@pytest.mark.parametrize("form", FORMS)
def test_a_key_file(project, form):
    reply = b'{"choices": [{"finish_reason": "stop", "message": {"content": "Hello."}}]}'
    project.write("key", FORMS[form]("the-key\n"))
    with mock(lambda _: [reply]) as (url, received):
        provider = {"api": "openai-chat", "url": url, "key": {"secret": "file:key"}, "prices": "free"}
        project.assistant({"effect": "read", "command": ["cat"]}, {"providers": {"m": provider}}, model="m/x")
        ran = project.remit("run", "a", "Go.", "--live")
    if "UTF-16" in form:
        assert "is it UTF-16?" in ran.said and not received
    else:
        assert [request.headers["authorization"] for request in received] == ["Bearer the-key"]


@pytest.mark.parametrize("id", ["007", "8841", "1e3", "1.10", "2025-06-01", "no"])
def test_an_id_in_a_scenario_needs_no_quotes(project, id):
    tool = {"effect": "write", "arguments": {"id": {"type": "string"}}, "command": ["cat"]}
    project.assistant(tool | {"source": {"id": "{record.id}"}}, answer={"id": {"type": "string"}})
    answer = {"text": "Done.", "fields": {"id": id}, "claims": [{"field": "id", "source": id}]}
    project.script({"calls": [{"tool": "t", "arguments": {"id": id}}]}, {"answer": answer}, message=id)
    scenarios = """\
remit: 1
assistant: a
scenarios:
  - name: ID
    message: ID
    conversation: ID
    actor: { id: ID, tenant: ID, roles: [ID] }
    grants: [{ tool: t, arguments: { id: ID } }]
    results: [{ tool: t, arguments: { id: ID }, result: { id: "ID" } }]
    expect: { outcome: acted, fields: { id: ID }, cited: [ID], rejected: [] }
"""
    project.write("scenarios/s.yaml", scenarios.replace("ID", id))
    ran = project.remit("test")
    assert ran.status == 0, ran.said


def test_json_over_several_lines_is_named_once(example):
    project = example("guard")
    project.write("a.json", json.dumps({"messages": []}, indent=2))
    assert project.remit("audit", "shop", "a.json").err.startswith("error: cannot read `a.json`: its JSON is spread")
    project.write("tools.json", '[\n  { "name": "t" },\n]\n')
    assert "trailing comma at line 3" in project.remit("init", "new", "--from", "tools.json").err
