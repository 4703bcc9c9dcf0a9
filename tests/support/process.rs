//! Child processes that do not outlive their test.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub async fn wait_until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

pub fn quoit(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_quoit"));
    command.args(args).env_clear();
    command
}

pub struct Process {
    child: Child,
    /// Standard output and standard error together.
    output: NamedTempFile,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self::with_input(command, "")
    }

    pub fn with_input(command: &mut Command, input: &str) -> Self {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).and_then(|()| stdin.rewind()).unwrap();
        Self::reading(command, stdin.into())
    }

    pub fn reading(command: &mut Command, stdin: Stdio) -> Self {
        let output = NamedTempFile::new().unwrap();
        let sink = || File::options().append(true).open(&output).unwrap();
        let child = command.stdin(stdin).stdout(sink()).stderr(sink()).spawn().unwrap();
        Self { child, output }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
    }

    pub async fn ready(&mut self) {
        wait_until("the node is ready", async || {
            assert_eq!(self.child.try_wait().unwrap(), None, "the node has exited");
            self.output().contains("Ready for CQL clients")
        })
        .await;
    }

    /// Waits for it to exit 0, and gives its output.
    pub async fn success(mut self) -> String {
        assert_eq!(self.exit().await.code(), Some(0));
        self.output()
    }

    /// Waits for it to exit 1, which is not how a panic ends, and gives its output.
    pub async fn failure(mut self) -> String {
        assert_eq!(self.exit().await.code(), Some(1));
        self.output()
    }

    pub async fn fails_saying(self, parts: &[&str]) {
        let output = self.failure().await;
        for part in parts {
            assert!(output.contains(part), "{part:?} is not in:\n{output}");
        }
    }

    async fn exit(&mut self) -> ExitStatus {
        wait_until("the process exits", async || self.child.try_wait().unwrap().is_some()).await;
        self.child.wait().unwrap()
    }
}

/// As `kill -9`.
impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        let output = self.output();
        if std::thread::panicking() {
            eprintln!("--- process {} wrote:\n{output}", self.child.id());
        } else {
            assert!(!output.contains("panicked"), "{output}");
        }
    }
}
