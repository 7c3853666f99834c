//! Front matter and metadata files.

use serde_json::json;

use super::{collection, problems, sources, texts};

#[test]
fn front_matter_and_a_file_beside_the_document_describe_it() {
    let opened = collection(&[
        (
            "fees/late.v2.md",
            "\n---\nlayout: !site page\ndraft: false\nabout: { room: 007 }\nfacts: { fee: 2.5, time: 12:30 }\nupdated: 2026-01-12\nsupersedes: 2025\n---\n",
        ),
        (
            "fees/late.v2.yaml",
            "\u{feff}owner: [desk, library]\r\nstatus: Archived\r\nvalid_until: 2026-06-30T12:00:00Z\r\n",
        ),
    ]);
    let mut described = serde_json::to_value(opened.documents()).unwrap();
    assert_eq!(
        described[0].as_object_mut().unwrap().remove("digest").unwrap().as_str().unwrap().len(),
        71
    );
    assert_eq!(
        described,
        json!([{
            "id": "fees/late.v2", "file": "fees/late.v2.md", "about": { "room": "007" }, "facts": { "fee": 2.5, "time": "12:30" },
            "owner": "desk, library", "updated": "2026-01-12", "archived": true, "valid_until": "2026-06-30T12:00:00Z", "supersedes": ["2025"],
        }])
    );
    assert_eq!(texts(&opened, "fees/late.v2"), [""]);
}

#[test]
fn the_digest_is_that_of_the_file() {
    let opened = collection(&[("a.txt", "abc"), ("a.txt.yaml", "id: b")]);
    assert_eq!(opened.documents()[0].id, "b");
    assert_eq!(
        opened.documents()[0].digest,
        "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    );
}

#[test]
fn a_document_with_faulty_metadata_is_left_out() {
    let aliases: String =
        (1..12).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9))).collect();
    for (yaml, expected) in [
        ("staus: archived", "a.md:2: unknown key `staus`; did you mean `status`?"),
        (
            "Valid-Until: 2020-01-01",
            "a.md:2: unknown key `Valid-Until`; did you mean `valid_until`?",
        ),
        ("title: A\nsupercedes: b", "a.md:3: unknown key `supercedes`; did you mean `supersedes`?"),
        ("status: archvied", "a.md:2: `status` is `archvied`, but must be `current` or `archived`"),
        (
            "archived: true",
            "a.md:2: the key `archived` would have no effect; write `status: archived`",
        ),
        (
            "expires: 2020-01-01",
            "a.md:2: the key `expires` would have no effect; write `valid_until`",
        ),
        ("updated: 01/02/2026", "a.md:2: `updated` is `01/02/2026`, but must be a date"),
        ("valid_until: 2026-02-30", "a.md:2: `valid_until` is `2026-02-30`, but must be a date"),
        ("about: chess", "a.md:2: `about` must be a mapping"),
        ("status: archived\nstatus: current", "a.md:3: the key `status` occurs twice"),
        ("title: a: b", "a.md:2: not valid YAML"),
        (
            &format!("facts: {}{}", "[".repeat(99), "]".repeat(99)),
            "a.md:2: values are nested more than 16 deep",
        ),
        (&format!("k0: &k0 x\n{aliases}"), "a.md:6: aliases expand to more than 256 KiB"),
    ] {
        let opened = collection(&[("a.md", format!("---\n{yaml}\n---\nwords"))]);
        assert!(problems(&opened)[0].starts_with(expected), "{:?}", problems(&opened));
        assert!(opened.documents().is_empty() && sources(&opened, "words").is_empty());
    }
}

#[test]
fn metadata_that_would_be_overlooked_is_a_problem() {
    let opened = collection(&[
        ("a.md", "---\nstatus: archived\nwords"),
        ("b.md", "+++\nstatus = 'archived'\n+++\nwords"),
        ("c.md", "---\nstatus: current\n---\nwords"),
        ("c.yaml", "status: archived"),
        ("d.yaml", "status: archived"),
        ("e.csv", "words,1"),
        ("rules.md", "---\nSome words between rules\n---\n"),
    ]);
    assert_eq!(
        problems(&opened),
        [
            "a.md:1: the front matter has no closing `---`",
            "b.md:1: front matter must be YAML between `---` lines, not TOML",
            "c.md:2: `c.yaml` gives `status` another value",
            "d.yaml: no document beside it has this name, so it describes nothing",
            "e.csv: `.csv` files cannot be read; save it as PDF or DOCX",
        ]
    );
    assert_eq!(sources(&opened, "words"), ["rules"]);
}

#[test]
fn misplaced_metadata_that_would_retire_a_document_leaves_it_out() {
    for (file, text, line) in [
        ("a.md", "<!-- Copyright -->\n---\nstatus: archived\n---\n", 3),
        ("a.md", "<!--\nA licence,\nin two lines.\n-->\n\n---\nstatus: 'archived'\n---\n", 7),
        ("a.md", "# Fees\n\n---\nlayout: page\nstatus: archived # old\n---\n", 5),
        ("a.md", "----\nstatus: archived\n----\n", 2),
        ("a.md", "—\nStatus: Archived\n—\n", 2),
        ("a.md", "---yaml\nvalid_until: 2020-01-01\n---\n", 2),
        ("a.md", "```yaml\nstatus: archived\n```\n", 2),
        ("a.md", "status: archived\n\n", 1),
        ("a.md", "{\n  \"status\": \"archived\"\n}\n", 2),
        ("a.md", "# Fees\n+++\ndraft = true\n+++\n", 3),
        ("a.md", "---\nowner: us\n---\n---\nstatus: archived\n---\n", 5),
        ("a.md", "One.\nTwo.\nThree.\n\n---\nstatus: archived\n---\n", 6),
        ("a.md", "One.\nTwo.\n<!-- status: archived -->\n", 3),
        ("a.txt", "Fees\n\nstatus: archived\n", 3),
        ("a.html", "<!doctype html>\n---\nstatus: archived\n---\n", 3),
    ] {
        let opened = collection(&[(file, format!("{text}words"))]);
        let found = problems(&opened).join("\n");
        assert!(found.starts_with(&format!("{file}:{line}: ")), "{text}: {found}");
        assert!(found.contains("is not read here") && sources(&opened, "words").is_empty());
    }
    let typed = collection(&[("a.html", "<h1>Fees</h1><p>Status: archived</p>words")]);
    assert!(problems(&typed)[0].starts_with("a.html: `Status` is not read here"));
}

#[test]
fn other_misplaced_metadata_gets_a_note_and_prose_about_metadata_gets_none() {
    let opened = collection(&[
        ("a.md", "# Fees\n---\nsupersedes: old\nowner: us\n---\nwords"),
        ("b.md", "# How to\n\n```yaml\n---\nstatus: archived\n---\n```\nwords"),
        ("c.md", "A closed ticket\nshows this line:\n\nstatus: archived\n\nwords"),
        ("d.txt", "Policy\nStatus: Approved\nOwner: Legal\n\nwords"),
        ("e.md", "---\nstatus: current\n---\nstatus: archived\nwords"),
    ]);
    assert_eq!((problems(&opened).len(), sources(&opened, "words").len()), (0, 5));
    let [note] = opened.notes() else { panic!("{:?}", opened.notes()) };
    assert!(note.problem.to_string().starts_with("a.md:3: `supersedes` is not read here"));
}

#[test]
fn an_id_that_two_files_share_stands_for_neither() {
    let opened =
        collection(&[("a.md", "words"), ("a.txt", "words"), ("b.md", "---\nid: a\n---\nwords")]);
    assert_eq!(
        problems(&opened)[1],
        "a.txt: `a.md` also has the id `a`; give one of them another `id`"
    );
    assert_eq!(problems(&opened).len(), 3);
    assert!(texts(&opened, "a").is_empty() && sources(&opened, "words").is_empty());
}

#[test]
fn a_file_that_is_left_out_still_supersedes() {
    let opened = collection(&[("new.pdf", "not a PDF"), ("new.yaml", "supersedes: old")]);
    let [stand_in] = opened.documents() else { panic!("{opened:?}") };
    assert!(stand_in.archived && stand_in.supersedes == ["old"]);
    assert!(texts(&opened, "new").is_empty());
}
