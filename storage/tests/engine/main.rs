//! The engine on a simulated machine, with sizes so small that everything happens often.

mod dropped_columns;
mod families;
mod family_costs;
mod faults;
mod fuzz;
mod groups;
mod healing;
mod large;
mod model;
mod row_cache;
mod rows;
mod space;
mod transfer_limits;
mod transfers;

use std::path::Path;
use std::time::Duration;

use futures::channel::oneshot;
use quoit_model::Generation;
use quoit_model::data::{Mutation, ReadRequest};
use quoit_model::schema::SyncMode;
use quoit_model::testing::{Seen, read_all};
use quoit_platform::Wait;
use quoit_platform::simulated::Machine;
use quoit_storage::{Config, Retention, Storage, StorageError};

const DIRECTORY: &str = "/data";
const TABLE: Generation = Generation(1);
const TINY: Config = Config {
    memtable_bytes: 40 << 10,
    cache_bytes: 16 << 10,
    queue_bytes: 1 << 20,
    block_bytes: 24,
    file_bytes: 1 << 10,
    reserve_bytes: 8 << 10,
    arrival_bytes: 1 << 20,
};

fn new_machine(seed: u64) -> Machine {
    let machine = Machine::new(seed);
    Storage::create(&machine.platform(), Path::new(DIRECTORY)).unwrap();
    machine
}

fn open_with(machine: &Machine, config: Config) -> Result<Storage, StorageError> {
    Storage::open(&machine.platform(), Path::new(DIRECTORY), config, Retention::default())
}

fn open(machine: &Machine) -> Result<Storage, StorageError> {
    open_with(machine, TINY)
}

/// Keeps the first two tables.
fn purging_before(horizon: u32) -> Retention {
    Retention {
        horizons: [(TABLE, horizon), (Generation(2), horizon)].into(),
        next_generation: Generation(3),
        ..Retention::default()
    }
}

fn write(
    storage: &Storage,
    mutation: &Mutation,
) -> impl Future<Output = Result<(), StorageError>> + use<> {
    let (sender, outcome) = oneshot::channel();
    storage.write(std::slice::from_ref(mutation), SyncMode::Always, |outcome| {
        drop(sender.send(outcome))
    });
    async { outcome.await.expect("every write is answered") }
}

fn read(storage: &Storage, request: &ReadRequest) -> Vec<Seen> {
    read_all(request, |rest| match storage.read(rest, Wait::Never) {
        Err(error) if error.would_block() => storage.read(rest, Wait::Allowed).unwrap(),
        answer => answer.unwrap(),
    })
}

/// Time is paused, and moves only when every job is waiting.
async fn settle() {
    tokio::time::sleep(Duration::from_secs(5)).await;
}
