//! Who is up, and at what address.

mod peers;

pub use peers::{NodeInfo, Peers};
