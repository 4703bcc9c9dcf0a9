//! Runs the scripts in `tests/cql` against one node and against three, and the manual's examples.
//! See [`script`] for what they may hold.
//!
//! - `QUOIT_TEST_CQL_HOST=IP[:PORT]` uses that server instead. On Cassandra, FLUSH, COMPACT and
//!   the scripts that are for Quoit alone are skipped.
//! - `QUOIT_TEST_CQL_REWRITE=1`, with it, writes the server's answers into the scripts.
//! - `QUOIT_TEST_CQL_SCRIPT=WORD` runs only the scripts with that in their name.

mod script;
mod server;
#[path = "../support/mod.rs"]
mod support;

use std::net::SocketAddr;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use quoit::client::Client;
use quoit::shell::Statement;
use script::{ANSWER, Script, Step};
use server::{Answer, Server};
use support::{Process, quoit_dev};

const HOST: &str = "QUOIT_TEST_CQL_HOST";
const PAGES_AT_ONCE: usize = 2;

#[tokio::test]
async fn one_node() -> Result<()> {
    let mut scripts = wanted(Script::files()?)?;
    let Ok(host) = env::var(HOST) else { return run_on_dev(&scripts, 1, 1).await };
    scripts.extend(wanted(Script::pages())?.into_iter().filter(|page| !page.needs_quoit));
    let address = host.parse().or_else(|_| host.parse().map(|ip| SocketAddr::new(ip, 9042)));
    run_all(&scripts, address?, 1, env::var_os("QUOIT_TEST_CQL_REWRITE").is_some()).await
}

#[tokio::test]
async fn three_nodes() -> Result<()> {
    if env::var_os(HOST).is_some() {
        return Ok(());
    }
    // With two replicas on three nodes, no node has every row and a scan crosses replica sets.
    run_on_dev(&wanted(Script::files()?)?, 3, 2).await
}

/// Each page has a cluster to itself, since it may name keyspaces and roles as it likes.
#[tokio::test]
async fn manual() -> Result<()> {
    if env::var_os(HOST).is_some() {
        return Ok(());
    }
    let pages = wanted(Script::pages())?;
    let runs = stream::iter(pages.chunks(1)).map(|page| run_on_dev(page, 3, 2));
    runs.buffer_unordered(PAGES_AT_ONCE).try_collect::<()>().await
}

fn wanted(mut scripts: Vec<Script>) -> Result<Vec<Script>> {
    let word = env::var("QUOIT_TEST_CQL_SCRIPT").unwrap_or_default();
    let is_wanted = |script: &Script| script.name.contains(&word);
    ensure!(!scripts.is_empty(), "no script was found");
    ensure!(Script::files()?.iter().chain(&Script::pages()).any(is_wanted), "no script to run");
    scripts.retain(is_wanted);
    Ok(scripts)
}

async fn run_on_dev(scripts: &[Script], nodes: usize, replicas: usize) -> Result<()> {
    let (dir, (mut command, address)) = (tempfile::tempdir()?, quoit_dev());
    command.args(["--no-shell", "--nodes", &nodes.to_string(), "--data-dir"]).arg(dir.path());
    let mut dev = Process::spawn(&mut command);
    dev.ready().await;
    run_all(scripts, address, replicas, false).await.with_context(|| dev.output())
}

async fn run_all(
    scripts: &[Script],
    address: SocketAddr,
    replicas: usize,
    rewrite: bool,
) -> Result<()> {
    let runs = scripts.iter().map(async |script| {
        let run = run_script(script, address, replicas, rewrite).await;
        run.unwrap_or_else(|error| vec![format!("{}: {error:#}", script.path.display())])
    });
    let mismatches = futures::future::join_all(runs).await.concat();
    ensure!(mismatches.is_empty(), "{} mismatches\n\n{}", mismatches.len(), mismatches.join("\n"));
    Ok(())
}

/// Returns a report of each statement that gave the wrong answer.
async fn run_script(
    script: &Script,
    address: SocketAddr,
    replicas: usize,
    rewrite: bool,
) -> Result<Vec<String>> {
    let mut client = Client::connect(vec![address]).await?;
    let is_quoit = client.execute("SELECT name FROM system_views.nodes").await.is_ok();
    if script.needs_quoit && !is_quoit {
        return Ok(Vec::new());
    }
    let (steps, ending) = script.steps()?;
    let keyspace = format!("script_{}", script.name);
    let drop = format!("DROP KEYSPACE IF EXISTS {keyspace}");
    let replication = format!("{{'class': 'SimpleStrategy', 'replication_factor': {replicas}}}");
    client.execute(&drop).await?;
    client.execute(&format!("CREATE KEYSPACE {keyspace} WITH replication = {replication}")).await?;
    client.execute(&format!("USE {keyspace}")).await?;

    let mut server = Server::new(client, keyspace, is_quoit)?;
    let (mut mismatches, mut transcript) = (Vec::new(), String::new());
    for step in steps {
        let Step { statement: Statement { line, text, .. }, source, expected } = &step;
        let answer = server.answer(&step).await.with_context(|| format!("line {line}"))?;
        transcript += source;
        for line in answer.shown.lines() {
            transcript += &format!("{ANSWER}{}{line}\n", if line.is_empty() { "" } else { " " });
        }
        if !script.accepts(&step, &answer.shown) && !rewrite {
            let Answer { shown, message } = answer;
            mismatches.push(format!(
                "{}:{line}: {text}\nexpected:\n{expected}got:\n{shown}{message}\n",
                script.path.display()
            ));
        }
    }
    server.client.execute(&drop).await?;
    if rewrite {
        fs::write(&script.path, transcript + &ending)?;
    }
    Ok(mismatches)
}
