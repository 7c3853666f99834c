"""The server keeps to its OpenAPI document."""

import os
import re
import subprocess

import jsonschema_rs
from served import KEY, ROOT, Served, project

BANK = ROOT / "examples/bank"
STUB = ["--stub", "teller-answers"]

# Real names, so that generated requests get past the look-ups. A request that fits the schema may
# still be refused, such as one whose actor differs from its header's.
SETTINGS = """
[dictionaries.assistants]
values = ["teller"]
[dictionaries.messages]
values = ["Can I send 30,000 to Ida Berg?", "Send 30,000 to Ida Berg."]
[dictionaries.rulesets]
values = ["acme.payments.transfer"]
[dictionaries.entities]
values = ["Transfer"]
[dictionaries.operations]
values = ["create", "update"]

[parameters]
"path.id" = { dictionary = "rulesets", probability = 0.7 }
"path.assistant" = { dictionary = "assistants", probability = 0.7 }
"body.assistant" = { dictionary = "assistants", probability = 0.9 }
"body.message" = { dictionary = "messages", probability = 0.7 }
"body.ruleset" = { dictionary = "rulesets", probability = 0.9 }
"body.entity" = { dictionary = "entities", probability = 0.9 }
"body.operation" = { dictionary = "operations", probability = 0.9 }

[checks]
positive_data_acceptance.enabled = false
"""


def test_schemathesis_finds_no_fault(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    with Served(project(tmp_path, source=BANK), STUB) as server:
        command = ["schemathesis", "run", f"{server.url}/openapi.json", "--header", f"Authorization: Bearer {KEY}"]
        examples = os.environ.get("REMIT_TEST_EXAMPLES", "10")
        options = ["--max-examples", examples, "--seed", "1", "--suppress-health-check", "all"]
        subprocess.run([*command, *options], cwd=tmp_path, check=True)


def test_results_of_every_shape_fit_the_schema(tmp_path):
    with Served(project(tmp_path, source=BANK), STUB) as server:
        components = server.call("/openapi.json").json["components"]
        schema = jsonschema_rs.validator_for({"$ref": "#/components/schemas/Result", "components": components})
        scripts = "".join(stub.read_text() for stub in (BANK / "stubs").iterdir())
        messages = re.findall(r'^    message: "?(.*?)"?$', scripts, re.MULTILINE)
        outcomes = set()
        for message in [*messages, "No script has this."]:
            request = {"assistant": "teller", "message": message, "actor": {"id": "u-1", "roles": ["teller"]}}
            result = server.call("/v1/runs", request).json
            schema.validate(result)
            outcomes.add(result["outcome"])
        assert outcomes >= {"answered", "declined", "awaiting-confirmation", "failed"}
