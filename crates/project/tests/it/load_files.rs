//! Remit's own files, as people write and save them.

use std::time::Duration;

use remitrun_base::text::decode;
use remitrun_project::files::{Problem, parse_duration, parse_yaml, read_yaml, to_yaml};
use remitrun_referee::Request;
use serde_json::{Value, json};

fn json_of(yaml: &str) -> Value {
    parse_yaml("a.yaml", yaml).unwrap().to_json()
}

#[track_caller]
fn refused(yaml: &str) -> (usize, String) {
    let problem = parse_yaml("a.yaml", yaml).unwrap_err();
    (problem.line.unwrap(), problem.message)
}

fn request(yaml: &str) -> Result<Request, Problem> {
    parse_yaml("a.yaml", yaml).unwrap().parse()
}

#[test]
fn every_encoding_and_line_end_gives_the_same_text() {
    let windows = "a: blåbær 🫐\r\nb: 2\r\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let marked = format!("\u{feff}{windows}");
    for bytes in [
        marked.clone().into_bytes(),
        windows.replace("\r\n", "\r").into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(windows, u16::to_le_bytes),
        utf16(windows, u16::to_be_bytes),
    ] {
        assert_eq!(decode(&bytes).unwrap(), "a: blåbær 🫐\nb: 2\n");
    }
    assert_eq!(decode(b"a: 1\nb: bl\xe5\n").unwrap_err().to_string(), "line 2 is not valid UTF-8");
    assert!(decode(b"\xff\xfea\0b").unwrap_err().to_string().contains("UTF-16"));
}

#[test]
fn scalars_follow_yaml_1_2_and_ids_lose_nothing() {
    let yaml = "[no, on, 007, 0x1f, 2026-03-04, 15:00, 123456789012345678901234, 1e999, 12, -1.5, ~, True, !!str 5]";
    let expected = json!([
        "no",
        "on",
        "007",
        "0x1f",
        "2026-03-04",
        "15:00",
        "123456789012345678901234",
        "1e999",
        12,
        -1.5,
        null,
        true,
        "5"
    ]);
    assert_eq!(json_of(yaml), expected);
}

#[test]
fn merge_keys_yield_to_the_map_and_to_earlier_merges() {
    let yaml =
        "a: &a { x: 1, y: 1 }\nb: &b { y: 2, z: 2 }\nc: { <<: [*a, *b], x: 3 }\nd: { '<<': 1 }";
    let value = json_of(yaml);
    assert_eq!(value["c"], json!({ "x": 3, "y": 1, "z": 2 }));
    assert_eq!(value["d"], json!({ "<<": 1 }));
}

#[test]
fn json_is_read_with_tabs_and_surrogate_pairs() {
    let text = "{\n\t\"a\":\t[\n\t\t\"\\ud83e\\uded0 \\\\ud83e \\/\"\n\t],\n\t\"b\":1\n}";
    assert_eq!(json_of(text), serde_json::from_str::<Value>(text).unwrap());
}

#[test]
fn what_would_be_lost_is_refused_at_its_line() {
    assert_eq!(refused("a: 1\nb: 2\na: 3"), (3, "the key `a` occurs twice".into()));
    assert_eq!(refused("a: 1\n---\nb: 2"), (3, "a second document starts here".into()));
    assert_eq!(
        refused("a: 1\n\0b: 2"),
        (2, "the file holds a zero byte, so it is not text".into())
    );
    assert_eq!(refused("a: 1\nb: !include c"), (2, "the tag `include` means nothing here".into()));
    assert_eq!(refused("a: &a [*a]").0, 1);
    assert_eq!(refused("a:\n\tb: 1").0, 2);
    assert_eq!(json_of("---\na: 1\n---\n"), json!({ "a": 1 }));
}

#[test]
fn text_pasted_from_a_page_gets_its_cause_named() {
    let help = |yaml| parse_yaml("a.yaml", yaml).unwrap_err().help.unwrap();
    assert!(help("```yaml\na: 1\n```\n").contains("Markdown fence"));
    assert!(help("a: 1\nb:\u{a0}2\nc: 3\n").contains("no-break space"));
}

#[test]
fn size_nesting_and_aliases_are_bounded() {
    let too_deep = "values are nested more than 64 deep";
    assert_eq!(refused(&"[".repeat(100_000)).1, too_deep);
    assert_eq!(refused(&"- ".repeat(100_000)).1, too_deep);
    let chain: String = (1..100).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
    assert_eq!(refused(&format!("a0: &a0 x\n{chain}")).1, too_deep);
    let laughs: String = (1..20)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)))
        .collect();
    assert_eq!(refused(&format!("a0: &a0 x\n{laughs}")).1, "aliases expand to more than 16 MiB");

    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(17 << 20).unwrap();
    assert_eq!(
        read_yaml(file.path(), "big.yaml").unwrap_err().message,
        "the file is larger than 16 MiB"
    );
}

#[test]
fn an_unquoted_id_or_date_gives_the_same_as_a_quoted_one() {
    let bare = request(
        "assistant: a\nmessage: 1.50\nactor: { id: 0042, tenant: 7 }\nnow: 2026-03-04T10:00:00Z",
    );
    let quoted = request(
        "assistant: a\nmessage: '1.50'\nactor: { id: '0042', tenant: '7' }\nnow: '2026-03-04T10:00:00Z'",
    );
    assert_eq!(bare.unwrap(), quoted.unwrap());
}

#[test]
fn a_serde_error_has_the_line_the_text_and_the_nearest_name() {
    let problem = request("assistant: a\nmessage: é\nactor: { id: åse, role: [b] }").unwrap_err();
    let expected = "\
error: unknown key `role`
 --> a.yaml:3:19
  |
3 | actor: { id: åse, role: [b] }
  |                   ^^^^
  |
  = help: did you mean `roles`?";
    assert_eq!(problem.to_string(), expected);

    let placed = |yaml| {
        request(yaml).map_err(|problem| (problem.line.unwrap(), problem.message)).unwrap_err()
    };
    assert_eq!(
        placed("assistant: a\nmessage: b\nread_only: yes"),
        (3, "expected `true` or `false`, found `yes`".into())
    );
    assert_eq!(
        placed("assistant: a\nmessage:\n\nkey: c"),
        (2, "expected text, found nothing".into())
    );
    assert_eq!(placed("# A comment.\nassistant: a"), (2, "`message` is missing".into()));
    assert_eq!(placed("assistant: a\nmessage: b\nnow: soon").0, 3);
}

#[test]
fn a_files_text_cannot_drive_the_terminal() {
    let shown = request("\"\\e[2J\": 1").unwrap_err().to_string();
    assert!(shown.contains("unknown key") && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn durations_need_a_unit() {
    for (text, millis) in [
        ("500ms", 500),
        ("60s", 60_000),
        ("1h30m", 5_400_000),
        ("1.5 hours", 5_400_000),
        ("2d", 172_800_000),
    ] {
        assert_eq!(parse_duration(text), Some(Duration::from_millis(millis)), "{text}");
    }
    for text in ["", "60", "-1s", "1M", "s", "1e3s", "99999999999999999999999d"] {
        assert_eq!(parse_duration(text), None, "{text}");
    }
}

#[test]
fn written_yaml_is_tidy() {
    let stub = json!({ "remit": 1, "scripts": [{
        "message": "Where is order 8841?",
        "turns": [{ "calls": [{ "tool": "orders.lookup", "arguments": { "order_id": "8841" } }], "usage": { "input": 9 } }, { "text": "no" }],
    }] });
    let expected = "\
remit: 1
scripts:
  - message: Where is order 8841?
    turns:
      - calls: [{ tool: orders.lookup, arguments: { order_id: \"8841\" } }]
        usage: { input: 9 }
      - { text: \"no\" }
";
    assert_eq!(to_yaml(&stub), expected);
}

const PIECES: [&str; 32] = [
    "a", "word ", "null", "true", "007", "1.5", "-", ": ", " #", "{", "}", "[", "]", ",", "?",
    "&a ", "*a", "<<", "\n", "\n  ", "\t", "'", "\"", "\\", "|", "é🫐", "\u{85}", "\u{2028}",
    "\u{feff}", "\u{7f}", "!", "---",
];

fn random_text(random: &mut fastrand::Rng, most: usize) -> String {
    (0..random.usize(..=most)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
    match random.u8(if depth == 0 { 0..6 } else { 0..12 }) {
        0 => json!(random.bool().then(|| random.bool())),
        1 => random.i64(..).into(),
        2 => (random.f64() * 10f64.powi(random.i32(-30..30))).into(),
        3..6 => random_text(random, 4).into(),
        6..9 => (0..random.u8(..5)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.u8(..5))
            .map(|_| (random_text(random, 2), random_value(random, depth - 1)))
            .collect(),
    }
}

#[test]
fn written_yaml_reads_back_as_the_same_value() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let value = random_value(&mut random, 4);
        let yaml = to_yaml(&value);
        assert_eq!(parse_yaml("a.yaml", &yaml).map(|node| node.to_json()), Ok(value), "{yaml}");
    }
}

#[test]
fn any_text_gives_a_value_or_a_problem_that_prints() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5000 {
        let text = random_text(&mut random, 12);
        let problem =
            parse_yaml("a.yaml", &text).and_then(|node| node.parse::<Request>()).unwrap_err();
        assert!(problem.to_string().contains("a.yaml"), "{text:?}");
    }
}
