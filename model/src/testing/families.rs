//! Random histories of a table with families, and a plain model of what its reads should see.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use super::row_of;
use crate::data::{
    Answer, Cell, Deletion, Direction, Element, Focus, Life, Mutation, MutationBuilder,
    ReadRequest, Stamp, Version, Want,
};
use crate::key::{Key, KeyRange};
use crate::schema::{Column, ColumnId, Compression, Family, Role, Rule, Table, TableOptions};
use crate::value::Type;
use crate::{Generation, Origin};

pub const PLAIN: ColumnId = ColumnId(2);
pub const CONTENTS: ColumnId = ColumnId(3);
const MAP: ColumnId = ColumnId(4);
pub const ANCHORS: ColumnId = ColumnId(5);
/// Times are multiples of this many seconds, so that they often tie.
pub const TICK: u32 = 30;
/// No timestamp is more ticks than this behind the time of its write.
const LATENESS: u32 = 8;
const QUALIFIERS: [&[u8]; 8] = [b"", b"\0", b"a", b"a\0", b"a\0b", b"a\x01", b"b", b"c"];

pub fn micros(seconds: u32) -> i64 {
    i64::from(seconds) * 1_000_000
}

/// Has a plain column, and a map between two families that keep every version.
pub fn web_table(generation: Generation) -> Table {
    let map = Type::Map { key: Type::Text.into(), value: Type::Blob.into(), frozen: false };
    let column = |id: ColumnId| {
        let kind = if id == PLAIN { Type::Blob } else { map.clone() };
        Column { id, name: format!("c{}", id.0), kind, role: Role::Regular }
    };
    Table {
        keyspace: "crawl".into(),
        name: "web".into(),
        id: uuid::Uuid::nil(),
        generation,
        columns: [PLAIN, CONTENTS, MAP, ANCHORS].map(column).into(),
        options: TableOptions::default(),
        families: [CONTENTS, ANCHORS].map(|id| (id, Family::default())).into(),
        indexes: Vec::new(),
        dropped: BTreeMap::new(),
    }
}

#[derive(Clone)]
struct Put {
    row: Key,
    column: ColumnId,
    qualifier: &'static [u8],
    rule: usize,
    stamp: Stamp,
    value: Vec<u8>,
}

struct Delete {
    rows: KeyRange,
    family: Option<ColumnId>,
    qualifier: Option<&'static [u8]>,
    timestamp: i64,
}

/// Keeps every change, and works out each read from the rules as the manual gives them.
pub struct History {
    pub table: Table,
    /// Unix seconds.
    pub now: u32,
    /// Whether writes have no TTL and no delete, as reads take short cuts through such files.
    pub is_immortal: bool,
    /// What writes choose from, with 0 for none.
    pub ttls: &'static [u32],
    puts: Vec<Put>,
    deletes: Vec<Delete>,
}

impl History {
    pub fn new(generation: Generation, now: u32) -> Self {
        Self {
            table: web_table(generation),
            now,
            is_immortal: false,
            ttls: &[0, 0, 0, 0, 0, 2 * TICK, 3 * TICK, 12 * TICK],
            puts: Vec::new(),
            deletes: Vec::new(),
        }
    }

    /// The latest purge horizon that no further write can be late for.
    pub fn horizon(&self) -> u32 {
        self.now - (LATENESS + 1) * TICK
    }

    /// Tightens or loosens a family's retention, and may move it to other files.
    pub fn alter(&mut self, random: &mut StdRng) {
        let family = self.table.families.get_mut(&random_family(random)).expect("a family");
        let rule = Rule {
            max_versions: pick(random, &[None, Some(1), Some(2), Some(4)]),
            max_age_seconds: pick(random, &[None, None, Some(6 * TICK), Some(20 * TICK)]),
            ended_at: None,
        };
        let old = family.rules.pop().expect("a rule");
        let rises =
            |old: Option<u32>, new: Option<u32>| new.unwrap_or(u32::MAX) > old.unwrap_or(u32::MAX);
        if rises(old.max_versions, rule.max_versions)
            || rises(old.max_age_seconds, rule.max_age_seconds)
        {
            family.rules.push(Rule { ended_at: Some(self.now), ..old });
        }
        family.rules.push(rule);
        family.locality_group = pick(random, &[None, Some("a"), Some("b")]).map(String::from);
        family.compression = pick(random, &[None, None, Some(Compression::None)]);
    }

    /// Makes a few changes to one partition.
    pub fn write(&mut self, random: &mut StdRng) -> Mutation {
        let (partition, mut builder) = (random_partition(random), MutationBuilder::default());
        for _ in 0..random.random_range(1..5) {
            let timestamp = micros(self.now - random.random_range(0..=LATENESS) * TICK);
            match !self.is_immortal && random.random_ratio(1, 7) {
                true => self.delete(random, &partition, timestamp, &mut builder),
                false => self.put(random, &partition, timestamp, &mut builder),
            }
        }
        builder.finish(self.table.generation)
    }

    fn put(
        &mut self,
        random: &mut StdRng,
        partition: &Key,
        timestamp: i64,
        to: &mut MutationBuilder,
    ) {
        let ttl = pick(random, self.ttls);
        let life = if ttl == 0 || self.is_immortal {
            Life::Forever
        } else {
            Life::Expiring { ttl, at: self.now + ttl }
        };
        let stamp = Stamp { timestamp, origin: Origin::CLIENT, life };
        let (row, qualifier) = (random_row(random, partition), pick(random, &QUALIFIERS));
        let value = &vec![random.random(); pick(random, &[1, 1, 20, 600])];
        let column = pick(random, &[&[PLAIN, MAP][..], &[CONTENTS, ANCHORS].repeat(12)].concat());
        match column {
            PLAIN => to.put(&row, [Cell { column, stamp, value }]),
            MAP => {
                let (path, path_spelling, row_spelling) = (&[0x40], &[], &[]);
                to.put_element(
                    &row,
                    Element { column, path, path_spelling, row_spelling, stamp, value },
                )
            }
            _ => {
                let version = Version { qualifier: qualifier.into(), stamp, value };
                to.put_version(&self.table, column, (&row, &[]), version)
            }
        }
        .expect("a small write");
        let rule = self.table.families.get(&column).map_or(0, |it| it.rules.len() - 1);
        self.puts.push(Put { row, column, qualifier, rule, stamp, value: value.clone() });
    }

    fn delete(
        &mut self,
        random: &mut StdRng,
        partition: &Key,
        timestamp: i64,
        to: &mut MutationBuilder,
    ) {
        let (row, family) = (random_row(random, partition), random_family(random));
        let (qualifier, deletion) =
            (pick(random, &QUALIFIERS), Deletion { timestamp, accepted_at: self.now });
        let mut delete =
            Delete { rows: KeyRange::under(row.clone()), family: None, qualifier: None, timestamp };
        match random.random_range(0..20) {
            0 => {
                delete.rows = KeyRange::under(partition.clone());
                to.delete(&delete.rows, deletion)
            }
            1..3 => to.delete(&delete.rows, deletion),
            3..5 => {
                delete.family = Some(family);
                to.delete_family(&row, family, deletion)
            }
            _ => {
                (delete.family, delete.qualifier) = (Some(family), Some(qualifier));
                to.delete_qualifier(&row, family, qualifier, deletion)
            }
        }
        .expect("a small write");
        self.deletes.push(delete);
    }

    /// A scan, a partition or a row; either way; with some limit; and a few parts of families.
    pub fn random_query(&self, random: &mut StdRng) -> Query {
        let partition = random_partition(random);
        let direction = pick(random, &[Direction::Forward, Direction::Backward]);
        let (range, direction) = match random.random_range(0..3) {
            0 => (KeyRange::all(), Direction::Forward),
            1 => (KeyRange::under(partition), direction),
            _ => (KeyRange::under(random_row(random, &partition)), direction),
        };
        let parts =
            (0..random.random_range(0..4)).map(|_| Part::random(random, self.now)).collect();
        self.query(range, direction, pick(random, &[1, 2, 1000]), parts)
    }

    /// Every version in the table.
    pub fn full_query(&self) -> Query {
        let parts = [CONTENTS, ANCHORS].map(|family| Part { family, ..Part::ALL });
        self.query(KeyRange::all(), Direction::Forward, 1000, parts.into())
    }

    /// The first version of each family, which is what a condition reads.
    pub fn existence_query(&self) -> Query {
        let qualifiers = Qualifiers::Page(None, 1);
        let first = |family| Part { family, qualifiers, versions: Some(1), ..Part::ALL };
        self.query(KeyRange::all(), Direction::Forward, 1000, [CONTENTS, ANCHORS].map(first).into())
    }

    fn query(
        &self,
        range: KeyRange,
        direction: Direction,
        row_limit: u32,
        parts: Vec<Part>,
    ) -> Query {
        let focus = Focus::new(&self.table, parts.iter().map(Part::want));
        let (generation, ranges) = (self.table.generation, [range].into());
        let request =
            ReadRequest { generation, ranges, direction, row_limit, now: self.now, focus };
        Query { request, parts }
    }

    /// Follows a query to its end, through as many answers as that takes.
    pub fn run(&self, query: &Query, mut read: impl FnMut(&ReadRequest) -> Answer) -> Vec<SeenRow> {
        let (mut rest, mut seen) = (query.request.clone(), Vec::new());
        let focus = query.request.focus.as_deref().expect("a table with families");
        loop {
            let answer = read(&rest);
            assert_eq!(answer.check_rows_are_whole(), Ok(()));
            let mut rows = Vec::from_iter(answer.runs[0].whole_rows()).into_iter();
            while let Some(row) = rest.direction.take(&mut rows) {
                let shown = |part: &Part| {
                    let shown =
                        |it: Version| (it.qualifier.into(), it.stamp.timestamp, it.value.into());
                    row.versions(focus, &part.want(), self.now).map(shown).collect()
                };
                if row.is_live_in(Some(focus), self.now, &self.table) {
                    seen.push((row.key.into(), query.parts.iter().map(shown).collect()));
                }
            }
            if !rest.advance(&answer) {
                return seen;
            }
        }
    }

    pub fn expected(&self, query: &Query) -> Vec<SeenRow> {
        let mut rows = BTreeMap::<&Key, Vec<&Put>>::new();
        self.puts.iter().for_each(|put| rows.entry(&put.row).or_default().push(put));
        let range = &query.request.ranges[0];
        let (mut rows, mut seen) = (rows.range::<Key, _>(&range.start..&range.end), Vec::new());
        while let Some((&row, puts)) = query.request.direction.take(&mut rows) {
            let parts = Vec::from_iter(query.parts.iter().map(|part| self.shown(puts, part)));
            let is_whole = |id| query.parts.iter().any(|it| it.family == id && it.is_whole());
            let mut others =
                [PLAIN, CONTENTS, MAP, ANCHORS].into_iter().filter(|&id| !is_whole(id));
            if parts.iter().any(|it| !it.is_empty()) || others.any(|id| self.is_present(puts, id)) {
                seen.push((row.clone(), parts));
            }
        }
        seen
    }

    fn shown(&self, puts: &[&Put], part: &Part) -> Vec<SeenVersion> {
        let of_qualifier = |qualifier: &[u8]| {
            let mut versions = self.visible(puts, part.family, qualifier);
            versions.retain(|(_, timestamp, _)| {
                part.from.is_none_or(|it| it <= *timestamp)
                    && part.to.is_none_or(|it| *timestamp < it)
            });
            versions.truncate(part.versions.unwrap_or(u32::MAX) as usize);
            Some(versions).filter(|versions| !versions.is_empty())
        };
        let is_wanted = |&qualifier: &&[u8]| match part.qualifiers {
            Qualifiers::Between(first, last) => {
                first.is_none_or(|it| it <= qualifier) && last.is_none_or(|it| qualifier <= it)
            }
            Qualifiers::Page(after, _) => after.is_none_or(|it| it < qualifier),
        };
        let count = if let Qualifiers::Page(_, count) = part.qualifiers { count } else { u32::MAX };
        let qualifiers = QUALIFIERS.into_iter().filter(is_wanted).filter_map(of_qualifier);
        qualifiers.take(count as usize).flatten().collect()
    }

    fn visible(&self, puts: &[&Put], family: ColumnId, qualifier: &[u8]) -> Vec<SeenVersion> {
        let own = puts.iter().filter(|it| it.column == family && it.qualifier == qualifier);
        let versions = winners(own, |it| Reverse((it.stamp.timestamp, it.rule)));
        let mut kept: Vec<&Put> = Vec::new();
        for put in versions.filter(|put| !self.is_deleted(put, Some(qualifier))) {
            let mut rules = self.table.families[&family].rules.iter().enumerate().skip(put.rule);
            let has_room = |(number, rule): (usize, &Rule)| {
                let bound = kept.iter().filter(|it| it.rule <= number).count();
                rule.max_versions.is_none_or(|most| bound < most as usize)
            };
            if rules.all(has_room) && self.is_young(put) {
                kept.push(put);
            }
        }
        let live = kept.into_iter().take_while(|put| self.is_live(put));
        let mut seen =
            Vec::from_iter(live.map(|it| (qualifier.into(), it.stamp.timestamp, it.value.clone())));
        seen.dedup_by_key(|(_, timestamp, _)| *timestamp);
        seen
    }

    /// Whether a column makes its row exist for a read that takes no version of it.
    fn is_present(&self, puts: &[&Put], column: ColumnId) -> bool {
        let counts =
            |put: &Put| !self.is_deleted(put, None) && self.is_young(put) && self.is_live(put);
        let mut own = puts.iter().filter(|it| it.column == column);
        match self.table.is_family(column) {
            true => own.any(|put| counts(put)),
            false => winners(own, |_| ()).any(counts),
        }
    }

    fn is_deleted(&self, put: &Put, qualifier: Option<&[u8]>) -> bool {
        self.deletes.iter().any(|delete| {
            (delete.rows.start <= put.row && put.row < delete.rows.end)
                && delete.family.is_none_or(|family| family == put.column)
                && (delete.qualifier.is_none() || delete.qualifier == qualifier)
                && put.stamp.timestamp <= delete.timestamp
        })
    }

    fn is_young(&self, put: &Put) -> bool {
        let rules =
            self.table.families.get(&put.column).map_or(&[][..], |it| &it.rules[put.rule..]);
        rules.iter().all(|rule| {
            let until = rule.ended_at.unwrap_or(self.now);
            rule.max_age_seconds.is_none_or(|age| put.stamp.timestamp >= micros(until - age))
        })
    }

    fn is_live(&self, put: &Put) -> bool {
        !matches!(put.stamp.life, Life::Expiring { at, .. } if at <= self.now)
    }
}

/// The last write to each place, in the order of the places.
fn winners<'a, P: Ord>(
    puts: impl Iterator<Item = &'a &'a Put>,
    place: impl Fn(&Put) -> P,
) -> impl Iterator<Item = &'a Put> {
    let mut puts: Vec<&Put> = puts.copied().collect();
    puts.sort_by_key(|put| {
        let expiry = match put.stamp.life {
            Life::Expiring { at, ttl } => Some((at, Reverse(ttl))),
            _ => None,
        };
        (put.stamp.timestamp, expiry, &put.value)
    });
    BTreeMap::from_iter(puts.into_iter().map(|put| (place(put), put))).into_values()
}

/// Qualifier, timestamp and value.
pub type SeenVersion = (Vec<u8>, i64, Vec<u8>);
/// A row's key, and the versions that each part of the query shows.
pub type SeenRow = (Key, Vec<Vec<SeenVersion>>);

#[derive(Debug)]
pub struct Query {
    pub request: ReadRequest,
    parts: Vec<Part>,
}

#[derive(Debug)]
struct Part {
    family: ColumnId,
    qualifiers: Qualifiers,
    from: Option<i64>,
    to: Option<i64>,
    versions: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
enum Qualifiers {
    Between(Option<&'static [u8]>, Option<&'static [u8]>),
    Page(Option<&'static [u8]>, u32),
}

impl Part {
    const ALL: Self = Self {
        family: CONTENTS,
        qualifiers: Qualifiers::Between(None, None),
        from: None,
        to: None,
        versions: None,
    };

    fn random(random: &mut StdRng, now: u32) -> Self {
        let [first, last] =
            [(); 2].map(|()| Some(pick(random, &QUALIFIERS)).filter(|_| random.random()));
        let [from, to] = [(); 2].map(|()| {
            random.random_ratio(1, 4).then(|| micros(now - random.random_range(0..20) * TICK))
        });
        let qualifiers = match random.random_range(0..3) {
            0 => Qualifiers::Between(first, first),
            1 => Qualifiers::Between(first, last),
            _ => Qualifiers::Page(first, random.random_range(1..4)),
        };
        let versions = pick(random, &[None, Some(1), Some(1), Some(2)]);
        Self { family: random_family(random), qualifiers, from, to, versions }
    }

    fn want(&self) -> Want {
        let want = Want::family(self.family).versions(self.from, self.to, self.versions);
        match self.qualifiers {
            Qualifiers::Between(first, last) => want.between(first, last),
            Qualifiers::Page(after, count) => want.page(after, count),
        }
    }

    fn is_whole(&self) -> bool {
        matches!(self.qualifiers, Qualifiers::Between(None, None) | Qualifiers::Page(None, _))
            && self.from.or(self.to).is_none()
    }
}

fn pick<T: Copy>(random: &mut StdRng, choices: &[T]) -> T {
    *choices.choose(random).expect("a choice")
}

fn random_family(random: &mut StdRng) -> ColumnId {
    pick(random, &[CONTENTS, CONTENTS, ANCHORS])
}

fn random_partition(random: &mut StdRng) -> Key {
    Key::partition(&[pick(random, &[0, 0, 0, 1])])
}

fn random_row(random: &mut StdRng, partition: &Key) -> Key {
    row_of(partition, pick(random, &[0, 1, 1, 1, 1, 2]))
}
