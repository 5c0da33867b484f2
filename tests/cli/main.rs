//! The command line, as users call it.

#[path = "../common/mod.rs"]
mod common;
mod compare;
mod deepsig;
mod embed;
mod explain;
mod faults;
mod fuse_and_mi;
mod heads;
mod input;
mod limits;
mod matching;
mod released;
mod shards;
mod signal_predict;
mod signal_train;
mod train;

use std::collections::HashMap;
use std::path::PathBuf;

use assert_cmd::Command;

/// A scratch folder that holds `example.faa`, in which commands run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::copy(common::fixture("example.faa"), folder.path("example.faa")).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command, which a shell starts after running `setup`.
    fn process(&self, setup: &str, arguments: &str) -> std::process::Command {
        let program = env!("CARGO_BIN_EXE_protlens");
        let mut command = std::process::Command::new(if setup.is_empty() { program } else { "sh" });
        if !setup.is_empty() {
            command.args(["-c", &format!(r#"{setup}; exec "$0" "$@""#), program]);
        }
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command.env("PROTLENS_CACHE", self.path("cache")).env_remove("PROTLENS_CACHE_GB");
        command
    }

    /// Starts a run that saves a checkpoint whenever it can.
    fn start_to_kill(&self, arguments: &str) -> std::process::Child {
        let mut process = self.process("", arguments);
        process.env("PROTLENS_CHECKPOINT_SECONDS", "0").stderr(std::process::Stdio::null()).spawn().unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        self.process("", arguments).into()
    }

    /// The standard output and error of a command that must exit with `code`.
    #[track_caller]
    fn exits(&self, code: i32, arguments: &str) -> (String, String) {
        let output = self.command(arguments).assert().code(code).get_output().clone();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        self.exits(0, arguments).0
    }

    /// Checks that a command fails, and that its message has every one of `parts`.
    #[track_caller]
    fn fails(&self, arguments: &str, parts: &[&str]) {
        let message = self.exits(1, arguments).1;
        assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
    }
}

/// A table's rows, by column name.
fn rows(table: &str) -> Vec<HashMap<&str, &str>> {
    let mut lines = table.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let header = lines.next().unwrap();
    lines
        .inspect(|cells| assert_eq!(cells.len(), header.len()))
        .map(|cells| header.iter().copied().zip(cells).collect())
        .collect()
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::new();
    for arguments in
        ["", "signal predict", "signal predict example.faa -k plants", "signal predict example.faa -t 0"]
    {
        assert_eq!(folder.exits(2, arguments).0, "");
    }
}

#[test]
fn an_unknown_instruction_set_is_refused() {
    let folder = Folder::new();
    let failed = folder.command("signal predict example.faa").env("PROTLENS_ISA", "z80").assert().code(1);
    assert!(String::from_utf8_lossy(&failed.get_output().stderr).contains("portable"));
}

#[test]
fn completions_name_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Folder::new().run(&format!("completions {shell}"));
        assert!(["crossval", "per-residue"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[test]
fn threads_default_to_what_a_scheduler_gave() {
    let folder = Folder::new();
    let threads = |given: &str, arguments: &str| {
        let output = folder.command(arguments).env("SLURM_CPUS_PER_TASK", given).output().unwrap().stdout;
        let facts = String::from_utf8(output).unwrap();
        facts.lines().find_map(|line| line.strip_prefix("threads\t")).unwrap().parse::<usize>().unwrap()
    };
    assert_eq!([threads("1", "info"), threads("1", "info -t 3")], [1, 3]);
    assert!(threads("9999", "info") <= std::thread::available_parallelism().unwrap().get());
}
