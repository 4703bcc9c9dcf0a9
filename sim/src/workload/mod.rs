//! Applications that speak CQL, each with its own checker.

mod batches;
mod carts;
mod counters;
mod families;
mod fate;
mod indexes;
mod registers;
mod session;

use async_trait::async_trait;
use rand::rngs::SmallRng;

use crate::cluster::Cluster;
pub(crate) use session::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    Carts,
    /// No seed draws this one, since it does lose items.
    LastWriteWinsCarts,
    Registers,
    Counters,
    Batches,
    Indexes,
    Families,
}

impl Kind {
    pub const SOUND: [Self; 6] = [
        Self::Carts,
        Self::Registers,
        Self::Counters,
        Self::Batches,
        Self::Indexes,
        Self::Families,
    ];

    pub(crate) fn start(self) -> Box<dyn Workload> {
        match self {
            Self::Carts => Box::new(carts::Carts::causal()),
            Self::LastWriteWinsCarts => Box::new(carts::Carts::default()),
            Self::Registers => Box::<registers::Registers>::default(),
            Self::Counters => Box::<counters::Counters>::default(),
            Self::Batches => Box::<batches::Batches>::default(),
            Self::Indexes => Box::<indexes::Indexes>::default(),
            Self::Families => Box::<families::Families>::default(),
        }
    }
}

/// Each method fails with the promise that it has found broken.
#[async_trait(?Send)]
pub(crate) trait Workload {
    fn schema(&self) -> Vec<String>;

    /// One client's turn, during a storm. Many run at once.
    async fn step(&self, session: Session<'_>, random: &mut SmallRng) -> Result<(), String>;

    /// Checks a cluster that has healed. It is repeated until the replicas have had time to agree.
    async fn audit(&self, cluster: &Cluster) -> Result<(), String>;

    /// Inflicts a fault that storms seldom bring, on a cluster that has passed its audit.
    async fn provoke(&self, _: &Cluster, _: &mut SmallRng) -> Result<(), String> {
        Ok(())
    }
}

/// The options of a table whose clients choose timestamps, by [`Cluster::timestamp`]. Its grace
/// outlasts any skew of the clocks, so no write comes too late for the delete that covers it.
const GRACE_OF_A_DAY: &str = "gc_grace_seconds = 86400";

/// Fails with `fault`, unless `holds`.
fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault()) }
}
