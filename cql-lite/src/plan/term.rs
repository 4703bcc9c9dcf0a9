//! Expressions whose types are known.

use quoit_model::value::Type;
pub use quoit_model::value::number::{Math, Operator};

/// What gives a value of a known type.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Constant(Vec<u8>),
    Null,
    Marker(usize),
    Call(Function, Vec<Term>),
    Column(usize),
    /// `writetime`, `maxwritetime` or `ttl`.
    Stamps(Box<Stamps>),
    /// The result of the statement's [`Aggregate`] with this index.
    Aggregate(usize),
    /// `siblings()` of the column with this index.
    Siblings(usize),
    /// `context()`
    Context,
    /// `versions()` or `page()`: the statement's [`FamilyPart`](super::FamilyPart) with this index.
    ///
    /// A qualifier's value is a list of (timestamp, value), newest first, if the part has versions.
    /// Unless the part is of one qualifier, the result is a map from each qualifier to its value.
    Family(usize),
}

impl Term {
    pub(crate) fn depends_on_row(&self) -> bool {
        self.any(|term| {
            !matches!(term, Self::Constant(_) | Self::Null | Self::Marker(_) | Self::Call(..))
        })
    }

    /// Whether the test holds for any term that [`Self::walk`] visits.
    pub(crate) fn any(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut holds = false;
        self.walk(&mut |term| holds |= test(term));
        holds
    }

    /// Calls `visit` with this term and each within it, but not with aggregates' arguments.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match self {
            Self::Call(_, arguments) => arguments.iter().for_each(|term| term.walk(visit)),
            Self::Stamps(stamps) => stamps.subject.walk(visit),
            _ => {}
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stamps {
    pub measure: Measure,
    /// Whether there is one for each element. If not, the greatest is taken.
    pub is_list: bool,
    pub column: usize,
    /// The column's type.
    pub kind: Type,
    /// The column, or an element, a slice or a field of it.
    pub subject: Term,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    WriteTime,
    Ttl,
}

/// A function of all the rows of a group.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub fold: Fold,
    pub argument: Term,
    /// The argument's type.
    pub kind: Type,
}

/// A way to make one value of many. Each passes over nulls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Count,
    Min,
    Max,
    Sum,
    Average,
}

/// Unless it says otherwise, a function's type is that of its first argument. One that
/// takes a counter is told that it is a `bigint`.
#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    Token,
    Now,
    Uuid,
    MinTimeUuid,
    MaxTimeUuid,
    /// These three take a `timeuuid`, a `timestamp` or a `date`.
    ToDate,
    ToTime,
    ToTimestamp,
    /// Rounds a moment down to a multiple of a duration, counted from a start. The type is the result's.
    Floor(Type),
    /// The same bytes, checked to be of this type.
    Reinterpret(Type),
    Cast {
        from: Type,
        to: Type,
    },
    /// Each operator takes the result so far and the next argument, as these types.
    Arithmetic(Vec<(Operator, [Type; 2])>),
    Math(Math, Type),
    ToJson(Type),
    /// The type is the result's.
    FromJson(Type),
    /// A collection, a tuple, a vector or a user type's value, from its parts. The type is the result's.
    Pack(Type),
    /// A selector's list, which unlike any that is stored may hold nulls.
    List,
    Element(Type),
    /// Takes a set or a map, and two bounds. One that is [`Term::Null`] or unset is open.
    Slice(Type),
    Field(usize),
    MapKeys,
    MapValues,
    /// The number of a collection's elements.
    Size,
    /// Folds the elements of a list or a set. The type is theirs.
    Fold(Fold, Type),
}
