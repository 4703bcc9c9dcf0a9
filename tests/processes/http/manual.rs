//! Runs the manual's examples in one shell.

use std::process::Command;

use super::Http;
use crate::cluster::Cluster;
use crate::support::manual::Page;

const MANUAL: &str = "docs/http.md";

/// Each command, and what it should print.
fn examples(session: &str) -> Vec<(String, String)> {
    let mut examples: Vec<(String, String)> = Vec::new();
    for line in session.split_inclusive('\n') {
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

/// The `console` blocks that call a secured cluster, or those that do not.
fn session(is_secured: bool) -> String {
    let blocks = Page::read(MANUAL).code("console").into_iter();
    blocks.filter(|block| block.contains("https://") == is_secured).collect()
}

fn follow(session: &str, cluster: &Cluster) {
    let examples = examples(session);
    let commands = examples.iter().map(|(command, _)| format!("{command}printf '\\0'\n"));
    let quiet = "set -e; curl() { command curl -q --silent --show-error --noproxy '*' \"$@\"; }";
    let script = format!("{quiet}\n{}", String::from_iter(commands));
    let mut bash = Command::new("bash");
    let done = bash.args(["-c", &script]).current_dir(cluster.path("")).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));

    let outputs = Vec::from_iter(str::from_utf8(&done.stdout).unwrap().split_terminator('\0'));
    assert!(outputs.len() == examples.len() && !examples.is_empty());
    for ((command, expected), output) in examples.iter().zip(outputs) {
        assert!(matches(expected.trim_end(), output.trim_end()), "{command}gave {output}");
    }
}

#[tokio::test]
async fn the_examples_print_what_the_manual_says() {
    let mut cluster = Cluster::new(3);
    cluster.start_all().await;
    follow(&session(false).replace("127.0.0.1:9080", &Http::of(&cluster, 0).0), &cluster);
}

#[tokio::test]
async fn the_examples_of_logging_in_do_too() {
    let mut cluster = Cluster::secured(2);
    cluster.start_all().await;
    let create = "CREATE ROLE ann WITH LOGIN = true AND PASSWORD = 'hers'";
    cluster.client(0).await.execute(create).await.unwrap();
    // curl would ask the terminal for the password.
    let mut session = session(true).replace("-u ann ", "-u ann:hers ");
    for (node, address) in ["10.0.0.1:9080", "10.0.0.2:9080"].into_iter().enumerate() {
        session = session.replace(address, &Http::of(&cluster, node).0);
    }
    follow(&session, &cluster);
}

#[tokio::test]
async fn the_manual_has_every_code_and_operation() {
    let manual = Page::read(MANUAL).text;
    let cluster = Cluster::with_tables(1, 1, &[]).await;
    let document = Http::of(&cluster, 0).send("GET /openapi.json", &[], "").json();
    let problems = document["components"]["responses"].as_object().unwrap().values();
    let codes = problems.map(|it| &it["content"]["application/problem+json"]["schema"]);
    for code in codes.flat_map(|it| it["properties"]["code"]["enum"].as_array().unwrap()) {
        assert!(manual.contains(&format!("`{}`", code.as_str().unwrap())), "{code}");
    }
    let paths = document["paths"].as_object().unwrap().keys();
    for operation in paths.filter_map(|path| path.strip_prefix("/v1/admin/")) {
        assert!(manual.contains(&format!("{operation}`")), "{operation}");
    }
}
