//! What one node does when asked, by itself or by another: it checks that the asker's view of the
//! table still holds, and then reads or writes its own copy.

mod admin;
mod authorship;
mod batch_log;
mod data;
mod fence;
mod holds;
pub mod index;
mod marks;
pub mod message;
mod modify;
mod old_copy;
pub mod paxos;
mod question;
mod read;
mod refusal;
mod replica;
mod report;
mod retention;
mod transfer;
mod update;
mod witness;
mod write;

pub use admin::{AdminReply, AdminRequest, Healer};
pub use batch_log::{BatchId, BatchNote};
pub use holds::{Hold, Holds};
pub use marks::Marks;
pub use old_copy::OldCopy;
pub use question::Question;
pub use quoit_storage::TableStats;
pub use refusal::Refusal;
pub use replica::Replica;
pub use report::{Activity, Counter, Healing, MovePart, Moving, NodeReport};
pub use update::Apply;
