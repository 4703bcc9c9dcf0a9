//! What one node does when asked, by itself or by another: it checks that the asker's view of the
//! table still holds, and then reads or writes its own copy.

mod admin;
mod data;
mod marks;
pub mod message;
mod replica;
mod report;

pub use admin::{AdminReply, AdminRequest, Healer};
pub use marks::Marks;
pub use message::Refusal;
pub use quoit_storage::TableStats;
pub use replica::Replica;
pub use report::{Activity, Counter, Healing, NodeReport};
