//! A quick share of the long run, and proof that a seed replays exactly.

use std::collections::BTreeSet;
use std::process::Command;
use std::thread;

use quoit_sim::{Event, Kind, run, run_with};

const QUICK_SEEDS: u64 = 2;

#[test]
fn the_first_seeds_pass() {
    let mut traces = BTreeSet::new();
    for seed in 0..QUICK_SEEDS {
        let summary = run(seed).unwrap_or_else(|failure| panic!("{failure}"));
        assert!(traces.insert(summary.trace_hash));
        let tally = summary.tally;
        let answered = tally.of(Event::WriteAcknowledged) + tally.of(Event::ReadAnswered);
        let failed = [Event::WriteRefused, Event::WriteInDoubt, Event::ReadFailed];
        let requests = answered + failed.map(|event| tally.of(event)).iter().sum::<u64>();
        assert!(requests >= 500 && answered >= 100, "seed {seed}:\n{tally}");
    }
}

#[test]
fn c1_carts_lose_items_when_the_last_write_wins_and_none_in_a_causal_table() {
    let failure = run_with(0, &[Kind::LastWriteWinsCarts]).unwrap_err();
    assert!(failure.cause.contains("was lost, in cart"), "{failure}");
    let tally = run_with(0, &[Kind::Carts]).unwrap().tally;
    assert!(tally.of(Event::CartSiblingsMerged) > 0, "{tally}");
}

#[test]
fn a_seed_gives_one_history_in_this_process_and_in_another() {
    let workloads = "carts,registers,counters,batches,indexes,families";
    let mut replay = Command::new(env!("CARGO_BIN_EXE_quoit-sim"));
    replay.args(["--replay", "0", "--workloads", workloads]);
    let replay = thread::spawn(move || replay.output().unwrap());
    let summary = run_with(0, &Kind::SOUND).unwrap();
    let replay = replay.join().unwrap();
    let expected = format!("seed 0 passed, with trace {:016x}", summary.trace_hash);
    assert_eq!(String::from_utf8(replay.stdout).unwrap().lines().last(), Some(&*expected));
}
