//! The list of the writes that have arrived here, in order. It tells other replicas where to look
//! for what they lack, at a cost that follows the writes and not the size of the data.
//!
//! Each log segment has a part of the list, with a frame for each group. Replay makes the same part
//! again, and a flush saves it to a file for as long as it is wanted. Any part may be lost: its
//! readers are then told of the gap.

use std::collections::BTreeMap;

use parking_lot::RwLock;
use quoit_model::data::{Entry, Fingerprint, Mutation, family_of};
use quoit_model::encoding::{Reader, put_bytes, put_varint};
use quoit_model::key::{Key, KeyRange, is_static_row, token_of};
use quoit_model::{Generation, Token};
use quoit_platform::{FileFormat, frames};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::directory::{Directory, FileKind};
use crate::error::{AtPath, Result};

const FORMAT: FileFormat = FileFormat { name: "list of arrivals", magic: *b"QUOITARR", version: 1 };
const FRAMES_START: u64 = FileFormat::HEADER_BYTES as u64;
const PAGE_BYTES: usize = 256 << 10;

/// A place in one node's list. It means the same after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sequence {
    segment: u64,
    offset: u64,
}

impl Sequence {
    pub(crate) fn start_of(segment: u64) -> Self {
        Self { segment, offset: 0 }
    }
}

/// The start of the list.
impl Default for Sequence {
    fn default() -> Self {
        Self::start_of(crate::log::FIRST_SEGMENT)
    }
}

/// One write, or part of one.
pub struct Arrival<'a> {
    /// The same on every replica that it reaches.
    pub id: Fingerprint,
    pub generation: Generation,
    start: &'a [u8],
    /// Empty if the write is all under `start`.
    end: &'a [u8],
}

impl Arrival<'_> {
    pub fn token(&self) -> Token {
        token_of(self.start)
    }

    /// The keys that it wrote to lie in this.
    pub fn range(&self) -> KeyRange {
        match self.end {
            [] => KeyRange::under(self.start.into()),
            end => KeyRange { start: self.start.into(), end: end.into() },
        }
    }
}

/// Some arrivals, and where the next are.
pub struct ArrivalPage {
    records: Vec<u8>,
    pub next: Sequence,
}

impl ArrivalPage {
    pub fn iter(&self) -> impl Iterator<Item = Arrival<'_>> {
        let mut reader = Reader(&self.records);
        std::iter::from_fn(move || {
            let (id, generation) = (reader.array().ok()?, Generation(reader.varint().ok()?));
            Some(Arrival { id, generation, start: reader.bytes().ok()?, end: reader.bytes().ok()? })
        })
    }
}

/// The frame that lists one log group.
pub struct Listing(Vec<u8>);

impl Listing {
    pub fn of(group: &[Mutation]) -> Self {
        let mut frame = Vec::with_capacity(group.len() * 48);
        let mut shared = group.iter().filter(|it| !it.generation.is_local()).peekable();
        if shared.peek().is_some() {
            frames::put(&mut frame, |out| shared.for_each(|it| put_arrival(out, it)));
        }
        Self(frame)
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}

/// A write to the static row and to others is listed twice, or it would span all the rows between.
/// Likewise each family is listed apart, or it would span all the qualifiers before its own.
fn put_arrival(out: &mut Vec<u8>, mutation: &Mutation) {
    let id = xxh3_64_with_seed(mutation.run.bytes(), mutation.generation.0);
    let mut entries = mutation.run.entries().peekable();
    while let Some(first) = entries.next() {
        let is_alike = |entry: &Entry| {
            (!is_static_row(first.key) || is_static_row(entry.key))
                && family_of(entry) == family_of(&first)
        };
        let last = std::iter::from_fn(|| entries.next_if(is_alike)).last();
        out.extend(id.to_le_bytes());
        put_varint(out, mutation.generation.0);
        put_bytes(out, first.key);
        put_bytes(out, last.map(|last| Key::from(last.key).after()).as_deref().unwrap_or_default());
    }
}

enum Part {
    Memory(Vec<u8>),
    /// The size of its frames.
    Saved(u64),
}

impl Part {
    fn size(&self) -> u64 {
        match self {
            Self::Memory(frames) => frames.len() as u64,
            Self::Saved(size) => *size,
        }
    }
}

pub struct Arrivals {
    directory: Directory,
    /// By segment. The last is that of the active memtable.
    parts: RwLock<BTreeMap<u64, Part>>,
}

impl Arrivals {
    /// Finds the saved parts of the segments before `first_replayed`. Those from there on, up to
    /// the `active` one, start empty.
    pub fn open(directory: &Directory, first_replayed: u64, active: u64) -> Result<Self> {
        let mut parts = BTreeMap::new();
        for segment in directory.numbers(FileKind::Arrivals)? {
            let size = saved_size(directory, segment).filter(|_| segment < first_replayed);
            match size {
                Some(size) => _ = parts.insert(segment, Part::Saved(size)),
                None => directory.discard(FileKind::Arrivals, segment),
            }
        }
        parts.extend((first_replayed..=active).map(|segment| (segment, Part::Memory(Vec::new()))));
        Ok(Self { directory: directory.clone(), parts: parts.into() })
    }

    pub fn start_part(&self, segment: u64) {
        self.parts.write().insert(segment, Part::Memory(Vec::new()));
    }

    pub fn add(&self, segment: u64, listing: &Listing) {
        if let Some(Part::Memory(frames)) = self.parts.write().get_mut(&segment) {
            frames.extend_from_slice(&listing.0);
        }
    }

    pub fn end(&self) -> Sequence {
        let parts = self.parts.read();
        let (&segment, part) = parts.last_key_value().expect("an active part");
        Sequence { segment, offset: part.size() }
    }

    /// The first of the arrivals in `from..to`, or `None` if those are lost. It may wait for the disk.
    pub fn page(&self, from: Sequence, to: Sequence) -> Option<ArrivalPage> {
        let parts = self.parts.read();
        let part = parts.get(&from.segment)?;
        let is_last = from.segment >= to.segment;
        let end = if is_last { to.offset } else { u64::MAX }.min(part.size());
        // A part may have lost an unsynced end, and then nothing is ever added to it.
        if from.offset >= end {
            let next = if is_last { to } else { Sequence::start_of(from.segment + 1) };
            return Some(ArrivalPage { records: Vec::new(), next });
        }
        let (records, size) = match part {
            Part::Memory(bytes) => {
                frames::join(&bytes[from.offset as usize..end as usize], PAGE_BYTES)
            }
            Part::Saved(_) => {
                drop(parts);
                let path = self.directory.path_of(FileKind::Arrivals, from.segment);
                let file = self.directory.open(&path).ok()?;
                let (offset, end) = (FRAMES_START + from.offset, FRAMES_START + end);
                frames::read(&*file, offset, end, PAGE_BYTES).ok()?
            }
        };
        let next = Sequence { offset: from.offset + size as u64, ..from };
        (size > 0).then_some(ArrivalPage { records, next })
    }

    /// Moves the parts up to that of segment `last` out of memory: to files, if they are `wanted`.
    pub fn save_through(&self, last: u64, wanted: Option<Sequence>) {
        let in_memory = |(&segment, part): (&u64, &Part)| match part {
            Part::Memory(frames) => Some((segment, frames.clone())),
            Part::Saved(_) => None,
        };
        let unsaved: Vec<_> = self.parts.read().range(..=last).filter_map(in_memory).collect();
        for (segment, frames) in unsaved {
            let is_saved = wanted.is_some_and(|from| from.segment <= segment)
                && self.save(segment, &frames).inspect_err(|it| tracing::warn!("{it}")).is_ok();
            match is_saved {
                true => self.parts.write().insert(segment, Part::Saved(frames.len() as u64)),
                false => self.parts.write().remove(&segment),
            };
        }
    }

    /// Its name becomes durable with the manifest that lets the segment go.
    fn save(&self, segment: u64, frames: &[u8]) -> Result<()> {
        let path = self.directory.path_of(FileKind::Arrivals, segment);
        let mut footer = Vec::new();
        frames::put(&mut footer, |out| out.extend((frames.len() as u64).to_le_bytes()));
        let file = self.directory.files.create(&path).at(&path)?;
        let bytes = [&FORMAT.header(), frames, &footer].concat();
        let written = file.write_at(&bytes, 0).and_then(|()| file.sync()).at(&path);
        written.inspect_err(|_| self.directory.discard(FileKind::Arrivals, segment))
    }

    /// Removes the files that are not `wanted`, and the oldest of those past `max_bytes`.
    pub fn trim(&self, wanted: Option<Sequence>, max_bytes: u64) {
        let (mut kept_bytes, mut unwanted) = (0, Vec::new());
        for (&segment, part) in self.parts.read().iter().rev() {
            let Part::Saved(size) = part else { continue };
            kept_bytes += size;
            if kept_bytes > max_bytes || wanted.is_none_or(|from| segment < from.segment) {
                unwanted.push(segment);
            }
        }
        for segment in unwanted {
            self.parts.write().remove(&segment);
            self.directory.discard(FileKind::Arrivals, segment);
        }
    }
}

/// The size of a file's frames, if the file is whole.
fn saved_size(directory: &Directory, segment: u64) -> Option<u64> {
    const FOOTER_BYTES: u64 = 20;
    let file = directory.open(&directory.path_of(FileKind::Arrivals, segment)).ok()?;
    let mut header = [0; FileFormat::HEADER_BYTES];
    file.read_at(&mut header, 0, quoit_platform::Wait::Allowed).ok()?;
    FORMAT.strip_header(&header).ok()?;
    let end = file.size().ok()?;
    let size = end.checked_sub(FRAMES_START + FOOTER_BYTES)?;
    let (footer, _) = frames::read(&*file, end - FOOTER_BYTES, end, 1).ok()?;
    (footer == size.to_le_bytes()).then_some(size)
}
