//! What one node does when asked, by itself or by another: it checks that the asker's view of the
//! table still holds, and then reads or writes its own copy.

mod admin;
mod data;
pub mod message;
mod replica;

pub use admin::{AdminReply, AdminRequest, NodeReport};
pub use message::Refusal;
pub use quoit_storage::TableStats;
pub use replica::Replica;
