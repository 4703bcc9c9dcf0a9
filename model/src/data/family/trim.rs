//! The stage after the merge that takes out what retention has let go.
//!
//! Going newest first, a version is kept if it fits every rule that binds it, counting only those
//! kept. More versions never bring back one that this trims, and deletes take the oldest first. So
//! trimming some of the copies, at any time, leaves the result of trimming them all as it was.

use smallvec::SmallVec;

use super::Families;
use super::place::{Place, VersionPlace, before_lifespan};
use super::rules::Rule;
use crate::data::{Element, Entry, Reclaim};
use crate::key::Key;

/// Takes a table's entries in ascending order.
#[derive(Clone)]
pub struct Trim<'a> {
    families: &'a Families,
    /// Unix seconds.
    now: u32,
    /// The [`VersionPlace::prefix`] of the last version. The rest is about its qualifier.
    qualifier: SmallVec<[u8; 64]>,
    /// For each rule, how many of the versions that it binds have been kept.
    kept: SmallVec<[u32; 2]>,
    /// All older versions are hidden, by one that has expired.
    is_closed: bool,
    /// The last rule, which binds them all, has room for no older version.
    is_full: bool,
    /// The last expiring presence that was kept: its key before the lifespan, and its timestamp.
    presence: Option<(Key, i64)>,
}

impl<'a> Trim<'a> {
    pub fn new(families: &'a Families, now: u32) -> Self {
        let (qualifier, kept) = Default::default();
        Self { families, now, qualifier, kept, is_closed: false, is_full: false, presence: None }
    }

    pub fn families(&self) -> &'a Families {
        self.families
    }

    /// Whether an entry is one that replicas should compare. A version that has expired is, but
    /// not those that it hides, since a replica that has purged it must not be sent them.
    #[inline]
    pub fn shares(&mut self, entry: &Entry) -> bool {
        let Some(place) = Place::of(entry) else { return true };
        let is_kept = self.admit(entry, &place);
        if is_kept && place.version.is_some() && !is_live(entry, self.now) {
            self.close();
        }
        is_kept
    }

    /// What compaction keeps of an entry. The versions that an expired one hides go only when it is
    /// purged: until then, a write at its timestamp may give it a longer life.
    #[inline]
    pub fn reclaim<'e>(
        &mut self,
        entry: Entry<'e>,
        reclaim: &Reclaim,
        buffer: &'e mut Vec<u8>,
    ) -> Option<Entry<'e>> {
        let Some(place) = Place::of(&entry) else { return reclaim.apply(entry, buffer) };
        if !self.admit(&entry, &place) {
            return None;
        }
        // Versions elsewhere might trim this one by an ended rule. It would then hide nothing.
        let may_be_trimmed = reclaim.oldest_elsewhere != i64::MAX
            && self.families.rules(place.family).is_some_and(|it| place.rule + 1 != it.len());
        let horizon = if may_be_trimmed { 0 } else { reclaim.horizon };
        let left = Reclaim { horizon, ..*reclaim }.apply(entry, buffer);
        if left.is_none() && place.version.is_some() {
            self.close();
        }
        left
    }

    /// Whether no older version of the last one's qualifier is wanted.
    pub fn is_exhausted(&self) -> bool {
        self.is_closed || self.is_full
    }

    /// Hides all older versions of the last one's qualifier.
    pub(super) fn close(&mut self) {
        self.is_closed = true;
    }

    /// Whether a version has another qualifier than the last.
    pub(super) fn is_new(&self, version: &VersionPlace) -> bool {
        *version.prefix != *self.qualifier
    }

    /// Whether a version or a presence is kept.
    pub(super) fn admit(&mut self, entry: &Entry, place: &Place) -> bool {
        let rules = self.families.rules(place.family);
        let binding = rules.and_then(|rules| rules.get(place.rule..)).unwrap_or_default();
        let is_dropped = rules.is_none() && self.families.has_dropped(place.family);
        let Some(version) = &place.version else {
            let cells = entry.row().into_iter().flat_map(|row| row.cells());
            let is_young = |timestamp| binding.iter().all(|it| it.is_young(timestamp, self.now));
            return !is_dropped
                && cells.map(|cell| cell.stamp.timestamp).all(is_young)
                && !self.is_outlived(entry);
        };
        if self.is_new(version) {
            self.qualifier = SmallVec::from_slice(version.prefix);
            self.kept = SmallVec::from_elem(0, rules.map_or(0, <[Rule]>::len));
            (self.is_closed, self.is_full) = (is_dropped, false);
        }
        // A rule that this node has yet to hear of binds the version, and nothing that it knows.
        let counts = self.kept.get_mut(place.rule..).unwrap_or_default();
        let fits = |(rule, &kept): (&Rule, &u32)| {
            rule.has_room(kept) && rule.is_young(version.timestamp, self.now)
        };
        let is_kept = !self.is_closed && binding.iter().zip(&*counts).all(fits);
        counts.iter_mut().for_each(|kept| *kept = kept.saturating_add(is_kept.into()));
        self.is_full |= binding.last().zip(counts.last()).is_some_and(|last| !fits(last));
        is_kept
    }

    /// Whether a presence is needless, as another has a longer lifespan from no earlier a timestamp.
    /// No delete, age or expiry takes that one first.
    fn is_outlived(&mut self, entry: &Entry) -> bool {
        let Some(prefix) = before_lifespan(entry.key) else { return false };
        let Some(Element { stamp, .. }) = Element::of(*entry) else { return false };
        let outlives =
            |(last, newest): &(Key, i64)| **last == *prefix && *newest >= stamp.timestamp;
        let is_outlived = self.presence.as_ref().is_some_and(outlives);
        if !is_outlived {
            self.presence = Some((prefix.into(), stamp.timestamp));
        }
        is_outlived
    }
}

pub(super) fn is_live(entry: &Entry, now: u32) -> bool {
    entry.row().is_some_and(|row| row.is_live(now))
}
