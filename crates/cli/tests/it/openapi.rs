//! `remit init --from` on an OpenAPI file. Other people's files are tested in `tests/openapi`.

use serde_json::{Value, json};

use crate::common::{Folder, Ran};
use crate::service::{Service, script};

const FILE: &str = r##"
openapi: 3.0.3
servers: [{ url: "{base}/v1/", variables: { base: { default: BASE } } }]
security: [{ ANTHROPIC_API_KEY: [] }]
paths:
  /pets/{pet.id}:
    parameters: [{ name: pet.id, in: path, schema: { type: integer } }]
    get:
      operationId: answer
      parameters:
        - { name: with, in: query, explode: false, schema: { type: array, items: { type: string } } }
        - { name: filter, in: query, style: deepObject, schema: { type: object } }
        - { name: Host, in: header, schema: { type: string } }
    patch:
      operationId: pets/change
      summary: Change ${PRIVATE}
      requestBody: { content: { application/merge-patch+json: { schema: { $ref: "#/components/schemas/Pet" } } } }
    head: {}
  /${PRIVATE}/search:
    post: { operationId: get_matches, x-read-only: true, security: [] }
  /elsewhere:
    get: { parameters: [{ $ref: "common.yaml#/Page" }] }
    put: { parameters: [{ $ref: "#/components/parameters/Loop" }] }
    post: { parameters: [{ name: X-Forwarded-Host, in: header, required: true }] }
    delete: { parameters: [{ name: f, in: query, schema: { type: file } }] }
components:
  parameters: { Loop: { $ref: "#/components/parameters/Loop" } }
  securitySchemes: { ANTHROPIC_API_KEY: { type: apiKey, in: header, name: X-Key } }
  schemas:
    Pet:
      allOf:
        - { required: [id, name], properties: { id: { type: integer, readOnly: true }, name: { type: string } } }
        - { properties: { mother: { $ref: "#/components/schemas/Pet" }, age: { type: integer, nullable: true } } }
"##;

fn import(name: &str, content: impl AsRef<[u8]>) -> (Folder, Ran) {
    let folder = Folder::empty();
    folder.write(name, content);
    let ran = folder.remit(&["init", "--from", name]);
    (folder, ran)
}

#[test]
fn each_operation_is_a_tool_or_is_named_and_the_file_reaches_no_variable() {
    let service = Service::start(|_| (200, json!({})));
    let (folder, ran) = import("api.yaml", FILE.replace("BASE", &service.url));
    ran.exits(0)
        .warns("`HEAD /pets/{pet.id}` is left out: an `http` tool makes a GET")
        .warns("`GET /elsewhere` is left out: `common.yaml#/Page` is in another file")
        .warns("`PUT /elsewhere` is left out: one of its references leads back to itself")
        .warns("`POST /elsewhere` is left out: its header parameter `X-Forwarded-Host`")
        .warns("`DELETE /elsewhere` is left out: its arguments' schema is not valid")
        .warns("`answer_2` lacks an optional part: its query parameter `filter` is an object")
        .warns("`answer_2` lacks an optional part: its header parameter `Host`")
        .warns("3 tools, and 5 operations left out")
        .warns("set API_AUTH_ANTHROPIC_API_KEY");
    folder.remit(&["check"]).exits(0);

    let pet = json!({ "pet_id": 7, "name": "Rex", "age": null, "mother": { "name": "Bo" } });
    let calls = [
        ("answer_2", json!({ "pet_id": 7, "with": "a,b" })),
        ("pets_change", pet),
        ("get_matches", json!({ "PRIVATE": "p" })),
    ];
    script(&folder, "agent", &calls);
    let mut command = folder.command(&["run", "agent", "Go.", "--grant", "pets_change", "--json"]);
    command.env("PRIVATE", "leaked").env("ANTHROPIC_API_KEY", "leaked");
    let result = Ran::of(command.env("API_AUTH_ANTHROPIC_API_KEY", "k-1"), "").json();

    // The search is a POST, so it waits for a person, whatever it is called.
    assert_eq!(result["confirmation"]["calls"][0]["tool"], "get_matches", "{result}");
    let seen = service.seen();
    let lines: Vec<_> = seen.iter().map(|seen| seen.line.as_str()).collect();
    assert_eq!(lines, ["GET /v1/pets/7?with=a%2Cb", "PATCH /v1/pets/7"]);
    assert_eq!(seen[1].body, json!({ "name": "Rex", "age": null, "mother": { "name": "Bo" } }));
    for header in ["x-key: k-1", "content-type: application/merge-patch+json"] {
        assert!(seen[1].headers.iter().any(|it| it == header), "{seen:?}");
    }
    assert!(!format!("{seen:?} {result}").contains("leaked"));
}

#[test]
fn the_file_may_be_saved_in_any_way() {
    let yaml = FILE.replace("BASE", "https://pets.invalid");
    let json = remitrun_project::files::parse_yaml("", &yaml).unwrap().to_json();
    let wide = format!("\u{feff}{json:#}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", yaml.trim_start().replace('\n', "\r\n"));
    let written = |content: Vec<u8>| {
        let (folder, _) = import("api", content);
        [folder.read("remit.yaml"), folder.read("tools.json")]
    };
    let plain = written(yaml.into());
    for content in [json.to_string().into(), wide, windows.into()] {
        assert_eq!(written(content), plain);
    }
}

#[test]
fn a_file_that_gives_no_tool_says_why_and_writes_nothing() {
    // Each schema has the one before it twice, so written out there would be 2^60.
    let level = |n: u32| {
        let before = json!({ "$ref": format!("#/s/{}", n + 1) });
        (n.to_string(), json!({ "allOf": [before, before] }))
    };
    let mut schemas: Value = (0..60).map(level).collect();
    schemas["60"] = json!({});
    let body = json!({ "content": { "application/json": { "schema": { "$ref": "#/s/0" } } } });
    let doubling = json!({ "openapi": "3.1.0", "s": schemas, "paths": { "/a": { "post": { "requestBody": body } } } });
    for (content, words) in [
        ("swagger: '2.0'\npaths: {}", "it is Swagger 2"),
        ("openapi: 4.0.0", "Remit reads version 3"),
        ("openapi: 3.1\npaths: [1]", "no operation that can be a tool"),
        ("openapi: 3.1.0\npaths:\n  /a: {get: {}\n", "api.yaml"),
        (&doubling.to_string(), "more than 512 KiB"),
    ] {
        let (folder, ran) = import("api.yaml", content);
        ran.exits(2).warns(words);
        assert!(!folder.path().join("remit.yaml").exists());
    }
}
