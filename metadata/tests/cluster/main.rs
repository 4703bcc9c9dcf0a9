//! Real nodes on simulated disks, a simulated network and a paused clock.

mod changes;
mod founding;
mod full_disk;
mod harness;
mod restarts;
mod ring;
mod seeds;
mod versions;
