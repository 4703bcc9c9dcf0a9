//! Causal tables, which keep all concurrent writes, by dotted version vectors.
//!
//! Each write of a column is named by a [`Dot`]. A column's cell is a [`Register`]: a [`Clock`] of
//! all the dots that it has seen, and the values of those that no write has replaced. A reader gets
//! the clock as a [`Context`], and a write that brings it back replaces exactly what was read.
//!
//! ```text
//! replica A   seen {A:4}        siblings  A:4 = milk
//! replica B   seen {A:1, B:7}   siblings  B:7 = eggs      (it replaced A:1)
//! joined      seen {A:4, B:7}   siblings  B:7 = eggs, A:4 = milk
//! ```

mod clock;
mod context;
mod register;
#[cfg(test)]
mod tests;

pub use clock::{Actor, Clock, Dot};
pub use context::{BadContext, Context};
pub use register::{MAX_SIBLINGS, Register, Sibling};
