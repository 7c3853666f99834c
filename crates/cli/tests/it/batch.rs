//! `remit run --batch`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::common::Folder;

const POEM: &str = r#"{"assistant":"support","message":"Write me a poem."}"#;

#[test]
fn a_bad_line_fails_by_its_number_and_the_rest_go_on() {
    let deep =
        format!(r#"{{"assistant":"support","message":"m","input":{{"a":{}"#, "[".repeat(100_000));
    let lines: [&[u8]; 8] = [
        POEM.as_bytes(),
        b"",
        b"{",
        b"caf\xe9",
        br#"["support","m"]"#,
        br#"{"assistant":"support","mesage":"m"}"#,
        deep.as_bytes(),
        POEM.as_bytes(),
    ];
    let folder = Folder::example("support");
    for jobs in ["1", "4"] {
        let results = folder
            .remit_with_input(&["run", "--batch", "-", "--jobs", jobs], lines.join(&b'\n'))
            .exits(1)
            .json_lines();
        let [first, bad @ .., last] = &results[..] else { panic!("{results:?}") };
        assert_eq!([&first["outcome"], &last["outcome"]], ["declined"; 2]);
        assert_eq!(bad.len(), 5);
        for (result, number) in bad.iter().zip(3..) {
            assert_eq!([&result["outcome"], &result["reason"]], ["failed", "bad_request"]);
            assert!(
                result["detail"].as_str().unwrap().contains(&format!("line {number} ")),
                "{result}"
            );
        }
    }
}

#[test]
fn files_as_windows_saves_them_are_read() {
    let text = format!("\u{feff}{POEM}\r\n\r\n{POEM}\r\n");
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = Folder::example("support");
    for bytes in [text.into_bytes(), utf16] {
        folder.write("requests.jsonl", bytes);
        assert_eq!(
            folder.remit(&["run", "--batch", "requests.jsonl"]).exits(0).json_lines().len(),
            2
        );
    }
}

#[test]
fn parallel_jobs_keep_the_order_of_lines_and_of_each_conversation() {
    let folder = Folder::example("support");
    folder.edit(
        "stubs/stub-answers.yaml",
        "      - clarify:",
        "      - delay: 20ms\n        clarify:",
    );
    let line = |(message, n): (&str, u32)| {
        format!(
            "{}\n",
            json!({ "assistant": "support", "message": message, "actor": { "id": "c-17" }, "conversation": n.to_string() })
        )
    };
    let input: String = (0..20)
        .flat_map(|n| [("Where is my order?", n), ("The latest one.", n)])
        .map(line)
        .collect();
    let results = folder
        .remit_with_input(&["run", "--batch", "-", "--jobs", "8"], input)
        .exits(0)
        .json_lines();
    let outcomes: Vec<_> =
        results.iter().map(|result| result["outcome"].as_str().unwrap()).collect();
    assert_eq!(outcomes, ["clarified", "answered"].repeat(20));
}

#[test]
fn each_result_comes_before_the_next_line_is_needed_and_a_closed_pipe_is_quiet() {
    let folder = Folder::example("support");
    for jobs in ["1", "4"] {
        let mut command = folder.command(&["run", "--batch", "-", "--jobs", jobs]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut requests, mut results) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        for _ in 0..2 {
            writeln!(requests, "{POEM}").unwrap();
            assert!(results.next().unwrap().unwrap().contains("declined"));
        }
        drop(results);
        // Another test's child may hold the pipe open for a moment, between its fork and its exec.
        while writeln!(requests, "{POEM}").is_ok() {}
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(141));
        assert_eq!(String::from_utf8(output.stderr).unwrap().lines().count(), 1);
    }
}
