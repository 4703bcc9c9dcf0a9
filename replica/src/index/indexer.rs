//! Which postings a table's entries call for. Writes, builds and cleaning all ask here.

use quoit_model::Generation;
use quoit_model::data::{
    Answer, CLOCK_SKEW_SECONDS, Direction, Element, Entry, Focus, ReadRequest, Run,
};
use quoit_model::encoding::Reader;
use quoit_model::key::{Key, KeyRange, RowKey};
use quoit_model::schema::{Column, Index, IndexTarget, Order, Role, Table};
use quoit_model::value::{Type, push_sortable, sortable, split_partition_key, take_sortable};
use quoit_platform::Wait;
use quoit_storage::{Storage, StorageError};

use super::posting::{Layout, Posting};

/// One index of one table.
#[derive(Clone, Copy)]
pub struct Indexer<'a> {
    table: &'a Table,
    pub index: &'a Index,
    pub layout: Layout,
    /// The column's place in the table.
    position: usize,
    /// Unix seconds. Values that had expired by then have no posting.
    expired_by: u32,
}

impl<'a> Indexer<'a> {
    /// Those of a table's indexes, for which no value has expired.
    pub fn all(table: &'a Table) -> impl Iterator<Item = Self> {
        table.indexes.iter().map(move |index| {
            let layout = if index.is_ordered { Layout::Ordered } else { Layout::Hashed };
            Self { table, index, layout, position: table.position_of(index), expired_by: 0 }
        })
    }

    /// The one whose tree is `tree`. It leaves out what has expired for every reader by `now`.
    pub fn of(table: &'a Table, tree: Generation, now: u32) -> Option<Self> {
        let indexer = Self::all(table).find(|it| it.index.generation == tree)?;
        Some(Self { expired_by: now.saturating_sub(2 * CLOCK_SKEW_SECONDS), ..indexer })
    }

    fn column(&self) -> &'a Column {
        &self.table.columns[self.position]
    }

    pub fn is_on_key(&self) -> bool {
        self.column().role.is_key()
    }

    /// Those of a run of the table, in the order of their sources.
    pub fn postings(self, run: &Run) -> impl Iterator<Item = Posting> {
        run.entries().filter_map(move |entry| self.posting(entry))
    }

    pub fn posting(&self, entry: Entry) -> Option<Posting> {
        let (column, row_key) = (self.column(), entry.row_key()?);
        let row = RowKey::parse(row_key).ok()?;
        let (value, source) = match column.role {
            Role::Regular | Role::Static => (self.stored_value(entry)?, entry.key),
            _ if !entry.row()?.is_live(self.expired_by) => return None,
            Role::PartitionKey => (self.partition_value(row)?, row.partition),
            Role::Clustering(_) => (self.clustering_value(row)?, row_key),
        };
        let candidate = match column.role {
            Role::PartitionKey | Role::Static => row.partition,
            Role::Clustering(_) | Role::Regular => row_key,
        };
        Some(Posting::new(self.layout.prefix(&value), source, candidate.len()))
    }

    fn stored_value(&self, entry: Entry) -> Option<Key> {
        let Column { id, kind, .. } = self.column();
        if self.index.target == IndexTarget::Whole {
            let cell = entry.row()?.cells().find(|cell| cell.column == *id)?;
            return cell.is_live(self.expired_by).then(|| sortable(kind, cell.value));
        }
        let element =
            Element::of(entry).filter(|it| it.column == *id && it.is_live(self.expired_by))?;
        // The path of a set's member or a map's key is its sortable form.
        let mut form = match (self.index.target, kind) {
            (IndexTarget::Keys, _) | (_, Type::Set { .. }) => return Some(element.path.into()),
            (IndexTarget::Entries, _) => Key::from(element.path),
            _ => Key::from(&[][..]),
        };
        push_sortable(&mut form, kind.part_types().nth(1)?, Order::Ascending, element.value);
        Some(form)
    }

    fn partition_value(&self, row: RowKey) -> Option<Key> {
        let values = split_partition_key(row.partition_key, self.table.partition_key().len());
        Some(sortable(&self.column().kind, values.ok()?.get(self.position)?))
    }

    fn clustering_value(&self, row: RowKey) -> Option<Key> {
        let (mut rest, mut value) = (Reader(row.clustering?), Vec::new());
        for column in &self.table.columns[..=self.position] {
            if let Role::Clustering(order) = column.role {
                value.clear();
                take_sortable(&mut rest, &column.kind, order, &mut value).ok()?;
            }
        }
        Some(sortable(&self.column().kind, &value))
    }

    /// Whether a source in this node's copy of the table is known to call for none of `postings`.
    pub fn disowns(
        &self,
        source: &[u8],
        postings: &KeyRange,
        storage: &Storage,
        wait: Wait,
    ) -> bool {
        let source = Key::from(source);
        let range = match self.is_on_key() {
            true => KeyRange::under(source),
            false => KeyRange::only(source),
        };
        let mut rest = Scan::new(self.table.generation, range, self.expired_by);
        while let Ok(run) = rest.next(storage, 1, wait) {
            if self.postings(&run).any(|it| it.is_in(postings)) {
                return false;
            }
            // Only the background may take long over a partition's dead rows.
            if rest.is_done() || wait == Wait::Never {
                return rest.is_done();
            }
        }
        false
    }

    /// It passes over the table's families, unless they may be all that makes a row exist.
    pub fn scan_table(&self, range: KeyRange) -> Scan {
        let mut scan = Scan::new(self.table.generation, range, self.expired_by);
        scan.0.focus = Focus::new(self.table, []).filter(|_| !self.is_on_key());
        scan
    }

    pub fn scan_index(&self, range: KeyRange) -> Scan {
        Scan::new(self.index.generation, range, self.expired_by)
    }
}

/// Reads a range of a tree, a piece at a time.
pub struct Scan(ReadRequest);

impl Scan {
    fn new(generation: Generation, range: KeyRange, now: u32) -> Self {
        let ranges = [range].into_iter().filter(|range| !range.is_empty()).collect();
        let direction = Direction::Forward;
        Self(ReadRequest { generation, ranges, direction, row_limit: 1, now, focus: None })
    }

    pub fn next(&mut self, storage: &Storage, rows: u32, wait: Wait) -> Result<Run, StorageError> {
        self.next_by(rows, |request| storage.read(request, wait))
    }

    pub fn next_by(
        &mut self,
        rows: u32,
        read: impl FnOnce(&ReadRequest) -> Result<Answer, StorageError>,
    ) -> Result<Run, StorageError> {
        self.0.row_limit = rows;
        let mut answer = read(&self.0)?;
        self.0.advance(&answer);
        Ok(answer.runs.pop().unwrap_or_default())
    }

    /// Where the next piece starts, if there is one.
    pub fn cut(&self) -> Option<Key> {
        self.0.ranges.first().map(|range| range.start.clone())
    }

    pub fn is_done(&self) -> bool {
        self.0.ranges.is_empty()
    }
}
