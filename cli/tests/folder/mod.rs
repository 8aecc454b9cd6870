//! A scratch folder to run commands in.

#![allow(dead_code, reason = "each test program uses some of it")]

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command of a line whose words have no spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let program = words.next().unwrap();
        let mut command =
            Command::new(if program == "isakit" { env!("CARGO_BIN_EXE_isakit") } else { program });
        command.args(words).current_dir(&self.0);
        command
    }

    pub fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, message: &str) {
        let output = self.output(line);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && stderr.contains(message) && output.stdout.is_empty(),
            "{line}: {stderr}"
        );
    }

    /// Checks that a file has each of `parts`, white space aside.
    #[track_caller]
    pub fn has(&self, name: &str, parts: &[&str]) {
        let squeeze = |text: &str| text.split_whitespace().collect::<String>();
        let text = self.read(name);
        for part in parts {
            assert!(squeeze(&text).contains(&squeeze(part)), "{name} lacks {part}:\n{text}");
        }
    }
}
