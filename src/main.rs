use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use quoit::help::examples;
use quoit::misuse::Misuse;
use quoit::node::{dev, serve};
use quoit::{admin, bench, completions, health, import, kubernetes, secrets, shell};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A leaderless wide-column database that stock Cassandra drivers use.
#[derive(Parser)]
#[command(name = "quoit", version)]
#[command(after_help = examples(&["quoit dev", "quoit admin status --host 10.0.0.1"]))]
enum Command {
    /// Start a local cluster, and open a shell on it
    #[command(after_help = examples(&["quoit dev", "quoit dev --nodes 1 --temporary --no-shell"]))]
    Dev(dev::Args),
    /// Run a node
    #[command(after_help = examples(&[
        "quoit serve --data-dir data",
        r"quoit serve --data-dir /var/lib/quoit --listen 10.0.0.1 \
      --seeds 10.0.0.1,10.0.0.2,10.0.0.3 \
      --cluster-secret-file /etc/quoit/cluster-secret \
      --admin-password-file /etc/quoit/admin-password \
      --tls-ca-cert /etc/quoit/ca.crt --tls-ca-key /etc/quoit/ca.key",
    ]))]
    Serve(serve::Args),
    /// Open a CQL shell, or run a script
    #[command(after_help = examples(&[
        "quoit shell -e 'SELECT * FROM shop.orders'",
        "quoit shell --host 10.0.0.1 --tls-ca ca.crt --user admin",
    ]))]
    Shell(shell::Args),
    /// Show a cluster, change its ring, or maintain its data
    #[command(after_help = examples(&[
        "quoit admin status",
        "quoit admin decommission node3 --host 10.0.0.1 --tls-ca ca.crt --user admin",
    ]))]
    Admin(admin::Args),
    /// Copy schema and rows from a running Cassandra, or compare the two
    #[command(after_help = examples(&[
        "quoit import --from 10.0.0.7 shop",
        "quoit import --from 10.0.0.7 shop --verify",
    ]))]
    Import(import::Args),
    /// Load-test any CQL server
    #[command(after_help = examples(&[
        "quoit bench --workload a --duration 30s",
        "quoit bench --workload b --duration 1m --rate 20000 --report latency.html",
    ]))]
    Bench(bench::Args),
    /// Make a cluster's secret, its admin password and its certificate authority
    #[command(after_help = examples(&[
        "quoit secrets /etc/quoit",
        "quoit secrets --kubernetes quoit | kubectl create -f -",
    ]))]
    Secrets(secrets::Args),
    /// Succeed if the node on this machine is ready, as a container's health check
    #[command(after_help = examples(&["quoit health --listen 10.0.0.1"]))]
    Health(health::Args),
    /// Do what the Helm chart's pods and Jobs do
    #[command(subcommand)]
    #[command(after_help = examples(&["quoit kubernetes create-secret quoit"]))]
    #[command(mut_subcommand("serve", |it| it.after_help(examples(&[
        "quoit kubernetes serve --data-dir /data --node-name quoit-0 --zone-as-rack",
    ]))))]
    #[command(mut_subcommand("create-secret", |it| it.after_help(examples(&[
        "quoit kubernetes create-secret quoit",
    ]))))]
    #[command(mut_subcommand("shrink", |it| it.after_help(examples(&[
        "quoit kubernetes shrink --set quoit --replicas 3 --host quoit",
    ]))))]
    Kubernetes(kubernetes::Args),
    /// Print a script with which your shell completes quoit's commands and flags
    #[command(after_help = examples(&[
        "quoit completions bash > quoit.bash && source quoit.bash",
        "quoit completions fish | source",
    ]))]
    Completions(completions::Args),
}

fn main() -> ExitCode {
    run(Command::parse()).into()
}

/// Gives the exit status.
fn run(command: Command) -> u8 {
    let outcome = match command {
        Command::Dev(args) => dev::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Shell(args) => shell::run(args),
        Command::Admin(args) => admin::run(args),
        Command::Import(args) => import::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Secrets(args) => secrets::run(args),
        Command::Health(args) => health::run(args),
        Command::Kubernetes(args) => kubernetes::run(args),
        Command::Completions(args) => completions::run(args, Command::command()),
    };
    match outcome {
        Ok(()) => 0,
        Err(error) if quoit::client::is_closed_output(&error) => 0,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            if error.is::<Misuse>() { 2 } else { 1 }
        }
    }
}

#[cfg(test)]
#[path = "../tests/support/manual.rs"]
mod manual;

#[cfg(test)]
mod tests {
    use std::iter::successors;

    use super::*;

    /// The command that an example runs, as in `["quoit", "admin", "status"]`.
    fn path_of(example: &str) -> Vec<String> {
        let mut words = shlex::split(example).expect(example);
        words.truncate(words.iter().take_while(|it| !matches!(it.as_str(), "|" | ">")).count());
        let parsed = Command::command().try_get_matches_from(&words);
        let matches = parsed.unwrap_or_else(|error| panic!("{example}\n{error}"));
        let subcommands = successors(matches.subcommand(), |&(_, inner)| inner.subcommand());
        let mut path = vec![words[0].clone()];
        path.extend(subcommands.map(|(name, _)| name.to_owned()));
        path
    }

    fn check_examples(command: &clap::Command, mut path: Vec<String>) {
        path.push(command.get_name().to_owned());
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let help = help.replace("\\\n", "");
        let examples = Vec::from_iter(help.lines().skip(1));
        assert!(!examples.is_empty(), "`{}` has no example", path.join(" "));
        for example in examples {
            assert!(path_of(example).starts_with(&path), "{example}: not of `{}`", path.join(" "));
        }
        for subcommand in command.get_subcommands() {
            check_examples(subcommand, path.clone());
        }
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        check_examples(&Command::command(), Vec::new());
    }

    /// The runs of `quoit` in a line of shell, also those that `kubectl exec` or `sudo` makes.
    fn runs_in(line: &str) -> Vec<Vec<String>> {
        let line = line.replace("cargo run --release -- ", "quoit ");
        let words = shlex::split(&line.replace("cargo run -- ", "quoit ")).unwrap_or_else(|| {
            assert!(!line.contains("quoit "), "a quote is left open: {line}");
            Vec::new()
        });
        let is_prefix = |word: &String| word == "sudo" || word.contains('=');
        let commands = words.split(|word| word == "--" || word.starts_with(['|', '&', '<', '>']));
        commands
            .map(|command| Vec::from_iter(command.iter().skip_while(|it| is_prefix(it)).cloned()))
            .filter(|command| command.first().is_some_and(|program| program == "quoit"))
            .collect()
    }

    #[test]
    fn every_command_line_in_the_manual_parses() {
        let mut checked = 0;
        for page in crate::manual::Page::all() {
            let script = page.code("sh").concat().replace("\\\n", "");
            for words in script.lines().flat_map(runs_in) {
                checked += 1;
                // `--help` and `--version` end as errors that are meant for standard output.
                if let Err(error) = Command::try_parse_from(&words) {
                    assert!(!error.use_stderr(), "{}: {words:?}\n{error}", page.path.display());
                }
            }
        }
        assert!(checked > 30, "only {checked} command lines were found");
    }

    #[test]
    fn flags_that_do_not_go_together_are_a_wrong_command_line() {
        let status = |flags: &str| {
            run(Command::parse_from(["quoit", "bench"].into_iter().chain(flags.split(' '))))
        };
        for flags in [
            "--reversed",
            "--workload slice --rows 1",
            "--protocol http --connections 2",
            "--read-consistency ONE,ALL --write-consistency ONE,TWO,ALL",
        ] {
            assert_eq!(status(flags), 2, "{flags}");
        }
        assert_eq!(status("--file no-such-workload.toml"), 1);
    }

    #[test]
    fn the_whole_command_line_is_consistent() {
        Command::command().debug_assert();
    }
}
