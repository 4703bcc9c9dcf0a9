//! What an operator asks of the ring. It needs no schema, so it is its own plan.

/// A node is given as it was written: a name, an id or an address.
#[derive(Clone, Debug, PartialEq)]
pub enum RingOrder {
    /// `DECOMMISSION NODE 'node'`
    Decommission(String),
    /// `REMOVE NODE 'node' [FORCE]`
    Remove { node: String, force: bool },
    /// `ALTER NODE 'node' WITH weight = 2`
    Weight(String, f64),
    /// `CANCEL MOVE`
    Cancel,
    /// `RECOVER WITHOUT 'node', ...`
    Recover(Vec<String>),
    /// `ALTER CLUSTER WITH remove_dead_after = 1h`, or `= NULL`. It is in seconds.
    RemoveDeadAfter(Option<u32>),
    /// `UPGRADE CLUSTER`
    Upgrade,
}
