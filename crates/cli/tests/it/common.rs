//! Running the command in a temporary folder.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// The command under test.
pub(crate) const REMIT: &str = env!("CARGO_BIN_EXE_remit");

/// A temporary folder, which is the command's working folder.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn copy_of(source: &Path) -> Self {
        let folder = Self::empty();
        copy(source, folder.path());
        folder
    }

    /// A copy of a project of `examples/`, without its lock, so that a test may change its stubs.
    pub(crate) fn example(name: &str) -> Self {
        let folder = Self::copy_of(&remitrun_testkit::root().join("examples").join(name));
        fs::remove_file(folder.path().join("remit.lock")).ok();
        folder
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn write(&self, file: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path().join(file)).unwrap()
    }

    /// Replaces the first `old` in a file, which must have one.
    #[track_caller]
    pub(crate) fn edit(&self, file: &str, old: &str, new: &str) {
        let content = self.read(file);
        assert!(content.contains(old), "{file} has no `{old}`");
        self.write(file, content.replacen(old, new, 1));
    }

    /// The command, ready to be changed or spawned.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(REMIT);
        command.args(args);
        command
    }

    /// Any program, without the keys and settings of whoever runs the tests.
    pub(crate) fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path());
        let ours = ["REMIT_", "ANTHROPIC_", "OPENAI_", "AWS_", "VAULT_", "OTEL_", "CLICOLOR"];
        for (name, _) in std::env::vars_os() {
            if ours.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.env("REMIT_DEPLOYED", "0").env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }

    pub(crate) fn remit(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args), "")
    }

    pub(crate) fn remit_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        Ran::of(&mut self.command(args), input)
    }
}

/// Copies a folder, without what runs and builds have left in it.
pub(crate) fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let name = entry.file_name();
        if !entry.path().is_dir() {
            fs::write(to.join(name), fs::read(entry.path()).unwrap()).unwrap();
        } else if ![".remit", "node_modules", "target"].iter().any(|left| name == *left) {
            copy(&entry.path(), &to.join(name));
        }
    }
}

/// What a command did.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    /// Runs a command to its end, with this on standard input.
    pub(crate) fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            // The command need not read all of its input.
            scope.spawn(move || stdin.write_all(input).ok());
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output holds this.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds this.
    #[track_caller]
    pub(crate) fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub(crate) fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
