//! What happened in a run: counted, hashed, and told to whoever is listening.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::Hash;

use parking_lot::Mutex;
use strum::IntoEnumIterator;
use tokio::time::Instant;
use xxhash_rust::xxh3::Xxh3;

/// Something that a long run must see happen, or it has not tested what it claims to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "title_case")]
pub enum Event {
    WriteAcknowledged,
    WriteRefused,
    WriteInDoubt,
    WriteYearsOld,
    ReadAnswered,
    ReadFailed,
    Truncation,

    CartItemAdded,
    CartDeleted,
    CartSiblingsMerged,
    CartChangedByOldContext,
    ConditionMet,
    ConditionNotMet,
    ConditionRefused,
    ConditionInDoubt,
    DoubtfulConditionApplied,
    SerialRead,
    IncrementAcknowledged,
    IncrementInDoubt,
    BatchAcknowledged,
    BatchInDoubt,
    BatchCoordinatorStaysDead,
    LookupByIndex,
    LookupByNewIndex,
    VersionWritten,
    VersionsDeleted,
    VersionsReadToTheLimit,
    FamilyRegrouped,

    MessageDropped,
    MessageDelayed,
    MessageDelayedForLong,
    MessageDuplicated,
    MessageReordered,
    OneWayPartition,
    TwoWayPartition,
    Crash,
    CrashOfAllNodes,
    CleanStop,
    Pause,
    SlowDisk,
    ClockStep,
    ClockLeap,
    LongAbsence,
    FalseGossip,
    Rot,
    HintsDestroyed,
    ActorFileDestroyed,
    ServiceJammed,
    DiskFull,
    DiskDestroyed,

    NodeJoined,
    NodesJoinedAtOnce,
    NodeDecommissioned,
    NodeRemoved,
    NodeRemovedAndRestarted,
    NodeReplaced,
    NodeDeparted,
    WeightChanged,
    ReplicasAdded,
    ReplicasTaken,
    StrategyChanged,
    DatacentreAdded,
    MoveCancelled,
    AddressesSwapped,
    FaultInWriteBoth,
    FaultInCopy,
    FaultInReadBoth,
    FaultInCatchUp,
    FaultInSwitch,
    FaultInDrop,

    HintStored,
    HintDelivered,
    HintDropped,
    SloppyWrite,
    WriteRelayed,
    Hedge,
    ReadRepair,
    RowRepaired,
    FullComparison,
    RangeMended,
    TombstonePurged,
    ActorTaken,
    ProposalFinished,
    BatchReplayed,
    IndexBuilt,
    RequestFenced,
    FilesCopied,
    RangesDropped,
    HintRedirected,
}

/// How often each event occurred.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally(BTreeMap<Event, u64>);

impl Tally {
    pub fn of(&self, event: Event) -> u64 {
        self.0.get(&event).copied().unwrap_or(0)
    }

    pub fn add(&mut self, event: Event, count: u64) {
        *self.0.entry(event).or_default() += count;
    }

    pub fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(&event, &count)| self.add(event, count));
    }

    pub fn missing(&self) -> Vec<Event> {
        Event::iter().filter(|&event| self.of(event) == 0).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Event::iter().try_for_each(|event| writeln!(f, "{:>12}  {event}", self.of(event)))
    }
}

pub struct Journal {
    started: Instant,
    tally: Mutex<Tally>,
    trace: Mutex<Xxh3>,
}

impl Journal {
    pub fn new() -> Self {
        Self { started: Instant::now(), tally: Mutex::default(), trace: Mutex::default() }
    }

    pub fn count(&self, event: Event) {
        self.tally.lock().add(event, 1);
    }

    pub fn absorb(&self, tally: &Tally) {
        self.tally.lock().absorb(tally);
    }

    /// Makes something, and the time at which it happened, part of the trace's hash.
    pub fn trace(&self, what: impl Hash) {
        (self.started.elapsed(), what).hash(&mut *self.trace.lock());
    }

    pub fn tell(&self, what: fmt::Arguments) {
        tracing::info!("{:8.3} {what}", self.started.elapsed().as_secs_f64());
    }

    pub fn tally(&self) -> Tally {
        self.tally.lock().clone()
    }

    pub fn trace_hash(&self) -> u64 {
        self.trace.lock().digest()
    }
}
