//! Runs every `console` block of the documentation.
//!
//! The blocks of one page share a temporary folder that holds a copy of `examples/`. A `$ ` line is
//! given to the shell and must exit 0, unless it ends in `# exits N`. Lines shown after it must be
//! its output, in which `...` stands for anything.
//!
//! A block whose fence ends in `file=PATH` is saved as that file, as the page tells its reader to do.
//! A reader follows a tutorial in one terminal, so there a `cd` lasts to the end of the page. On
//! other pages it lasts to the end of its block.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};

use remitrun_testkit::root;

use crate::common::{Folder, REMIT, Ran, copy};

#[derive(Debug, Default, PartialEq)]
struct Example {
    line: usize,
    command: String,
    output: String,
}

#[derive(Debug, PartialEq)]
enum Block {
    Console(Vec<Example>),
    File { path: String, content: String },
}

fn blocks(page: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut lines = (1..).zip(page.lines());
    let opens = |text: &str| {
        text.trim() == "```console" || text.starts_with("```") && text.contains(" file=")
    };
    while let Some((_, fence)) = lines.find(|(_, text)| opens(text)) {
        let body = lines.by_ref().take_while(|(_, text)| text.trim() != "```");
        if let Some((_, path)) = fence.split_once(" file=") {
            let content = body.flat_map(|(_, text)| [text, "\n"]).collect();
            blocks.push(Block::File { path: path.into(), content });
            continue;
        }
        let margin = fence.trim_end().trim_end_matches("```console");
        let mut block: Vec<Example> = Vec::new();
        for (line, text) in body {
            let text = text.strip_prefix(margin).unwrap_or(text);
            match (text.strip_prefix("$ "), block.last_mut()) {
                (Some(command), _) => {
                    block.push(Example { line, command: command.into(), ..Example::default() })
                }
                (None, Some(last)) if last.command.ends_with('\\') => {
                    last.command.extend(["\n", text])
                }
                (None, Some(last)) => last.output.extend([text, "\n"]),
                (None, None) => panic!("line {line}: a console block starts with `$ `"),
            }
        }
        blocks.push(Block::Console(block));
    }
    blocks
}

/// Whether `actual` is `shown`, but for space at the ends of lines and whatever `...` stands for.
fn matches(shown: &str, actual: &str) -> bool {
    let tidy = |text: &str| text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (shown, actual) = (tidy(shown), tidy(actual));
    let parts: Vec<&str> = shown.split("...").map(str::trim).collect();
    let [first, middle @ .., last] = parts.as_slice() else { return shown == actual };
    let rest = middle
        .iter()
        .fold(actual.strip_prefix(first), |rest, part| Some(rest?.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

fn run(example: &Example, folder: &Folder, within: &Path) -> Result<(), String> {
    let command = ["cargo run --release --", "cargo run --"]
        .iter()
        .fold(example.command.clone(), |command, cargo| command.replace(cargo, "remit"));
    let status = command.rsplit_once("# exits ").map_or(0, |(_, status)| status.parse().unwrap());
    let path = format!(
        "{}:{}",
        Path::new(REMIT).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut shell = folder.program("sh");
    shell.current_dir(within).env("PATH", path).args(["-c", &format!("exec 2>&1\n{command}")]);
    let ran = Ran::of(&mut shell, "");
    if ran.status == Some(status)
        && (example.output.trim().is_empty() || matches(&example.output, &ran.stdout))
    {
        return Ok(());
    }
    Err(format!(
        "$ {command}\n--- shown, status {status}\n{}--- actual, status {:?}\n{}",
        example.output, ran.status, ran.stdout
    ))
}

/// Runs a page's examples up to the first that fails, and counts them.
fn run_page(page: &Path) -> Result<usize, String> {
    let blocks = blocks(&fs::read_to_string(page).unwrap());
    let folder = Folder::empty();
    if !blocks.is_empty() {
        copy(&root().join("examples"), &folder.path().join("examples"));
    }
    let (mut within, mut count) = (folder.path().to_path_buf(), 0);
    for block in &blocks {
        if !is_tutorial(page) {
            within = folder.path().to_path_buf();
        }
        let examples = match block {
            Block::Console(examples) => examples,
            Block::File { path, content } => {
                folder.write(within.join(path).to_str().unwrap(), content);
                continue;
            }
        };
        count += examples.len();
        for example in examples {
            match example.command.strip_prefix("cd ").filter(|place| !place.contains(' ')) {
                Some(place) => within.push(place),
                None => run(example, &folder, &within)
                    .map_err(|why| format!("{}:{}\n{why}", page.display(), example.line))?,
            }
        }
    }
    Ok(count)
}

fn is_tutorial(page: &Path) -> bool {
    page.parent().is_some_and(|folder| folder.ends_with("docs/tutorials"))
}

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| !path.ends_with("node_modules"))
        .flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

fn all_pages() -> Vec<PathBuf> {
    let root = root().canonicalize().unwrap();
    [vec![root.join("README.md")], pages(&root.join("docs")), pages(&root.join("examples"))]
        .concat()
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let slug = |line: &str| {
        let words = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let text = fs::read_to_string(page).unwrap();
    text.lines().any(|line| line.starts_with('#') && slug(line) == anchor)
}

#[test]
fn every_link_within_the_project_leads_somewhere() {
    let mut followed = 0;
    for page in all_pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = target.exists() && (anchor.is_empty() || has_heading(&target, anchor));
            assert!(is_there, "{}: {link}", page.display());
            followed += 1;
        }
    }
    assert!(followed > 20);
}

/// `REMIT_TEST_PAGE=testing.md` runs only the pages whose path holds that.
#[test]
fn every_console_block_runs_as_shown() {
    let only = std::env::var("REMIT_TEST_PAGE").unwrap_or_default();
    assert_pages_run(|page| !is_tutorial(page) && page.to_string_lossy().contains(&only));
}

#[test]
#[ignore = "needs python3, for the tutorials' agent and service"]
fn the_tutorials_run_as_shown() {
    assert_pages_run(is_tutorial);
}

fn assert_pages_run(is_wanted: impl Fn(&Path) -> bool) {
    let mut all = all_pages();
    all.retain(|page| page.exists() && is_wanted(page));
    let results: Vec<_> = all.iter().map(|page| run_page(page)).collect();
    let failures: Vec<&str> =
        results.iter().filter_map(|result| result.as_ref().err()).map(String::as_str).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
    assert!(results.iter().flatten().sum::<usize>() > 0, "no command was found");
}

#[test]
fn dots_stand_for_anything_and_the_rest_must_be_there() {
    assert!(matches("a\n...\nd in ... ms", "a\nb\nc\nd in 12 ms\n"));
    assert!(!matches("a", "a\nb"));
    assert!(!matches("b\n...", "a\nb"));
    assert!(!matches("... c ... b", "a b c"));
}

#[test]
fn a_block_holds_commands_and_their_output() {
    let example = Example { line: 5, command: "one \\\n  two".into(), output: "out\n".into() };
    let page = "```sh\n$ no\n```\n```console\n$ one \\\n  two\nout\n```\n";
    assert_eq!(blocks(page), [Block::Console(vec![example])]);
}

#[test]
fn a_block_that_names_a_file_holds_its_content() {
    let file = Block::File { path: "a/b.yaml".into(), content: "c:\n  d: 1\n".into() };
    assert_eq!(blocks("```yaml\nno: 1\n```\n```yaml file=a/b.yaml\nc:\n  d: 1\n```\n"), [file]);
}
