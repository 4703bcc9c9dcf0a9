//! Damages the log, the manifest and SSTables at random. `QUOIT_FUZZ_ROUNDS` makes it run longer.

use quoit_model::testing::{Oracle, Write, full_scan, random_read};
use quoit_platform::FileSystem;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::rows::*;
use super::*;

fn damage(bytes: &mut Vec<u8>, random: &mut StdRng) {
    // Most of a log is padding.
    let filled: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] != 0).collect();
    let [at, other] = [(); 2].map(|()| filled[random.random_range(0..filled.len())]);
    let length = random.random_range(1..200).min(bytes.len() - at.max(other));
    match random.random_range(0..5) {
        0 => bytes[at] ^= 1 << random.random_range(0..8),
        1 => random.fill(&mut bytes[at..at + length]),
        2 => bytes[at..at + length].fill([0, 0xff][other % 2]),
        3 => bytes.truncate(at),
        _ => bytes.copy_within(other..other + length, at),
    }
}

#[tokio::test(start_paused = true)]
async fn damage_gives_an_error_or_the_right_rows() {
    let (random, mut oracle, source) =
        (&mut StdRng::seed_from_u64(0), Oracle::default(), new_machine(0));
    let storage =
        open_with(&source, Config { block_bytes: 300, file_bytes: 4 << 10, ..TINY }).unwrap();
    for time in 0..60 {
        let next = Write::random(random, time);
        write(&storage, &next.mutation(TABLE)).await.unwrap();
        oracle.apply(&next);
    }
    settle().await;
    storage.close().await;

    let rounds = std::env::var("QUOIT_FUZZ_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap());
    let (paths, mut errors) = (files_named(&source, ""), 0);
    for round in 0..rounds {
        let (machine, victim) = (Machine::new(round), random.random_range(0..paths.len()));
        for (index, path) in paths.iter().enumerate() {
            let mut bytes = source.disk.read(path).unwrap();
            if index == victim {
                damage(&mut bytes, random);
            }
            machine.disk.create(path).unwrap().write_at(&bytes, 0).unwrap();
        }
        let outcome = open(&machine).and_then(|storage| {
            for request in [random_read(random, TABLE), full_scan(TABLE)] {
                let request = ReadRequest { row_limit: 1000, ..request };
                let answer = storage.read(&request, Wait::Allowed)?;
                let seen = quoit_model::testing::seen_in(&answer, request.direction);
                assert_eq!(
                    seen,
                    oracle.read(&request),
                    "round {round}, {}",
                    paths[victim].display()
                );
            }
            Ok(())
        });
        errors += u64::from(outcome.is_err());
    }
    assert!(errors > rounds / 2, "{errors} of {rounds}");
}
