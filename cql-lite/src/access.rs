//! Statements about roles and permissions.

use quoit_model::access::{Password, Permissions, Resource, RoleChange};

/// A table whose keyspace was not written has an empty one, until the statement is planned.
#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Change {
        change: RoleChange,
        /// To be hashed into the change's attributes.
        password: Option<Password>,
        /// `IF EXISTS` or `IF NOT EXISTS`
        is_conditional: bool,
    },
    ListRoles {
        of: Option<String>,
        /// Whether to list the roles that are held through others.
        is_recursive: bool,
    },
    ListUsers,
    ListPermissions {
        permissions: Permissions,
        on: Option<Resource>,
        of: Option<String>,
        /// Whether to list the grants on what contains the resource.
        is_recursive: bool,
    },
}

/// Whether a password may be in this text, be it CQL or not, or come next. It errs towards yes.
pub(crate) fn may_hold_password(text: &str) -> bool {
    let is_among = |word: &str, all: &[&str]| all.iter().any(|it| it.eq_ignore_ascii_case(word));
    let mut previous = "";
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty()).any(|word| {
        let follows_verb = is_among(std::mem::replace(&mut previous, word), &["CREATE", "ALTER"]);
        is_among(word, &["PASSWORD"]) || follows_verb && is_among(word, &["ROLE", "USER"])
    })
}
