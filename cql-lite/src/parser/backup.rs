//! SNAPSHOT, RESTORE, UNDROP and the statements around them.

use super::Parser;
use crate::error::Result;
use crate::{Backup, DroppedName, QualifiedName, Restored};

impl Parser<'_> {
    pub(super) fn optional_backup(&mut self) -> Result<Option<Backup>> {
        Ok(Some(if self.eat_synonym("SNAPSHOT") {
            let (keyspaces, url) = (self.keyspaces_until("TO")?, self.url_after("TO")?);
            let name = self.snapshot_name()?;
            let allow_missing = self.eat_phrase(&["ALLOW", "MISSING", "NODES"])?;
            Backup::Snapshot { keyspaces, url, name, allow_missing }
        } else if self.sees(2, "ROLES") && self.eat_both("RESTORE", "MISSING") {
            self.advance();
            Backup::RestoreRoles { url: self.url_after("FROM")?, name: self.snapshot_name()? }
        } else if self.eat_synonym("RESTORE") {
            let what = match self.eat_table() {
                true => {
                    Restored::Table { table: self.qualified_name()?, new_name: self.new_name()? }
                }
                false => Restored::Keyspaces(self.keyspaces_until("FROM")?),
            };
            let (url, name) = (self.url_after("FROM")?, self.snapshot_name()?);
            Backup::Restore { what, url, name, overwrite: self.eat("OVERWRITE") }
        } else if self.eat_both("LIST", "SNAPSHOTS") {
            Backup::ListSnapshots { url: self.url_after("IN")? }
        } else if self.eat_both("CHECK", "SNAPSHOTS") {
            Backup::CheckSnapshots { url: self.url_after("IN")?, name: self.snapshot_name()? }
        } else if self.eat_both("DROP", "SNAPSHOT") {
            Backup::DropSnapshot { name: self.quoted_text()?, url: self.url_after("IN")? }
        } else if self.eat_synonym("PRUNE") {
            self.expect("SNAPSHOTS")?;
            let url = self.url_after("IN")?;
            self.expect("KEEP")?;
            Backup::Prune { url, keep: self.natural_number()? }
        } else if self.eat_both("LIST", "RUNNING") {
            self.expect("BACKUPS").map(|()| Backup::ListRunning)?
        } else if self.eat_both("LIST", "DROPPED") {
            self.expect("TABLES").map(|()| Backup::ListDropped)?
        } else if self.eat_synonym("UNDROP") {
            let (table, new_name) = (self.dropped_name()?, self.new_name()?);
            Backup::Undrop { table, new_name, overwrite: self.eat("OVERWRITE") }
        } else if self.eat_synonym("PURGE") {
            Backup::Purge(self.dropped_name()?)
        } else {
            return Ok(None);
        }))
    }

    fn keyspaces_until(&mut self, word: &str) -> Result<Vec<String>> {
        if self.at(word) { Ok(Vec::new()) } else { self.separated(",", Self::name) }
    }

    fn url_after(&mut self, word: &'static str) -> Result<String> {
        self.expect(word)?;
        self.quoted_text()
    }

    fn snapshot_name(&mut self) -> Result<Option<String>> {
        self.eat("NAMED").then(|| self.quoted_text()).transpose()
    }

    fn new_name(&mut self) -> Result<Option<QualifiedName>> {
        self.eat("AS").then(|| self.qualified_name()).transpose()
    }

    fn dropped_name(&mut self) -> Result<DroppedName> {
        self.expect("TABLE")?;
        let table = self.qualified_name()?;
        let number = self.eat("NUMBER").then(|| self.natural_number()).transpose()?;
        Ok(DroppedName { table, number })
    }

    fn quoted_text(&mut self) -> Result<String> {
        self.optional_text().ok_or_else(|| self.missing("a string"))
    }

    fn natural_number(&mut self) -> Result<u64> {
        let number = self.peek(0).1.parse().ok().inspect(|_| self.advance());
        number.ok_or_else(|| self.missing("a whole number"))
    }
}
