//! Follows the tour and the README's example, as they are written.

use std::io::{self, PipeWriter, Write};
use std::process::Command;

use crate::support::manual::{Block, Page};
use crate::support::{Process, quoit_dev, wait_until};

/// What only the shell of `quoit dev` knows. Each prints the nodes' states.
const CONTROLS: [&str; 6] = ["HEAL", "ISOLATE", "JOIN", "NODES", "START", "STOP"];

/// A block of code, and the `text` block after it.
struct Example<'a> {
    language: &'a str,
    code: String,
    shown: Option<String>,
}

fn examples(page: &Page) -> Vec<Example<'_>> {
    let mut examples: Vec<Example> = Vec::new();
    for Block { language, code } in page.blocks() {
        match language {
            "text" => examples.last_mut().expect("a command").shown = Some(code),
            _ => examples.push(Example { language, code, shown: None }),
        }
    }
    examples
}

/// The cells of the first table, heading first.
fn table(text: &str) -> Vec<Vec<&str>> {
    let lines = text.lines().skip_while(|line| !line.contains('|'));
    let rows = lines.take_while(|line| !line.is_empty()).filter(|line| line.contains('|'));
    rows.map(|row| row.split('|').map(str::trim).collect()).collect()
}

/// Sorted, since nodes are listed in the order of their random ids or tokens.
fn columns<'a>(table: &[Vec<&'a str>], names: &[&str]) -> Vec<Vec<&'a str>> {
    let pick = |row: &Vec<&'a str>| {
        let cells = table[0].iter().zip(row).filter(|(name, _)| names.contains(*name));
        Vec::from_iter(cells.map(|(_, cell)| *cell))
    };
    let mut rows = Vec::from_iter(table.iter().map(pick));
    rows.sort();
    rows
}

/// Whether the output has the same rows in the columns that are shown, and each other line.
fn agrees(shown: &str, output: &str) -> bool {
    let expected = table(shown);
    let mut names = expected.first().cloned().unwrap_or_default();
    names.retain(|name| *name != "…");
    let mut others = shown.lines().filter(|line| !line.contains('|') && !line.contains("-+-"));
    columns(&expected, &names) == columns(&table(output), &names)
        // A script's error has a line number after this prefix.
        && others.all(|line| output.contains(line.trim_start_matches("error: ")))
}

/// The first terminal. Dropping it is `kill -9`.
struct Dev {
    process: Process,
    keyboard: PipeWriter,
}

impl Dev {
    async fn start(command: &mut Command) -> Self {
        let (stdin, keyboard) = io::pipe().unwrap();
        let mut dev = Self { process: Process::reading(command, stdin.into()), keyboard };
        dev.control("", "running\n").await;
        dev
    }

    /// Keeps asking for the states, since a slow join goes on after its command has returned.
    async fn control(&mut self, line: &str, states: &str) {
        self.keyboard.write_all(line.as_bytes()).unwrap();
        wait_until(&format!("the nodes are {states}"), async || {
            self.keyboard.write_all(b"NODES\n").unwrap();
            self.process.output().ends_with(states)
        })
        .await;
    }
}

/// The second terminal. Gives whether the script succeeded, and all that it printed.
fn run_in_bash(script: &str, port: u16) -> (bool, String) {
    let script = format!("set -e; quoit() {{ \"$BINARY\" \"$@\" --port {port} 2>&1; }}\n{script}");
    let mut bash = Command::new("bash");
    bash.args(["-c", &script]).env_clear().env("BINARY", env!("CARGO_BIN_EXE_quoit"));
    let done = bash.output().unwrap();
    let output = String::from_utf8(done.stdout).unwrap();
    eprintln!("{script}\n{output}");
    (done.status.success(), output)
}

/// An example that shows its output only reads, so it is repeated until the cluster has caught up.
async fn check(script: &str, shown: Option<&str>, port: u16) {
    if let Some(shown) = shown {
        let what = format!("{script} prints\n{shown}");
        wait_until(&what, async || agrees(shown, &run_in_bash(script, port).1)).await;
    } else {
        assert_eq!(run_in_bash(script, port), (true, String::new()));
    }
}

#[tokio::test]
async fn the_tour_prints_what_it_shows() {
    let dir = tempfile::tempdir().unwrap();
    let (mut command, address) = quoit_dev();
    command.current_dir(dir.path());
    let (port, mut dev) = (address.port(), None);
    let tour = Page::read("docs/tour.md");
    let examples = examples(&tour);
    assert!(examples.len() > 15);
    for Example { language, code, shown } in examples {
        let shown = shown.map(|text| text.replace(":9042", &format!(":{port}")));
        match language {
            "sh" if code == "quoit dev\n" => {
                drop(dev.take());
                dev = Some(Dev::start(&mut command).await);
            }
            "sh" => check(&code, shown.as_deref(), port).await,
            "sql" if CONTROLS.iter().any(|verb| code.starts_with(verb)) => {
                dev.as_mut().unwrap().control(&code, &shown.expect("the states")).await;
            }
            // In a shell of its own, since an error would end one that has no terminal.
            "sql" => {
                check(&format!("quoit shell <<'END'\n{code}END"), shown.as_deref(), port).await;
            }
            other => panic!("cannot run a block of {other}"),
        }
    }
}

#[tokio::test]
async fn the_readme_reads_its_row_with_a_node_stopped() {
    let readme = Page::read("README.md");
    let (script, (mut command, _)) = (readme.code("sql").concat(), quoit_dev());
    let output = Process::with_input(command.arg("--temporary"), &script).success().await;
    assert!(output.contains("stopped") && output.contains("(1 row)"), "{output}");
    for example in examples(&readme).into_iter().filter(|it| it.language == "sql") {
        assert!(example.shown.is_none_or(|shown| agrees(&shown, &output)), "{output}");
    }
}
