//! Runs the manual's examples in one shell.

use std::process::Command;

use super::Http;
use crate::cluster::Cluster;

const MANUAL: &str = include_str!("../../../docs/http.md");

/// Each command, and what it should print.
fn examples() -> Vec<(String, String)> {
    let mut examples: Vec<(String, String)> = Vec::new();
    let blocks = MANUAL.split("```console\n").skip(1).flat_map(|rest| rest.split("```").next());
    for line in blocks.flat_map(|block| block.split_inclusive('\n')) {
        match (line.split_at_checked(2), examples.last_mut()) {
            (Some(("> ", more)), Some((command, _))) => command.push_str(more),
            (Some(("$ ", command)), _) => examples.push((command.into(), String::new())),
            (_, last) => last.expect("a command").1.push_str(line),
        }
    }
    examples
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == text };
    text.strip_prefix(start)
        .is_some_and(|text| text.char_indices().any(|(at, _)| matches(rest, &text[at..])))
}

#[tokio::test]
async fn the_examples_print_what_the_manual_says() {
    let mut cluster = Cluster::new(3);
    cluster.start_all().await;
    let examples = examples();
    let commands = examples.iter().map(|(command, _)| format!("{command}printf '\\0'\n"));
    let script = String::from_iter(commands).replace("127.0.0.1:9080", &Http::of(&cluster, 0).0);
    let quiet = "set -e; curl() { command curl --silent --show-error --noproxy '*' \"$@\"; }";
    let done = Command::new("bash").args(["-c", &format!("{quiet}\n{script}")]).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));

    let outputs = Vec::from_iter(str::from_utf8(&done.stdout).unwrap().split_terminator('\0'));
    assert!(outputs.len() == examples.len() && examples.len() > 30);
    for ((command, expected), output) in examples.iter().zip(outputs) {
        assert!(matches(expected.trim_end(), output.trim_end()), "{command}gave {output}");
    }
}

#[tokio::test]
async fn the_manual_has_every_code_and_operation() {
    let cluster = Cluster::with_tables(1, 1, &[]).await;
    let document = Http::of(&cluster, 0).send("GET /openapi.json", &[], "").json();
    let problems = document["components"]["responses"].as_object().unwrap().values();
    let codes = problems.map(|it| &it["content"]["application/problem+json"]["schema"]);
    for code in codes.flat_map(|it| it["properties"]["code"]["enum"].as_array().unwrap()) {
        assert!(MANUAL.contains(&format!("`{}`", code.as_str().unwrap())), "{code}");
    }
    let paths = document["paths"].as_object().unwrap().keys();
    for operation in paths.filter_map(|path| path.strip_prefix("/v1/admin/")) {
        assert!(MANUAL.contains(&format!("{operation}`")), "{operation}");
    }
}
