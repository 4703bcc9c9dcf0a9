//! Sets of tokens.

use std::ops::RangeInclusive;

use quoit_model::Token;
use serde::{Deserialize, Serialize};

type Tokens = RangeInclusive<Token>;

/// Its ranges ascend, and no two touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Tokens>")]
pub struct TokenRanges(Vec<Tokens>);

impl TokenRanges {
    pub fn all() -> Self {
        Self(vec![Token::MIN..=Token::MAX])
    }

    pub fn iter(&self) -> impl Iterator<Item = Tokens> + use<'_> {
        self.0.iter().cloned()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, token: Token) -> bool {
        self.covers(&(token..=token))
    }

    pub fn covers(&self, tokens: &Tokens) -> bool {
        let first = self.meeting(tokens).first();
        first.is_some_and(|range| range.start() <= tokens.start() && tokens.end() <= range.end())
    }

    pub fn meets(&self, tokens: &Tokens) -> bool {
        !self.meeting(tokens).is_empty()
    }

    fn meeting(&self, tokens: &Tokens) -> &[Tokens] {
        let rest = &self.0[self.0.partition_point(|range| range.end() < tokens.start())..];
        &rest[..rest.partition_point(|range| range.start() <= tokens.end())]
    }

    pub fn within(&self, tokens: &Tokens) -> Self {
        let clip = |it: &Tokens| *it.start().max(tokens.start())..=*it.end().min(tokens.end());
        self.meeting(tokens).iter().map(clip).collect()
    }

    pub fn complement(&self) -> Self {
        let starts = self.0.iter().map(|range| range.end().0.checked_add(1));
        let ends = self.0.iter().map(|range| range.start().0.checked_sub(1));
        let gaps = [Some(i64::MIN)].into_iter().chain(starts).zip(ends.chain([Some(i64::MAX)]));
        Self(gaps.filter_map(|(start, end)| Some(Token(start?)..=Token(end?))).collect())
    }

    pub fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    fn intersection(&self, other: &Self) -> Self {
        self.0.iter().flat_map(|range| other.within(range).0).collect()
    }

    pub fn without(&self, other: &Self) -> Self {
        self.intersection(&other.complement())
    }

    /// The part of `tokens`, from 0 to 1, that it has.
    pub(crate) fn share_of(&self, tokens: &Tokens) -> f64 {
        let width = |range: &Tokens| range.end().0.abs_diff(range.start().0) as f64 + 1.0;
        self.within(tokens).0.iter().map(width).sum::<f64>() / width(tokens)
    }
}

impl FromIterator<Tokens> for TokenRanges {
    fn from_iter<I: IntoIterator<Item = Tokens>>(ranges: I) -> Self {
        Vec::from_iter(ranges).into()
    }
}

impl From<Vec<Tokens>> for TokenRanges {
    fn from(mut ranges: Vec<Tokens>) -> Self {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_unstable_by_key(|range| *range.start());
        ranges.dedup_by(|next, kept| {
            let touches = next.start().0 <= kept.end().0.saturating_add(1);
            if touches {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            touches
        });
        Self(ranges)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn its_operations_are_those_of_sets() {
        let random = &mut SmallRng::seed_from_u64(0);
        let tokens = [i64::MIN, i64::MIN + 1, -2, -1, 0, 1, 2, i64::MAX - 1, i64::MAX].map(Token);
        let mut token = || tokens[random.random_range(0..tokens.len())];
        for _ in 0..2000 {
            let lists = [(); 2].map(|()| [(); 3].map(|()| token()..=token()));
            let [a, b] = lists.clone().map(TokenRanges::from_iter);
            assert_eq!(a.complement().complement(), a);
            for token in tokens {
                let [x, y] = lists.each_ref().map(|it| it.iter().any(|it| it.contains(&token)));
                let sets = [a.complement(), a.union(&b), a.intersection(&b), a.without(&b)];
                assert_eq!(sets.map(|it| it.contains(token)), [!x, x || y, x && y, x && !y]);
            }
        }
    }
}
