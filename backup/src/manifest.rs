//! What a snapshot holds. It is written last, so a snapshot that has one is whole.

use std::fmt;
use std::sync::Arc;

use quoit_model::Generation;
use quoit_model::access::Roles;
use quoit_model::data::Mutation;
use quoit_model::schema::Keyspace;
use quoit_platform::{FileFormat, FormatError};
use quoit_storage::Description;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const FORMAT: FileFormat = FileFormat { name: "snapshot", magic: *b"QUOITSNP", version: 1 };
/// Its body is a list of mutations.
const WRITES: FileFormat = FileFormat { name: "file of writes", magic: *b"QUOITWRT", version: 1 };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// Tells it from any other that had its name.
    pub id: Uuid,
    /// In Unix microseconds.
    pub began_at: i64,
    /// Of the files that were not there yet.
    pub bytes_sent: u64,
    pub holds: Holds,
    pub missing_nodes: Vec<String>,
    pub keyspaces: Vec<Keyspace>,
    /// `None` in a snapshot of chosen keyspaces.
    pub roles: Option<Arc<Roles>>,
    pub shares: Vec<Share>,
}

/// Which of the writes that were acknowledged before it began a snapshot is sure to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Holds {
    AllWrites,
    QuorumWrites,
    /// Each row is as one of its replicas had it, at least.
    SomeWrites,
}

/// Something that one node has saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Share {
    /// Its copy of a table. There is an object for each file of the description.
    Table { table: Generation, description: Description, objects: Vec<Object> },
    /// Some of its hints and open batches.
    Writes(Object),
}

/// A file in a repository, which is named by its checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Object {
    pub sha256: [u8; 32],
    pub size: u64,
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub name: String,
    /// In Unix microseconds.
    pub began_at: i64,
    pub keyspaces: Vec<String>,
    pub files: u64,
    pub bytes: u64,
    pub bytes_sent: u64,
    pub holds: Holds,
    pub missing_nodes: Vec<String>,
}

impl Share {
    pub fn objects(&self) -> &[Object] {
        match self {
            Self::Table { objects, .. } => objects,
            Self::Writes(object) => std::slice::from_ref(object),
        }
    }

    /// Whether it may hold data of a table that `is_wanted` picks.
    pub fn bears_on(&self, is_wanted: impl Fn(Generation) -> bool) -> bool {
        !matches!(self, Self::Table { table, .. } if !is_wanted(*table))
    }

    fn is_whole(&self) -> bool {
        let Self::Table { description, objects, .. } = self else { return true };
        description.files.iter().map(|it| it.size()).eq(objects.iter().map(|it| it.size))
    }
}

impl Manifest {
    pub fn encode(&self) -> Vec<u8> {
        FORMAT.encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, FormatError> {
        let manifest: Self = FORMAT.decode(bytes)?;
        let is_named_alike = |it: &Keyspace| it.tables.iter().all(|(name, it)| *name == it.name);
        let is_sound = manifest.shares.iter().all(Share::is_whole)
            && manifest.keyspaces.iter().all(is_named_alike);
        is_sound.then_some(manifest).ok_or(postcard::Error::DeserializeBadEncoding.into())
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.shares.iter().flat_map(Share::objects)
    }

    pub fn summary(&self, name: String) -> Summary {
        Summary {
            name,
            began_at: self.began_at,
            keyspaces: self.keyspaces.iter().map(|it| it.name.clone()).collect(),
            files: self.objects().count() as u64,
            bytes: self.objects().map(|it| it.size).fold(0, u64::saturating_add),
            bytes_sent: self.bytes_sent,
            holds: self.holds,
            missing_nodes: self.missing_nodes.clone(),
        }
    }
}

pub fn encode_writes(writes: &[Mutation]) -> Vec<u8> {
    WRITES.encode(&writes)
}

pub fn decode_writes(bytes: &[u8]) -> Result<Vec<Mutation>, FormatError> {
    WRITES.decode(bytes)
}

impl fmt::Display for Holds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::AllWrites => "all writes",
            Self::QuorumWrites => "writes at QUORUM",
            Self::SomeWrites => "some writes",
        })
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::schema::Replication;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn any_change_is_noticed() {
        let manifest = Manifest {
            id: Uuid::max(),
            began_at: 1,
            bytes_sent: 2,
            holds: Holds::QuorumWrites,
            missing_nodes: vec!["a".into()],
            keyspaces: vec![Keyspace::new("k".into(), Replication::Simple(3))],
            roles: Some(Arc::default()),
            shares: vec![Share::Writes(Object { sha256: [7; 32], size: 3 })],
        };
        let (sound, mut random) = (manifest.encode(), StdRng::seed_from_u64(0));
        assert_eq!(Manifest::decode(&sound).unwrap().encode(), sound);
        for at in 0..sound.len() {
            let mut bytes = sound.clone();
            bytes[at] ^= random.random_range(1..=255);
            assert!(Manifest::decode(&bytes).is_err() && Manifest::decode(&sound[..at]).is_err());
        }
    }
}
