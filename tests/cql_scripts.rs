//! Runs the scripts in `tests/cql` against one node and against three.
//!
//! A script is CQL. The lines starting `-->` after a statement are what it must answer: a table,
//! or `error: CLASS`, or `error: CLASS: words of the message`. With none, it must simply succeed.
//! Every SELECT runs unpaged and with pages of one and two rows, unless its line ends `-- unpaged`.
//! `{keyspace}` is the script's own keyspace, and `SLEEP 2;` lets a TTL run out.
//!
//! - `QUOIT_TEST_CQL_HOST=IP[:PORT]` uses that server instead. On Cassandra, FLUSH, COMPACT and
//!   the scripts named `quoit_*` are skipped.
//! - `QUOIT_TEST_CQL_REWRITE=1`, with it, writes the server's answers into the scripts.
//! - `QUOIT_TEST_CQL_SCRIPT=WORD` runs only the scripts with that in their name.

mod support;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use quoit::client::{Client, Failure, Table};
use quoit::shell::{Splitter, Statement, row_count};
use support::{Process, quoit_dev};

const HOST: &str = "QUOIT_TEST_CQL_HOST";
const ANSWER: &str = "-->";
const KEYSPACE: &str = "{keyspace}";

#[tokio::test]
async fn one_node() -> Result<()> {
    match env::var(HOST) {
        Ok(host) => {
            let address =
                host.parse().or_else(|_| host.parse().map(|ip| SocketAddr::new(ip, 9042)));
            run_all(address?, 1, env::var_os("QUOIT_TEST_CQL_REWRITE").is_some()).await
        }
        Err(_) => run_on_dev(1, 1).await,
    }
}

#[tokio::test]
async fn three_nodes() -> Result<()> {
    if env::var_os(HOST).is_some() {
        return Ok(());
    }
    // With two replicas on three nodes, no node has every row and a scan crosses replica sets.
    run_on_dev(3, 2).await
}

async fn run_on_dev(nodes: usize, replicas: usize) -> Result<()> {
    let (dir, (mut command, address)) = (tempfile::tempdir()?, quoit_dev());
    command.args(["--no-shell", "--nodes", &nodes.to_string(), "--data-dir"]).arg(dir.path());
    let mut dev = Process::spawn(&mut command);
    dev.ready().await;
    run_all(address, replicas, false).await.with_context(|| dev.output())
}

async fn run_all(address: SocketAddr, replicas: usize, rewrite: bool) -> Result<()> {
    let wanted = env::var("QUOIT_TEST_CQL_SCRIPT").unwrap_or_default();
    let mut paths: Vec<PathBuf> = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cql"))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "cql"));
    paths.retain(|path| name_of(path).contains(&wanted));
    paths.sort();
    ensure!(!paths.is_empty(), "no script to run");

    let runs = paths.iter().map(async |path| {
        let run = run_script(path, address, replicas, rewrite).await;
        run.unwrap_or_else(|error| vec![format!("{}: {error:#}", path.display())])
    });
    let mismatches = futures::future::join_all(runs).await.concat();
    ensure!(mismatches.is_empty(), "{} mismatches\n\n{}", mismatches.len(), mismatches.join("\n"));
    Ok(())
}

fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns a report of each statement that gave the wrong answer.
async fn run_script(
    path: &Path,
    address: SocketAddr,
    replicas: usize,
    rewrite: bool,
) -> Result<Vec<String>> {
    let name = name_of(path);
    let mut client = Client::connect(vec![address]).await?;
    let is_quoit = client.execute("SELECT name FROM system_views.nodes").await.is_ok();
    if name.starts_with("quoit_") && !is_quoit {
        return Ok(Vec::new());
    }
    let (steps, ending) = parse(&fs::read_to_string(path)?)?;
    let keyspace = format!("script_{name}");
    let drop = format!("DROP KEYSPACE IF EXISTS {keyspace}");
    let replication = format!("{{'class': 'SimpleStrategy', 'replication_factor': {replicas}}}");
    client.execute(&drop).await?;
    client.execute(&format!("CREATE KEYSPACE {keyspace} WITH replication = {replication}")).await?;
    client.execute(&format!("USE {keyspace}")).await?;

    let mut server = Server { client, keyspace, is_quoit };
    let (mut mismatches, mut transcript) = (Vec::new(), String::new());
    for step in steps {
        let Step { statement: Statement { line, text, .. }, source, expected } = &step;
        let answer = server.answer(&step).await.with_context(|| format!("line {line}"))?;
        transcript += source;
        for line in answer.shown.lines() {
            transcript += &format!("{ANSWER}{}{line}\n", if line.is_empty() { "" } else { " " });
        }
        if answer.shown != *expected && !rewrite {
            let Answer { shown, message } = answer;
            mismatches.push(format!(
                "{name}.cql:{line}: {text}\nexpected:\n{expected}got:\n{shown}{message}\n"
            ));
        }
    }
    server.client.execute(&drop).await?;
    if rewrite {
        fs::write(path, transcript + &ending)?;
    }
    Ok(mismatches)
}

struct Step {
    statement: Statement,
    /// The statement's lines, with the comments before it.
    source: String,
    expected: String,
}

/// Returns the steps, and the comments after the last.
fn parse(script: &str) -> Result<(Vec<Step>, String)> {
    let mut splitter = Splitter::default();
    let mut steps: Vec<Step> = Vec::new();
    let mut source = String::new();
    for line in script.lines() {
        let mut statements = splitter.push(line);
        if let Some(answer) = line.strip_prefix(ANSWER) {
            let step = steps.last_mut().context("an answer comes before any statement")?;
            step.expected += &format!("{}\n", answer.strip_prefix(' ').unwrap_or(answer));
            continue;
        }
        source += &format!("{line}\n");
        if let Some(statement) = statements.pop() {
            ensure!(statements.is_empty(), "two statements end on one line: {line}");
            let source = std::mem::take(&mut source);
            steps.push(Step { statement, source, expected: String::new() });
        }
    }
    ensure!(splitter.is_idle(), "the last statement is not finished");
    Ok((steps, source))
}

struct Server {
    client: Client,
    keyspace: String,
    is_quoit: bool,
}

#[derive(Default)]
struct Answer {
    /// As a script writes it.
    shown: String,
    /// An error's whole message, for the report of a mismatch.
    message: String,
}

impl Server {
    async fn answer(&mut self, step: &Step) -> Result<Answer> {
        let statement = &step.statement;
        if statement.starts_with(&["SLEEP"]) {
            let seconds = statement.words().nth(1).context("SLEEP needs seconds")?.parse()?;
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            return Ok(Answer::default());
        }
        if statement.starts_with(&["FLUSH", "COMPACT"]) && !self.is_quoit {
            return Ok(Answer::default());
        }
        let unpaged = self.ask(step, None).await?;
        if statement.starts_with(&["SELECT"]) && !step.source.ends_with("-- unpaged\n") {
            for size in [1, 2] {
                let paged = self.ask(step, Some(size)).await?;
                if paged.shown != unpaged.shown {
                    let shown =
                        format!("{}but in pages of {size}:\n{}", unpaged.shown, paged.shown);
                    return Ok(Answer { shown, ..paged });
                }
            }
        }
        Ok(unpaged)
    }

    async fn ask(&mut self, step: &Step, page_size: Option<i32>) -> Result<Answer> {
        let cql = step.statement.text.replace(KEYSPACE, &self.keyspace);
        let mut pages = self.client.pages(&cql, page_size);
        let (mut columns, mut rows) = (Vec::new(), Vec::new());
        loop {
            match pages.next().await {
                Ok(Some(page)) => {
                    let most = page_size.map_or(usize::MAX, |size| size as usize);
                    ensure!(page.rows.len() <= most, "a page holds more rows than were asked for");
                    columns = page.columns;
                    rows.extend(page.rows);
                }
                Ok(None) => break,
                Err(Failure::Refused { class, message }) => {
                    let words = step.expected.trim_end().strip_prefix(&format!("error: {class}: "));
                    let shown = match words {
                        Some(words) if message.contains(words) => step.expected.clone(),
                        _ => format!("error: {class}\n"),
                    };
                    return Ok(Answer { shown, message });
                }
                Err(failure) => return Err(failure.into()),
            }
        }
        for text in rows.iter_mut().flatten().chain(columns.iter_mut().map(|c| &mut c.name)) {
            *text = text.replace(&self.keyspace, KEYSPACE);
        }
        let shown = match (columns.is_empty(), rows.len()) {
            (true, _) => String::new(),
            (false, 0) => format!("{}\n", row_count(0)),
            (false, _) => Table::new(columns).lay_out(&rows),
        };
        Ok(Answer { shown, message: String::new() })
    }
}
