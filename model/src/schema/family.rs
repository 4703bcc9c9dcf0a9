//! How a column family keeps its versions.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::error::{Result, refuse};
use super::{Column, ColumnId, Role, Table};

/// Every read of a family carries its rules.
const MAX_RULES: usize = 64;
/// A flush writes a file for each.
const MAX_FILE_SETS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Family {
    /// The last is in force. Each of the others ended when retention was loosened, and still binds
    /// the versions that were written until then.
    pub rules: Vec<Rule>,
    pub locality_group: Option<String>,
    /// With `None`, it is compressed as its table is.
    pub compression: Option<Compression>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub max_versions: Option<u32>,
    pub max_age_seconds: Option<u32>,
    /// In Unix seconds.
    pub ended_at: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Compression {
    None,
    Zstd(i32),
}

impl Default for Family {
    fn default() -> Self {
        Self { rules: vec![Rule::default()], locality_group: None, compression: None }
    }
}

impl Family {
    pub fn rule_in_force(&self) -> Rule {
        self.rules.last().copied().unwrap_or_default()
    }

    /// Takes the options of another family, at a time in Unix seconds.
    fn reconfigure(&mut self, new: Self, now: u32) {
        let (rule, old) = (new.rule_in_force(), self.rules.pop().unwrap_or_default());
        self.rules.extend(rule.loosens(old).then_some(Rule { ended_at: Some(now), ..old }));
        self.rules.push(rule);
        (self.locality_group, self.compression) = (new.locality_group, new.compression);
    }

    /// Once no version is left, the ended rules bind nothing.
    pub(super) fn forget_ended_rules(&mut self) {
        self.rules = vec![self.rule_in_force()];
    }
}

impl Rule {
    /// Whether it could keep a version that `old` would trim.
    fn loosens(self, old: Self) -> bool {
        let rises = |old: Option<u32>, new: Option<u32>| {
            old.is_some_and(|old| new.is_none_or(|new| new > old))
        };
        rises(old.max_versions, self.max_versions)
            || rises(old.max_age_seconds, self.max_age_seconds)
    }
}

impl Table {
    #[inline]
    pub fn is_family(&self, column: ColumnId) -> bool {
        self.families.contains_key(&column)
    }

    /// The options of the family of this name.
    pub fn family_mut(&mut self, name: &str) -> Result<&mut Family> {
        let id = self.find_column(name)?.id;
        match self.families.get_mut(&id) {
            Some(family) => Ok(family),
            None => refuse!("column {name} is not a family, so it takes no options"),
        }
    }

    pub(super) fn reconfigure_family(&mut self, name: &str, new: Family, now: u32) -> Result {
        let family = self.family_mut(name)?;
        family.reconfigure(new, now);
        if family.rules.len() > MAX_RULES {
            refuse!("the retention of family {name} may be loosened {} times", MAX_RULES - 1);
        }
        Ok(())
    }

    pub(super) fn check_families(&self) -> Result {
        let mut families = self.columns.iter().filter(|column| self.is_family(column.id));
        if let Some(Column { name, .. }) = families.find(|column| column.role != Role::Regular) {
            refuse!("family {name} cannot be static, or in the PRIMARY KEY");
        }
        let sets = self.families.values().map(|it| (&it.locality_group, it.compression));
        if BTreeSet::from_iter(sets).len() > MAX_FILE_SETS {
            refuse!("a table may have {MAX_FILE_SETS} pairs of a locality group and a compression");
        }
        Ok(())
    }
}
