//! One release's folder: its archive, and its scripts.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::script::Script;
use crate::server::{Answer, Server};

const FOLDERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");
const RELEASE: &str =
    concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));

pub struct Sample {
    folder: PathBuf,
}

impl Sample {
    pub fn of_this_release() -> Self {
        Self { folder: Path::new(FOLDERS).join(RELEASE) }
    }

    pub fn all() -> Vec<Self> {
        let folders = entries(Path::new(FOLDERS)).into_iter().filter(|path| path.is_dir());
        let samples: Vec<_> = folders.map(|folder| Self { folder }).collect();
        assert!(!samples.is_empty(), "there is no sample in {FOLDERS}");
        samples
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn archive(&self) -> PathBuf {
        self.path("files.tar.zst")
    }

    pub fn pack(&self, root: &Path, files: &[PathBuf]) {
        let mut archive = tar::Builder::new(Vec::new());
        archive.mode(tar::HeaderMode::Deterministic);
        archive.sparse(false);
        for file in files {
            archive.append_path_with_name(file, file.strip_prefix(root).unwrap()).unwrap();
        }
        let (bytes, packed) = (archive.into_inner().unwrap(), File::create_new(self.archive()));
        zstd::stream::copy_encode(&bytes[..], packed.unwrap(), 19).unwrap();
    }

    pub fn unpack(&self, root: &Path) {
        let path = self.archive();
        let packed = File::open(&path).unwrap_or_else(|error| panic!("{path:?}: {error}"));
        let bytes = zstd::stream::decode_all(packed).unwrap();
        tar::Archive::new(&bytes[..]).unpack(root).unwrap();
    }

    /// Fails at the first wrong answer.
    pub async fn run(&self, server: &mut Server, scripts: &[&str]) {
        for name in scripts {
            let path = self.path(&format!("{name}.cql"));
            let (steps, _) = Script::of_file(path.clone()).unwrap().steps().unwrap();
            for step in steps {
                let (line, text) = (step.statement.line, &step.statement.text);
                let keyspace = server.client.keyspace().unwrap_or_default();
                let place = format!("{}:{line}, in {keyspace}: {text}", path.display());
                let Answer { shown, message } = server.answer(&step).await.expect(&place);
                let expected = &step.expected;
                assert!(shown == *expected, "{place}\nexpected:\n{expected}got:\n{shown}{message}");
            }
        }
    }
}

/// At any depth, in order of path.
pub fn files_under(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }
    entries(path).iter().flat_map(|entry| files_under(entry)).collect()
}

/// For each magic, the last of the files that start with it.
pub fn last_of_each_kind(files: &[PathBuf]) -> BTreeMap<String, PathBuf> {
    let with_magic = |path: &PathBuf| {
        let bytes = fs::read(path).unwrap();
        (String::from_utf8_lossy(&bytes[..bytes.len().min(8)]).into_owned(), path.clone())
    };
    let mut kinds = BTreeMap::new();
    kinds.extend(files.iter().map(with_magic));
    kinds
}

fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(dir).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}
