use std::path::Path;

use quoit_model::NodeId;
use quoit_platform::{Platform, StateFileError};

use crate::StartError;
use crate::directory::{CHARTER, IDENTITY};

/// Who a node is. It lives with the node's data, so an emptied directory makes another node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity(NodeId);

impl Identity {
    /// Creates `dir` if it is missing. This waits for the disk.
    pub fn load_or_create(platform: &Platform, dir: &Path) -> Result<Self, StartError> {
        let (files, path) = (&*platform.files, dir.join(IDENTITY.name));
        let io_error = |error| StateFileError::Io { path: dir.to_owned(), error };
        files.create_dir(dir).map_err(io_error)?;
        // A process that was killed may have left names that a power cut would still undo.
        files.sync_dir(dir).map_err(io_error)?;
        if let Some(id) = IDENTITY.format.load(files, &path)? {
            return Ok(Self(id));
        }
        if files.list(dir).map_err(io_error)?.iter().any(|name| name == CHARTER.name) {
            return Err(StartError::MissingFile(path));
        }
        let id = NodeId(uuid::Builder::from_random_bytes(platform.random.bytes16()).into_uuid());
        IDENTITY.format.save(files, &path, &id)?;
        Ok(Self(id))
    }

    /// Whether `dir` says which cluster its node is in. Until it does, the node can have no data.
    pub fn is_in_cluster(platform: &Platform, dir: &Path) -> bool {
        platform.files.open(&dir.join(CHARTER.name)).is_ok()
    }

    pub fn id(&self) -> NodeId {
        self.0
    }
}
