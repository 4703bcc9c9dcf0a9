//! Writes that depend on what is stored: to causal tables and to counters.
//!
//! One replica turns an [`Update`] into the state that results. That is an ordinary [`Mutation`],
//! which the others merge, and which may arrive any number of times.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::counter::{shard_path, total_of};
use super::{
    Actor, Cell, Clock, Dot, Element, Item, Life, MAX_SIBLINGS, Mutation, MutationBuilder,
    MutationTooLarge, Register, Run, Stamp,
};
use crate::key::{Key, KeyRange, RowKey, token_of};
use crate::schema::ColumnId;
use crate::{Generation, Origin, Token};

/// Changes to one partition, which are made all at once or not at all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Update {
    pub generation: Generation,
    /// In any order. Several may be to one column.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub row: Key,
    /// As [`ColumnId::KEY_SPELLING`], or empty.
    pub spelling: Vec<u8>,
    pub column: ColumnId,
    pub operation: Operation,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    /// Replaces the siblings that were seen with a value, or with none. INSERT gives
    /// [`ColumnId::ROW_MARKER`] an empty one.
    Assign {
        seen: Clock,
        value: Option<Vec<u8>>,
    },
    Increment(i64),
}

/// The replica that applies an update, and when.
#[derive(Clone, Copy, Debug)]
pub struct Author {
    pub actor: Actor,
    /// The first of as many unused sequence numbers as the update has changes.
    pub sequence: u64,
    pub timestamp: i64,
    pub accepted_at: u32,
}

/// Nothing of the update was applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum UpdateRefused {
    #[error(
        "the write would leave a column with more than {MAX_SIBLINGS} siblings: read the row, and \
         write USING CONTEXT to replace them"
    )]
    TooManySiblings,
    #[error("with the siblings that it leaves, {MutationTooLarge}")]
    TooLarge,
}

impl From<MutationTooLarge> for UpdateRefused {
    fn from(_: MutationTooLarge) -> Self {
        Self::TooLarge
    }
}

impl Update {
    /// The partition's token, or `None` if nothing is changed.
    pub fn token(&self) -> Option<Token> {
        self.changes.first().map(|change| token_of(&change.row))
    }

    /// Whether it names rows, and those of one token.
    pub fn is_well_formed(&self) -> bool {
        let belongs = |row: &Key| RowKey::parse(row).is_ok() && Some(token_of(row)) == self.token();
        self.changes.iter().all(|it| belongs(&it.row) && it.column != ColumnId::KEY_SPELLING)
    }

    /// Puts the changes in order, and returns what [`Self::apply`] needs to have read.
    pub fn ranges_to_read(&mut self, actor: Actor) -> SmallVec<[KeyRange; 1]> {
        self.changes.sort_by(|a, b| (&a.row, a.column).cmp(&(&b.row, b.column)));
        let range = |entry: &[Change]| match &entry[0] {
            Change { row, column, operation: Operation::Increment(_), .. } => {
                KeyRange::only(Key::element(row, *column, &shard_path(actor)))
            }
            Change { row, .. } => KeyRange::only(row.clone()),
        };
        self.by_entry().map(range).collect()
    }

    /// The state that results, given what the author holds in each of those ranges.
    pub fn apply(&self, held: &[Run], mut author: Author) -> Result<Mutation, UpdateRefused> {
        let mut builder = MutationBuilder::default();
        for (changes, held) in self.by_entry().zip(held) {
            match changes[0].operation {
                Operation::Assign { .. } => assign(changes, held, &mut author, &mut builder)?,
                Operation::Increment(_) => increment(changes, held, author, &mut builder)?,
            }
        }
        Ok(builder.finish(self.generation))
    }

    /// A causal row is one entry, and so is each counter's shard.
    fn by_entry(&self) -> impl Iterator<Item = &[Change]> {
        let is_assignment = |it: &Change| matches!(it.operation, Operation::Assign { .. });
        self.changes.chunk_by(move |a, b| {
            a.row == b.row && (a.column == b.column || is_assignment(a) && is_assignment(b))
        })
    }
}

fn assign(
    changes: &[Change],
    held: &Run,
    author: &mut Author,
    builder: &mut MutationBuilder,
) -> Result<(), UpdateRefused> {
    let mut held = held.entries().filter_map(|it| it.row()).flat_map(|row| row.cells()).peekable();
    let (mut values, mut cells) = (Vec::with_capacity(512), SmallVec::<[_; 4]>::new());
    for changes in changes.chunk_by(|a, b| a.column == b.column) {
        let (column, start) = (changes[0].column, values.len());
        while held.next_if(|cell| cell.column < column).is_some() {}
        let old = held.next_if(|cell| cell.column == column);
        let register = reassigned(old.and_then(Register::of).unwrap_or_default(), changes, author)?;
        if !register.seen.dots().is_empty() {
            register.encode(&mut values);
            let timestamp = author.timestamp.max(old.map_or(i64::MIN, |it| it.stamp.timestamp));
            cells.push((
                column,
                register.stamp(timestamp, author.accepted_at),
                start..values.len(),
            ));
        }
    }
    let Change { row, spelling, .. } = &changes[0];
    if !spelling.is_empty() && cells.iter().any(|(_, stamp, _)| stamp.is_live(0)) {
        cells.push((
            ColumnId::KEY_SPELLING,
            author.stamp(),
            values.len()..values.len() + spelling.len(),
        ));
        values.extend_from_slice(spelling);
        cells.sort_unstable_by_key(|(column, ..)| *column);
    }
    let cell = |(column, stamp, span)| Cell { column, stamp, value: &values[span] };
    Ok(builder.put(row, cells.into_iter().map(cell))?)
}

fn reassigned<'a>(
    mut register: Register<'a>,
    changes: &'a [Change],
    author: &mut Author,
) -> Result<Register<'a>, UpdateRefused> {
    let limit = MAX_SIBLINGS.max(register.siblings.len());
    for Change { column, operation, .. } in changes {
        let Operation::Assign { seen, value } = operation else { continue };
        register.supersede(seen);
        let Some(value) = value else { continue };
        // Markers are all alike, so the newest can stand for those before it.
        if *column == ColumnId::ROW_MARKER {
            register.siblings.clear();
        }
        let sequence =
            author.sequence.max(register.seen.sequence_of(author.actor).saturating_add(1));
        register.add(Dot { actor: author.actor, sequence }, author.timestamp, value);
        author.sequence += 1;
        if register.siblings.len() > limit {
            return Err(UpdateRefused::TooManySiblings);
        }
    }
    Ok(register)
}

fn increment(
    changes: &[Change],
    held: &Run,
    author: Author,
    builder: &mut MutationBuilder,
) -> Result<(), UpdateRefused> {
    let (mut total, mut stamp) = (0, author.stamp());
    for entry in held.entries() {
        // The new total must win over the old, and outlive any delete, whatever the clock says.
        let earlier = match (Element::of(entry), entry.item) {
            (Some(shard), _) => {
                total = total_of(&shard);
                shard.stamp.timestamp
            }
            (_, Item::Boundary { above: Some(deletion), .. }) => deletion.timestamp,
            _ => continue,
        };
        stamp.timestamp = stamp.timestamp.max(earlier.saturating_add(1));
    }
    for change in changes {
        if let Operation::Increment(amount) = change.operation {
            total = total.wrapping_add(amount);
        }
    }
    let Change { row, spelling, column, .. } = &changes[0];
    let (path, value) = (&shard_path(author.actor), &total.to_be_bytes());
    let shard =
        Element { column: *column, path, path_spelling: &[], row_spelling: spelling, stamp, value };
    Ok(builder.put_element(row, shard)?)
}

impl Author {
    fn stamp(&self) -> Stamp {
        Stamp { timestamp: self.timestamp, origin: Origin::CLIENT, life: Life::Forever }
    }
}
