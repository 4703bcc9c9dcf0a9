//! What a SELECT needs of a family. None of these terms depends on the row.

use super::Term;

#[derive(Clone, Debug, PartialEq)]
pub struct FamilyPart {
    pub column: usize,
    pub qualifiers: Qualifiers,
    /// Without these, only the newest version of each qualifier is needed.
    pub versions: Option<Versions>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Qualifiers {
    All,
    One(Term),
    /// Both are included. One that is [`Term::Null`] or unset is open.
    Between([Term; 2]),
    /// The first `count` (an `int`) past `after`, or from the start if that is null or unset.
    Page {
        after: Term,
        count: Term,
    },
}

/// The newest `count` (an `int`) whose timestamps are `from` or later, and before `to`. One that
/// is null or unset sets no limit.
#[derive(Clone, Debug, PartialEq)]
pub struct Versions {
    pub from: Term,
    pub to: Term,
    pub count: Term,
}
