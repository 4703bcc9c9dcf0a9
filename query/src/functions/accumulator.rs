//! The running state of count, min, max, sum and avg.

use std::cmp::Ordering;

use quoit_cql_lite::plan::{Aggregate, Fold};
use quoit_model::value::Type;
use quoit_model::value::number::{Total, cost};

use super::effort::Effort;
use super::numbers;
use crate::Error;
use crate::binding::Bindings;

pub(crate) struct Accumulator {
    kind: Type,
    state: State,
}

enum State {
    Count(i64),
    /// The best so far, and how a better one compares with it.
    Best(Option<Vec<u8>>, Ordering),
    Total(Total),
}

impl Accumulator {
    pub fn new(aggregate: &Aggregate) -> Self {
        Self::of(aggregate.fold, &aggregate.kind)
    }

    pub(super) fn of(fold: Fold, kind: &Type) -> Self {
        let state = match fold {
            Fold::Count => State::Count(0),
            Fold::Min => State::Best(None, Ordering::Less),
            Fold::Max => State::Best(None, Ordering::Greater),
            Fold::Sum => State::Total(Total::sum(kind)),
            Fold::Average => State::Total(Total::average(kind)),
        };
        Self { kind: kind.clone(), state }
    }

    /// Takes the value of the aggregate's argument in one more row.
    #[inline]
    pub fn add(&mut self, value: Option<&[u8]>, bindings: &Bindings) -> Result<(), Error> {
        value.map_or(Ok(()), |value| self.add_with(value, &mut Effort::new(bindings.reserve)))
    }

    pub(super) fn add_with(&mut self, value: &[u8], effort: &mut Effort) -> Result<(), Error> {
        match &mut self.state {
            State::Count(count) => *count += 1,
            State::Best(best, better) => {
                let rival = best.as_deref().unwrap_or_default();
                effort.spend(cost(&self.kind, value) + cost(&self.kind, rival))?;
                if best.as_ref().is_none_or(|best| self.kind.compare(value, best) == *better) {
                    *best = Some(value.into());
                }
            }
            State::Total(total) => {
                if let Some(number) = numbers::decode(&self.kind, value, effort)? {
                    effort.spend(total.cost())?;
                    total.add(number)?;
                }
            }
        }
        Ok(())
    }

    /// The size of the value that it holds.
    pub fn bytes(&self) -> usize {
        if let State::Best(Some(best), _) = &self.state { best.len() } else { 0 }
    }

    pub fn finish(self) -> Result<Option<Vec<u8>>, Error> {
        Ok(match self.state {
            State::Count(count) => Some(count.to_be_bytes().into()),
            State::Best(best, _) => best,
            State::Total(total) => Some(total.finish().encode(&self.kind)?),
        })
    }
}
