//! Column families: any number of qualifiers in a row, each with timestamped versions.
//!
//! A version is an ordinary element, so the merge knows nothing of families. What retention has
//! let go is taken out by a later stage, [`Trim`], and a read says which parts it needs in a
//! [`Focus`]. `docs/formats/families.md` gives the reasoning.

mod backward;
mod focus;
mod place;
mod progress;
mod rules;
mod shortfall;
#[cfg(test)]
mod tests;
mod trim;
mod visible;
mod walk;
mod write;

pub use focus::{Focus, Want};
pub(super) use place::{Place, is_family_path};
pub use place::{family_of, qualifier_start};
pub use rules::Families;
pub use trim::Trim;
pub use visible::Version;
pub(super) use walk::Walk;
