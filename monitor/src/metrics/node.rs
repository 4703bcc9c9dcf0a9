//! The figures that the rest of a node already keeps.

use quoit_coordinator::Coordinator;
use quoit_replica::{Activity, Healing, NodeReport};
use quoit_storage::Usage;

use super::page::Page;

fn put_all<const N: usize>(page: &mut Page, figures: [(&str, u64, &str); N]) {
    for (name, value, help) in figures {
        page.put(&format!("quoit_{name}"), help, value as f64);
    }
}

#[rustfmt::skip]
pub(super) fn put_storage(page: &mut Page, report: &NodeReport, usage: Usage) {
    let reads = report.page_reads;
    put_all(page, [
        ("data_bytes", report.disk_bytes, "The size of all SSTables and memtables."),
        ("memtable_bytes", usage.memtable_bytes, "Writes that are not yet flushed."),
        ("compaction_lag_bytes", usage.compaction_lag, "How far compaction is behind its schedule. Writes are slowed as it grows."),
        ("cache_bytes", usage.cache_bytes, "What the cache of SSTables' pages holds."),
        ("cache_capacity_bytes", usage.cache_capacity, "The most that it may hold."),
        ("cache_read_bytes_total", reads.bytes, "What misses have read from files."),
    ]);
    let mut family = page.family("quoit_cache_misses_total", "Pages that reads took from files.");
    family.add(&[("page", "data")], reads.blocks as f64);
    family.add(&[("page", "index")], reads.sections as f64);
    if let Some(disk) = usage.disk {
        put_all(page, [
            ("disk_capacity_bytes", disk.capacity, "The size of the data directory's file system."),
            ("disk_free_bytes", disk.free, "Its free space."),
            ("disk_spare_bytes", disk.spare, "Its free space, less what is kept to flush and compact."),
        ]);
    }
}

#[rustfmt::skip]
pub(super) fn put_activity(page: &mut Page, it: &Activity<u64>) {
    put_all(page, [
        ("hints_stored_total", it.hints_stored, "Writes kept for replicas that missed them."),
        ("hints_delivered_total", it.hints_delivered, "Hints handed to their replicas."),
        ("hints_dropped_total", it.hints_dropped, "Hints for which there was no room."),
        ("hints_received_total", it.hints_received, "Other nodes' hints that were delivered here."),
        ("sloppy_writes_total", it.sloppy_writes, "Writes that reached their level only by counting a hint."),
        ("relayed_writes_total", it.writes_relayed, "Writes passed on here for another datacentre."),
        ("hedged_reads_total", it.hedges, "Times that a read asked another replica, as one was slow."),
        ("read_repairs_total", it.read_repairs, "Reads whose replicas differed."),
        ("repaired_rows_total", it.rows_repaired, "Rows and deletions that anti-entropy brought here."),
        ("repair_sweeps_total", it.sweeps, "Comparisons of all the data shared with a peer."),
        ("mended_ranges_total", it.ranges_mended, "Damaged ranges that were fetched again."),
        ("purged_tombstones_total", it.tombstones_purged, "Tombstones that compaction let go."),
        ("finished_proposals_total", it.proposals_finished, "Conditional writes that another coordinator left undecided."),
        ("replayed_batches_total", it.batches_replayed, "Logged batches that were finished from the log."),
        ("fenced_requests_total", it.requests_fenced, "Requests refused here, as replicas had moved since they were planned."),
        ("moved_in_bytes_total", it.bytes_moved_in, "The size of the files that moves brought here."),
    ]);
}

#[rustfmt::skip]
pub(super) fn put_healing(page: &mut Page, healing: &Healing) {
    let part = healing.moving.part.as_ref().filter(|part| !part.is_done);
    put_all(page, [
        ("hint_bytes", healing.hint_bytes, "Hints held for other nodes."),
        ("repair_behind_seconds", healing.behind_seconds.into(), "How long ago it last held all that its peers did."),
        ("purge_held_back", healing.held_back_by.is_some().into(), "1 while something keeps the purge horizon from moving."),
        ("move_remaining_bytes", part.map_or(0, |it| it.bytes_total.saturating_sub(it.bytes_done)), "About how much it has yet to fetch in this move."),
    ]);
    if healing.horizon > 0 {
        let help = "Every replica has all writes from before this time, so older tombstones may go.";
        page.put("quoit_purge_horizon_timestamp_seconds", help, healing.horizon.into());
    }
}

#[rustfmt::skip]
pub(super) fn put_cluster(page: &mut Page, coordinator: &Coordinator, report: &NodeReport) {
    let (metadata, peers) = (coordinator.metadata(), coordinator.peers());
    let (state, voters) = (metadata.state(), metadata.voters());
    put_all(page, [
        ("cluster_epoch", state.epoch.0, "The number of the last change to schema or ring that it knows."),
        ("cluster_moving", (!state.is_at_rest()).into(), "1 while the ring is changing."),
        ("cluster_voters", voters.len() as u64, "Nodes that vote on schema and ring."),
        ("cluster_voters_up", voters.iter().filter(|&&it| peers.is_up(it)).count() as u64, "Those of them that gossip says are up."),
    ]);
    // Counts, and not a series for each peer, which would grow as the square of the cluster.
    let living = state.members.iter().filter(|(_, member)| !member.is_dead());
    let (up, down): (Vec<_>, Vec<_>) = living.partition(|(id, _)| peers.is_up(**id));
    let mut family = page.family("quoit_gossip_nodes", "Members, as this node sees them.");
    family.add(&[("state", "up")], up.len() as f64);
    family.add(&[("state", "down")], down.len() as f64);

    let id = metadata.local_id();
    if let Some(member) = state.members.get(&id) {
        page.family("quoit_node_info", "What this node is. Always 1.").add(&[
            ("id", &id.0.to_string()), ("name", &member.name), ("datacenter", &member.datacenter),
            ("rack", &member.rack), ("version", &report.version),
        ], 1.0);
    }
}
