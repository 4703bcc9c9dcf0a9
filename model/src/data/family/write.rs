//! Writing versions, and deleting them.

use super::Version;
use super::place::{PRESENCES, presence_path, version_path};
use crate::data::{Deletion, Element, MutationBuilder, MutationTooLarge};
use crate::key::KeyRange;
use crate::schema::{ColumnId, Table};

impl MutationBuilder {
    /// Writes a version of a family of `table`, and the *presence* by which a read that takes no
    /// version knows that the row exists. It is quickest if qualifiers ascend.
    pub fn put_version(
        &mut self,
        table: &Table,
        family: ColumnId,
        (row, row_spelling): (&[u8], &[u8]),
        Version { qualifier, stamp, value }: Version,
    ) -> Result<(), MutationTooLarge> {
        let rule = super::rules::current_rule(table, family);
        let path = &presence_path(family, rule, stamp);
        let presence = Element {
            column: PRESENCES,
            path,
            path_spelling: &[],
            row_spelling,
            stamp,
            value: &[],
        };
        self.put_element_once(row, presence)?;
        let path = &version_path(&qualifier, stamp.timestamp, rule);
        self.put_element(row, Element { column: family, path, value, ..presence })
    }

    /// Deletes a qualifier's versions, up to the deletion's timestamp.
    pub fn delete_qualifier(
        &mut self,
        row: &[u8],
        family: ColumnId,
        qualifier: &[u8],
        deletion: Deletion,
    ) -> Result<(), MutationTooLarge> {
        self.delete(&KeyRange::qualifier(row, family, qualifier), deletion)
    }

    /// Deletes the versions of all a family's qualifiers, up to the deletion's timestamp.
    pub fn delete_family(
        &mut self,
        row: &[u8],
        family: ColumnId,
        deletion: Deletion,
    ) -> Result<(), MutationTooLarge> {
        self.delete(&KeyRange::presences(row, family), deletion)?;
        self.delete(&KeyRange::elements(row, family), deletion)
    }
}
