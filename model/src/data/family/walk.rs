//! Reads what a focus wants from a merge, and skips the rest of each row.
//!
//! What comes out depends only on the trimmed data, never on how it is stored, so digests agree.
//! It is all true, so a repair may write it anywhere. Where a stretch of a row is skipped, it shows
//! only the deletion of the whole row, if there is one.

use std::ops::ControlFlow::{self, Break, Continue};

use smallvec::SmallVec;

use super::place::{PRESENCES, Place, row_around};
use super::progress::{Progress, Sight};
use super::rules::Rule;
use super::trim::is_live;
use super::{Focus, Trim, Want};
use crate::data::merge::DELETED_ROWS_PER_MARK;
use crate::data::{Deletion, Element, Entry, Item, Life, Merge, Seek};
use crate::key::{Key, KeyRange};

/// Breaks with `Ok` when the sink has had enough.
type Flow<E, T = ()> = ControlFlow<Result<(), E>, T>;

fn checked<T, E>(outcome: Result<T, E>) -> Flow<E, T> {
    outcome.map_or_else(|error| Break(Err(error)), Continue)
}

pub(in crate::data) struct Walk<'a, F> {
    focus: &'a Focus,
    range: &'a KeyRange,
    now: u32,
    trim: Trim<'a>,
    /// Takes an entry, and says whether to go on.
    sink: F,
    /// The deletion that the sink was last told of.
    cover: Option<Deletion>,
    /// No boundary may be put below this.
    floor: Key,
    trimmed: u32,
}

impl<'a, F: FnMut(Entry) -> bool> Walk<'a, F> {
    pub fn new(focus: &'a Focus, range: &'a KeyRange, now: u32, sink: F) -> Self {
        let trim = Trim::new(&focus.families, now);
        Self { focus, range, now, trim, sink, cover: None, floor: range.start.clone(), trimmed: 0 }
    }

    /// Gives the sink ascending entries, of which several boundaries may share a key.
    pub fn through<S: Seek>(mut self, merge: &mut Merge<S>) -> Result<(), S::Error> {
        self.rows(merge).break_value().unwrap_or(Ok(()))
    }

    fn rows<S: Seek>(&mut self, merge: &mut Merge<S>) -> Flow<S::Error> {
        let mut covers: Vec<(Key, Option<Deletion>)> = Vec::new();
        loop {
            let mut row = None;
            let entry = checked(merge.next_until(|entry| {
                let around = row_around(entry).filter(|&(_, column)| column != PRESENCES);
                row = around.map(|(row, _)| Key::from(row));
                row.is_some()
            }))?;
            match (entry, row) {
                (Some(entry), _) => {
                    if let Item::Boundary { above, .. } = entry.item {
                        covers.push((entry.key.into(), above));
                    }
                    let is_kept = self.trim.shares(&entry);
                    self.offer(entry, is_kept)?;
                }
                (None, Some(row)) => {
                    let row_cover = covers.iter().rfind(|(key, _)| *key <= row).and_then(|it| it.1);
                    let end = self.elements(merge, &row, row_cover)?;
                    covers.clear();
                    covers.extend(self.cover.map(|cover| (end, Some(cover))));
                }
                (None, None) => return Continue(()),
            }
        }
    }

    /// Reads the wanted elements of a row, and returns its end.
    fn elements<S: Seek>(
        &mut self,
        merge: &mut Merge<S>,
        row: &Key,
        row_cover: Option<Deletion>,
    ) -> Flow<S::Error, Key> {
        let focus = self.focus;
        let start_of = |want: &'a Want| (Key::element(row, want.column, &want.start), want);
        let mut ahead = focus.wants.iter().map(start_of).peekable();
        let mut open: SmallVec<[Progress; 2]> = SmallVec::new();
        while let Some((mut position, first)) = ahead.next() {
            open.push(Progress::new(focus, first, row));
            while let Some(nearest_end) = open.iter().map(|it| &it.end).min() {
                let fence = ahead.peek().map_or(nearest_end, |(next, _)| next.min(nearest_end));
                let fence = fence.clone();
                if position < fence {
                    checked(merge.skip_to(&position))?;
                    self.cover_from(&position, merge.cover())?;
                    position = self.stretch(merge, row, &mut open, fence)?;
                }
                while let Some((_, want)) = ahead.next_if(|(start, _)| *start <= position) {
                    open.push(Progress::new(focus, want, row));
                }
                open.retain(|it| it.qualifiers_left > 0 && position < it.end);
            }
            self.cover_from(&position, row_cover)?;
        }
        let end = row.after();
        checked(merge.skip_to(&end))?;
        self.cover_from(&end, merge.cover())?;
        Continue(end)
    }

    /// Reads up to `fence`, or until no more of some qualifier is needed. Returns where to go on.
    fn stretch<S: Seek>(
        &mut self,
        merge: &mut Merge<S>,
        row: &[u8],
        open: &mut [Progress],
        mut fence: Key,
    ) -> Flow<S::Error, Key> {
        while let Some(entry) = checked(merge.next_until(|entry| *entry.key >= *fence))? {
            let Some(place @ Place { version: Some(version), .. }) = Place::of(&entry) else {
                self.offer(entry, true)?;
                continue;
            };
            let past_qualifier = || Key::element(row, place.family, &version.past_qualifier());
            let is_new = self.trim.is_new(&version);
            if is_new {
                open.iter_mut().for_each(Progress::start_qualifier);
            }
            let is_needed = self.trim.admit(&entry, &place) && self.judge(open, &entry, &place);
            self.offer(entry, is_needed)?;
            if self.trim.is_exhausted() || open.iter().all(|it| it.slots_left == 0) {
                return Continue(past_qualifier());
            }
            if open.iter().any(|it| it.qualifiers_left == 0) {
                fence = past_qualifier();
            }
            // Versions that are too new matter only if they can expire, or are counted.
            if is_new
                && let Some(to) = open.iter().try_fold(i64::MIN, |to, it| Some(it.want.to?.max(to)))
                && to < version.timestamp
                && !self.focus.families.counts_versions(place.family)
            {
                let key = Key::element(row, place.family, &version.path_at(to));
                checked(merge.skip_immortal_to(&key))?;
            }
        }
        Continue(fence)
    }

    /// Whether any want needs a version that is kept.
    fn judge(&mut self, open: &mut [Progress], entry: &Entry, place: &Place) -> bool {
        let rules = self.focus.families.rules(place.family).unwrap_or_default();
        let binding = rules.get(place.rule..).unwrap_or_default();
        let (is_live, is_widened) = (is_live(entry, self.now), self.focus.is_widened());
        if !is_live && !is_widened {
            self.trim.close();
        }
        let is_mortal = || Element::of(*entry).is_some_and(|it| it.stamp.life != Life::Forever);
        let sight = Sight {
            is_live,
            affects_older: !is_live
                || (is_widened && is_mortal())
                || binding.iter().any(Rule::counts),
            is_counted_by_ended_rule: binding.iter().rev().skip(1).any(Rule::counts),
        };
        let needs =
            |it: &mut Progress| place.version.is_some_and(|version| it.take(version, sight));
        open.iter_mut().map(needs).fold(false, |any, it| any | it)
    }

    /// Passes an entry on, or passes over it. Now and then that leaves a mark, as the merge does
    /// among deleted rows, so that the work for one answer is bounded.
    fn offer<E>(&mut self, entry: Entry, is_needed: bool) -> Flow<E> {
        match entry.item {
            Item::Boundary { below, above } if below != above => self.cover_from(entry.key, above),
            Item::Row(_) if is_needed => self.send(entry.key, entry.item),
            item => {
                self.trimmed = (self.trimmed + 1) % DELETED_ROWS_PER_MARK;
                if matches!(item, Item::Row(_)) && self.trimmed > 0 {
                    return Continue(());
                }
                self.send(entry.key, Item::Boundary { below: self.cover, above: self.cover })
            }
        }
    }

    fn cover_from<E>(&mut self, key: &[u8], above: Option<Deletion>) -> Flow<E> {
        let below = std::mem::replace(&mut self.cover, above);
        if below == above {
            return Continue(());
        }
        let key = Key::from(key.max(&self.floor).min(&self.range.end));
        self.floor.clone_from(&key);
        self.send(&key, Item::Boundary { below, above })
    }

    fn send<E>(&mut self, key: &[u8], item: Item) -> Flow<E> {
        if (self.sink)(Entry { key, item }) { Continue(()) } else { Break(Ok(())) }
    }
}
