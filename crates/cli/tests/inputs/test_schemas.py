"""A value that pydantic or zod accepts for its own schema reaches the tool unchanged. One that it refuses does not."""

import json
import os
from pathlib import Path

import pytest
from capped import EXAMPLES, mock

SHARED = Path(os.environ.get("REMIT_SHARED", EXAMPLES.parent.parent / "shared"))


def lines(name):
    text = (Path(__file__).parent / "schemas" / name).read_text(encoding="utf-8")
    return [json.loads(line) for line in text.split("\n") if line]


def reached(project, schema, attempts):
    """What the tool receives when a model gives each of these arguments in turn."""

    def model(_):
        arguments = json.dumps(pending.pop(0)) if pending else None
        function = {"id": f"c{len(pending)}", "type": "function", "function": {"name": "t", "arguments": arguments}}
        message = {"role": "assistant", **({"tool_calls": [function]} if arguments else {"content": "Done."})}
        choice = {"message": message, "finish_reason": "tool_calls" if arguments else "stop"}
        yield json.dumps({"choices": [choice], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}).encode()

    pending = list(attempts)
    with mock(lambda _: [b"{}"]) as (tool, received), mock(model) as (provider, _):
        project.write("t.json", {"name": "t", "parameters": schema})
        project.assistant(
            {"effect": "read", "safe": True, "definition": "t.json", "http": {"method": "POST", "url": tool}},
            {
                "providers": {
                    "p": {"api": "openai-chat", "url": provider, "key": "none", "prices": "free", "strict": True}
                }
            },
            model="p/m",
            limits={"tool_calls": 30, "attempts": 30, "reads": 30},
        )
        ran = project.remit("run", "a", "Go.", "--live", "--json")
    assert not pending, ran.said
    return [json.loads(request.body) for request in received]


@pytest.mark.parametrize("case", lines("pydantic.jsonl") + lines("zod.jsonl"), ids=lambda case: case["name"])
def test_a_generated_schema(project, case):
    assert reached(project, case["schema"], case["accepted"] + case["refused"]) == case["accepted"]


def test_the_reference_schemas(project):
    sample = SHARED / "faults/schemas/pydantic.json"
    if not sample.exists():
        pytest.skip(f"{sample} is missing")
    for name, (schema, value) in json.loads(sample.read_text(encoding="utf-8")).items():
        assert reached(project, schema, [value]) == [value], name


def test_a_nullable_reference_of_openapi(project):
    place = {"type": "object", "properties": {"floor": {"type": "integer", "minimum": 0, "exclusiveMinimum": False}}}
    schema = {
        "$schema": "https://spec.openapis.org/oas/3.1/dialect/base",
        "properties": {
            "v": {"nullable": True, "allOf": [{"$ref": "#/components/schemas/Place"}]},
            "w": {"$ref": "#/properties/v/allOf/0"},
        },
        "components": {"schemas": {"Place": place}},
    }
    accepted = [{"v": None}, {"v": {"floor": 0}, "w": {"floor": 1}}]
    assert reached(project, schema, [*accepted, {"v": {"floor": -1}}, {"w": 3}]) == accepted


def test_only_a_null_that_the_schema_refuses_is_dropped(project):
    nulls = {"kept": {"oneOf": [{"type": "string"}, {"const": None}]}, "dropped": {"type": "string"}}
    inner = {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Item"}}, {"type": "null"}]}
    schema = {"properties": {**nulls, "items": inner}, "$defs": {"Item": {"type": "object", "properties": nulls}}}
    both = {"kept": None, "dropped": None}
    assert reached(project, schema, [{**both, "items": [both]}]) == [{"kept": None, "items": [{"kept": None}]}]


def test_a_null_behind_a_reference_under_strict_mode(project):
    definitions = {"kept": {"type": ["string", "null"]}, "dropped": {"type": "string"}}
    schema = {"properties": {name: {"$ref": f"#/$defs/{name}"} for name in definitions}, "$defs": definitions}
    assert reached(project, schema, [{"kept": None, "dropped": None}]) == [{"kept": None}]


@pytest.mark.parametrize("rule", [{"pattern": r"^([\w-.]|aa)+\1c$"}, {"not": {"pattern": r"^(\w|aa)+\1c$"}}])
def test_a_pattern_that_runs_away_rejects_the_value(project, rule):
    assert reached(project, {"properties": {"v": rule}}, [{"v": "a" * 60}]) == []
