//! Passwords and their hashes. Neither shows in `Debug` output or in an error.

use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::error::{Result, refuse};

/// bcrypt reads no further.
const MAX_BYTES: usize = 72;
/// Each step doubles the work, which anyone who knows a role's name can ask of a node.
const COSTS: RangeInclusive<u32> = 4..=12;
const SALT_AND_DIGEST_LENGTH: usize = 53;

/// As a statement gave it. It cannot be serialized, so it never leaves the node.
#[derive(Clone, PartialEq, Eq)]
pub struct Password(String);

impl Password {
    pub fn new(text: String) -> Result<Self> {
        if text.is_empty() || text.len() > MAX_BYTES {
            refuse!("a password must be 1 to {MAX_BYTES} bytes long");
        }
        if text.contains('\0') {
            refuse!("a password cannot hold a zero byte, since no login could send it");
        }
        Ok(Self(text))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

/// bcrypt's, with its cost and salt.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PasswordHash(String);

impl PasswordHash {
    /// Of those that Quoit makes, as of Cassandra's.
    pub const COST: u32 = 10;

    pub fn new(text: String) -> Result<Self> {
        let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"./".contains(&byte);
        let cost = match Vec::from_iter(text.splitn(5, '$'))[..] {
            ["", "2a" | "2b" | "2y", cost, rest]
                if rest.len() == SALT_AND_DIGEST_LENGTH && rest.bytes().all(is_digit) =>
            {
                cost.parse().ok().filter(|number| format!("{number:02}") == cost)
            }
            _ => None,
        };
        match cost {
            Some(cost) if COSTS.contains(&cost) => Ok(Self(text)),
            Some(_) => {
                refuse!("a hashed password's cost must be {} to {}", COSTS.start(), COSTS.end())
            }
            None => refuse!("a hashed password must be bcrypt's: $2a$10$ and 53 more characters"),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}

impl fmt::Debug for PasswordHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PasswordHash(..)")
    }
}
