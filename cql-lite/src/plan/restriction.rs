//! What a WHERE clause asks of keys and columns.

use super::Term;

/// Rows of a partition: values for the first clustering columns, and bounds on the next.
#[derive(Debug, Default)]
pub struct Slices {
    pub prefix: Vec<Choice>,
    pub bounds: Bounds,
}

impl Slices {
    /// How many clustering columns have values.
    pub fn width(&self) -> usize {
        self.prefix.iter().map(Choice::width).sum()
    }

    pub fn is_all(&self) -> bool {
        self.prefix.is_empty() && self.bounds.is_open()
    }
}

#[derive(Clone, Debug)]
pub enum Restriction {
    Among(Choice),
    Within(Bounds),
    /// The collection has all of these.
    Holds(Vec<Member>),
}

#[derive(Clone, Debug)]
pub enum Choice {
    One(Term),
    Several(Vec<Term>),
    /// The elements of a list.
    List(Term),
    /// Each value is a tuple, with a field for each of this many adjacent columns.
    Tuples(usize, Box<Choice>),
}

impl Choice {
    /// How many columns it gives values.
    #[inline]
    pub fn width(&self) -> usize {
        if let Self::Tuples(width, _) = self { *width } else { 1 }
    }

    pub fn is_one(&self) -> bool {
        matches!(self, Self::One(_))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Bounds {
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
}

impl Bounds {
    #[inline]
    pub fn is_open(&self) -> bool {
        self.lower.is_none() && self.upper.is_none()
    }

    pub(crate) fn is_on_tuples(&self) -> bool {
        self.lower.iter().chain(&self.upper).any(|bound| bound.is_tuple)
    }
}

#[derive(Clone, Debug)]
pub struct Bound {
    /// For one column or several adjacent ones, which compare as the words of a dictionary do,
    /// whatever order their rows are kept in.
    pub values: Vec<Term>,
    pub inclusive: bool,
    /// Whether it was written as a tuple, though it may have one value.
    pub(crate) is_tuple: bool,
}

/// An element with this key, this value or both. Those of a list or a set are values.
#[derive(Clone, Debug)]
pub struct Member {
    pub key: Option<Term>,
    pub value: Option<Term>,
}
