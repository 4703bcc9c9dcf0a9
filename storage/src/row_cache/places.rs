//! A hash table of records' places, with linear probing.
//!
//! A library's table keeps its tags apart from its slots, so a lookup waits for memory twice.

const FIRST_SLOTS: usize = 16;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Slot {
    /// Never 0, which marks a free slot.
    pub hash: u32,
    pub place: u32,
}

pub struct Places {
    /// A power of two of them, and at least a quarter free.
    slots: Box<[Slot]>,
    count: usize,
}

impl Slot {
    #[inline]
    fn is_free(self) -> bool {
        self.hash == 0
    }
}

impl Default for Places {
    fn default() -> Self {
        Self { slots: [Slot::default(); FIRST_SLOTS].into(), count: 0 }
    }
}

impl Places {
    /// The slots that have this hash.
    #[inline]
    pub fn find(&self, hash: u32) -> impl Iterator<Item = Slot> {
        let slots = self.probes(hash).map(|index| self.slots[index]);
        slots.take_while(|slot| !slot.is_free()).filter(move |slot| slot.hash == hash)
    }

    pub fn insert(&mut self, slot: Slot) {
        self.count += 1;
        if self.count > self.slots.len() / 4 * 3 {
            self.resize(self.slots.len() * 2);
        }
        self.put(slot);
    }

    /// Does nothing if the slot is not there.
    pub fn remove(&mut self, slot: Slot) {
        let mut taken = self.probes(slot.hash).take_while(|&it| !self.slots[it].is_free());
        let Some(mut gap) = taken.find(|&it| self.slots[it] == slot) else { return };
        // Each later slot of the cluster moves back, unless that would put it before its first probe.
        let (mask, mut next) = (self.slots.len() - 1, gap);
        loop {
            next = (next + 1) & mask;
            let later = self.slots[next];
            if later.is_free() {
                break;
            } else if next.wrapping_sub(later.hash as usize) & mask >= next.wrapping_sub(gap) & mask
            {
                self.slots[std::mem::replace(&mut gap, next)] = later;
            }
        }
        self.slots[gap] = Slot::default();
        self.count -= 1;
        if self.count < self.slots.len() / 4 && self.slots.len() > FIRST_SLOTS {
            self.resize(self.slots.len() / 2);
        }
    }

    #[inline]
    fn probes(&self, hash: u32) -> impl Iterator<Item = usize> + use<> {
        let mask = self.slots.len() - 1;
        (0..=mask).map(move |step| (hash as usize + step) & mask)
    }

    fn put(&mut self, slot: Slot) {
        let free = self.probes(slot.hash).find(|&it| self.slots[it].is_free());
        self.slots[free.expect("a free slot")] = slot;
    }

    fn resize(&mut self, length: usize) {
        let old = std::mem::replace(&mut self.slots, vec![Slot::default(); length].into());
        old.into_iter().filter(|slot| !slot.is_free()).for_each(|slot| self.put(slot));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_finds_what_a_set_would_as_it_grows_and_shrinks() {
        let (random, mut places) = (&mut StdRng::seed_from_u64(0), Places::default());
        let mut model = BTreeSet::new();
        for step in 0..20_000 {
            // The hashes crowd around the end of the table, and so wrap.
            let hash = random.random_range(-20..20i32) as u32 | 1 << 31;
            let place = random.random_range(0..4);
            if random.random_ratio(if step / 1000 % 2 == 0 { 9 } else { 1 }, 10) {
                if model.insert((hash, place)) {
                    places.insert(Slot { hash, place });
                }
            } else {
                model.remove(&(hash, place));
                places.remove(Slot { hash, place });
            }
            let mut found = Vec::from_iter(places.find(hash).map(|it| (it.hash, it.place)));
            found.sort();
            assert!(found.iter().eq(model.range((hash, 0)..=(hash, 4))), "step {step}");
            assert_eq!(places.count, model.len());
            assert!(places.slots.len() <= FIRST_SLOTS.max(4 * model.len()));
        }
    }
}
