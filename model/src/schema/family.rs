//! How a column family keeps its versions.

use serde::{Deserialize, Serialize};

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
