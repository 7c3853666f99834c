//! A rule that a model drafted. It is a file apart, and has no effect until a person accepts it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remitrun_rules::{Channel, rule_draft_format, rule_of_draft};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{File, FileProblem, Folder, Loaded, Report};
use crate::files;

/// The `assistant` of a stub's script that stands in for the drafting model.
pub const DRAFTER: &str = "rule_draft";

const FOLDER: &str = "drafts";
const INVALID: &str = "DRAFT_INVALID";
const HEADER: &str = "\
# A model drafted this rule. It has no effect.
# Read it, add a golden test that passes only with it, and run `remit rules accept` on this file.
";

/// What the drafting model is told about the task and the ruleset.
pub fn drafting_instructions(loaded: &Loaded) -> String {
    let manifest = loaded.ruleset.manifest(Channel::Server).unwrap_or(&Value::Null);
    let mut schemas = loaded.schemas.clone();
    for api in schemas.values_mut().filter_map(Value::as_object_mut) {
        api.shift_remove("paths");
    }
    let facts = json!({
        "entities": loaded.entities,
        "schemas": schemas,
        "params": manifest["params"],
        "functions": manifest["functions"],
        "rules": manifest["rules"],
        "messages": manifest["messages"][manifest["defaultLocale"].as_str().unwrap_or_default()],
    });
    format!(
        "Turn the user's sentence into one validation rule for the ruleset below, as JSON in the \
         rule_draft format. `assert` must be true when the data is acceptable. Nothing is coerced, and \
         comparing null with a number is an error, so guard an optional field with `when` or `coalesce`. \
         Use only the fields of the entity's schema, and the parameters and functions that exist. A rule \
         for `create` cannot read `original`. Only a warning can require acknowledgement, and only an \
         error can have `acceptance`. The id, code and message key must be new, in the style of the \
         others. A person will review the rule.\n\n{facts}"
    )
}

/// The contents of a draft's file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Draft {
    remit: u32,
    /// The ruleset's file name, in the folder above the draft.
    pub ruleset: String,
    /// What the person asked for.
    pub sentence: String,
    /// The model or stub that answered.
    pub drafted_by: String,
    /// The rule, as it would stand in the ruleset.
    pub rule: Value,
    /// The text of its message, in the default locale.
    pub message: String,
    /// Golden tests that a person adds, and that move into the ruleset with the rule.
    #[serde(default)]
    pub tests: Vec<Value>,
}

/// What accepting a draft would do to its ruleset.
#[derive(Debug)]
#[non_exhaustive]
pub struct Change {
    /// The ruleset's file.
    pub path: PathBuf,
    /// Its text now.
    pub before: String,
    /// Its text with the rule, the message and the tests.
    pub after: String,
    /// The checks of the changed ruleset, and then of the rulesets that extend it.
    pub reports: Vec<Report>,
    /// The golden tests that pass with the rule and fail without it.
    pub witnesses: Vec<String>,
}

#[expect(clippy::result_large_err, reason = "a problem ends the whole command")]
impl Draft {
    /// The draft that a model's `rule_draft` reply stands for.
    pub fn of_reply(
        loaded: &Loaded,
        sentence: &str,
        drafted_by: &str,
        reply: &Value,
    ) -> Result<Self, String> {
        let (rule, message) = rule_of_draft(reply)?;
        let name = loaded.file.path.file_name().unwrap_or_default().to_string_lossy();
        Ok(Self {
            remit: 1,
            ruleset: name.into(),
            sentence: sentence.into(),
            drafted_by: drafted_by.into(),
            rule,
            message,
            tests: Vec::new(),
        })
    }

    /// The JSON Schema of the reply that [`of_reply`](Self::of_reply) takes.
    pub fn reply_schema() -> Value {
        rule_draft_format()["schema"].take()
    }

    /// Saves it under `drafts/` beside its ruleset, never over another draft.
    pub fn save(&self, loaded: &Loaded) -> std::io::Result<PathBuf> {
        let folder = loaded.file.path.with_file_name(FOLDER);
        std::fs::create_dir_all(&folder)?;
        // The id is the model's text, and must not steer where the file goes.
        let safe = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
        let id: String =
            self.rule["id"].as_str().unwrap_or_default().chars().filter(safe).take(100).collect();
        let id = Some(id.trim_matches('.')).filter(|id| !id.is_empty()).unwrap_or("rule");
        let text = HEADER.to_owned() + &files::to_yaml(&serde_json::to_value(self)?);
        for attempt in 1.. {
            let number = if attempt > 1 { format!("-{attempt}") } else { String::new() };
            let path = folder.join(format!("{id}{number}.draft.yaml"));
            match std::fs::File::create_new(&path) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                file => return file?.write_all(text.as_bytes()).map(|()| path),
            }
        }
        Err(std::io::ErrorKind::AlreadyExists.into())
    }

    /// Reads a draft's file, and works out what accepting it would change.
    pub fn review(path: &Path) -> Result<Change, FileProblem> {
        let file = File::read(path)?;
        if let Some(problem) = file.unportable().next() {
            return Err(problem);
        }
        let draft = Self::deserialize(file.value()).map_err(|why| {
            FileProblem::new(INVALID, path, format!("this is not a draft: {why}"))
        })?;
        if draft.remit != 1 || Path::new(&draft.ruleset).file_name() != Some(draft.ruleset.as_ref())
        {
            return Err(file.problem_at(
                INVALID,
                "/ruleset",
                "a draft has `remit: 1`, and a file's name as its `ruleset`",
            ));
        }
        if draft.rule["kind"] != "validation" {
            return Err(file.problem_at(
                INVALID,
                "/rule",
                "a draft holds one rule of kind `validation`",
            ));
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        let above = folder
            .parent()
            .filter(|_| folder.file_name().is_some())
            .map_or_else(|| folder.join(".."), Path::to_owned);
        draft.change(&Arc::new(File::read(&above.join(&draft.ruleset))?), &file)
    }

    fn change(&self, before: &Arc<File>, draft: &File) -> Result<Change, FileProblem> {
        let mut folder = Folder::beside(&before.path);
        let locale = before.value()["defaultLocale"].as_str().unwrap_or("en");
        let key = self.rule["finding"]["message"].as_str().unwrap_or_default();
        let lineage = folder.lineage(before)?;
        let held = lineage.iter().find_map(|it| it.value()["messages"][locale].get(key));
        if held.is_some_and(|text| *text != self.message) {
            let message = format!("the message key `{key}` is in use, with other words");
            return Err(draft
                .problem_at(INVALID, "/rule/finding/message", message)
                .help("give the rule a key of its own"));
        }
        let mut additions = vec![(vec!["rules"], json!([self.rule]))];
        additions.extend(
            held.is_none().then(|| (vec!["messages", locale], json!({ key: self.message }))),
        );
        additions.extend((!self.tests.is_empty()).then(|| (vec!["tests"], json!(self.tests))));
        let mut after = before.clone();
        for (path, addition) in additions {
            let message =
                format!("cannot add to `{}` without changing the rest of the file", path.join("."));
            let unusual = || {
                FileProblem::new(INVALID, &before.path, message).help("copy the rule in by hand")
            };
            after = Arc::new(after.extended(&path, &addition).ok_or_else(unusual)?);
        }

        let without = folder
            .compile(before)
            .map(|it| it.ruleset.run_tests(after.value()))
            .unwrap_or_default();
        folder.files.retain(|it| it.path != before.path);
        let heirs = folder.files.clone();
        folder.files.push(after.clone());
        let inherits = |it: &&Arc<File>| {
            folder.lineage(it).is_ok_and(|line| line.iter().any(|it| it.path == after.path))
        };
        let checked = [&after].into_iter().chain(heirs.iter().filter(inherits));
        let reports: Vec<_> = checked.map(|it| folder.check(it)).collect();
        let witnesses =
            without.into_iter().filter(|it| !it.reasons.is_empty() && reports[0].passed());
        Ok(Change {
            path: before.path.clone(),
            before: before.text.clone(),
            after: after.text.clone(),
            witnesses: witnesses.map(|it| it.name).collect(),
            reports,
        })
    }
}

impl Change {
    /// Why the draft cannot be accepted yet, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        match self.reports.iter().find(|report| !report.passed()) {
            Some(report) => {
                Some(format!("with this rule, `{}` does not pass its check", report.path))
            }
            None if self.witnesses.is_empty() => Some("no golden test depends on this rule".into()),
            None => None,
        }
    }

    /// Writes the ruleset, unless there is an [obstacle](Self::obstacle) or the file has changed.
    pub fn apply(&self) -> std::io::Result<()> {
        let held = std::fs::read(&self.path)?;
        let changed = remitrun_base::text::decode(&held)
            .ok()
            .is_none_or(|text| text != self.before.trim_start_matches('\u{feff}'));
        if let Some(why) = self
            .obstacle()
            .or_else(|| changed.then(|| "it has changed since the diff was made".into()))
        {
            return Err(std::io::Error::other(why));
        }
        let line_end = if held.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
        files::write_atomically(&self.path.canonicalize()?, &self.after.replace('\n', line_end))
    }
}
