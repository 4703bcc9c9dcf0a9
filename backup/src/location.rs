//! Where snapshots are kept: a directory or a bucket, named by a URL.

use std::fmt;
use std::path::{Component, PathBuf};
use std::sync::Arc;

use object_store::ObjectStore;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, invalid};

const MAX_URL_BYTES: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Location {
    Directory(PathBuf),
    Bucket { name: String, prefix: String },
}

impl Location {
    /// Nothing in it is decoded. A refusal never repeats it, since it may hold a password.
    pub fn parse(url: &str) -> Result<Self> {
        if url.len() > MAX_URL_BYTES || url.contains(char::is_control) {
            invalid!("a URL may have {MAX_URL_BYTES} bytes, and no control characters");
        }
        if url.contains(['?', '#']) || (url.starts_with("s3:") && url.contains('@')) {
            invalid!(
                "a URL takes no credentials and no options: nodes read those from their own \
                 environment, as AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT"
            );
        }
        match url.split_once("://") {
            Some(("file", path)) => {
                let path = PathBuf::from(path);
                if !path.is_absolute() || path.components().any(|it| it == Component::ParentDir) {
                    invalid!("a directory is named by its whole path, without '..': file:///a/b");
                }
                Ok(Self::Directory(path))
            }
            Some(("s3", rest)) => {
                let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
                if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_plain) {
                    invalid!("a bucket's name is letters, digits, dots and hyphens");
                }
                match Path::parse(prefix) {
                    Ok(prefix) => Ok(Self::Bucket { name: name.into(), prefix: prefix.into() }),
                    Err(_) => invalid!("no part of a path in a bucket may be empty, '.' or '..'"),
                }
            }
            _ => invalid!("a URL is file:///DIRECTORY or s3://BUCKET/PATH"),
        }
    }

    /// It waits for the disk.
    pub(crate) fn open(&self) -> Result<Arc<dyn ObjectStore>> {
        match self {
            Self::Directory(path) if !path.is_dir() => {
                invalid!("there is no directory {}{}", path.display(), self.advice())
            }
            Self::Directory(path) => {
                let store = LocalFileSystem::new_with_prefix(path);
                Ok(Arc::new(store.map_err(|error| self.explain(error))?.with_fsync(true)))
            }
            Self::Bucket { name, prefix } => {
                let store = AmazonS3Builder::from_env().with_bucket_name(name).build();
                let prefix = Path::parse(prefix).map_err(Error::failed)?;
                Ok(Arc::new(PrefixStore::new(store.map_err(|it| self.explain(it))?, prefix)))
            }
        }
    }

    /// What to add when a node does not find there what another does.
    pub(crate) fn advice(&self) -> &'static str {
        match self {
            Self::Directory(_) => {
                ". A file:// URL must name one directory that all nodes share, such as a network \
                 file system"
            }
            Self::Bucket { .. } => ". All nodes must have the same AWS_ENDPOINT",
        }
    }

    /// The store's own words may quote a request, or the server's answer to it.
    pub(crate) fn explain(&self, error: object_store::Error) -> Error {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let environment = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
        Error::Failed(format!("cannot use {self}: {}", redact(error.to_string(), environment)))
    }
}

fn redact(mut text: String, environment: impl Iterator<Item = (String, String)>) -> String {
    // S3 answers a bad signature with the request itself, in forms that no search would find.
    if let Some(end) = text.find("</Message>") {
        text.truncate(end + "</Message>".len());
    }
    for (name, value) in environment {
        let is_secret = ["KEY", "TOKEN", "ENDPOINT"].iter().any(|word| name.contains(word));
        let value = value.trim_end_matches('/');
        if name.starts_with("AWS_") && is_secret && !value.is_empty() {
            text = text.replace(value, &format!("${name}"));
        }
    }
    text
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directory(path) => write!(f, "file://{}", path.display()),
            Self::Bucket { name, prefix } if prefix.is_empty() => write!(f, "s3://{name}"),
            Self::Bucket { name, prefix } => write!(f, "s3://{name}/{prefix}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_a_place_and_nothing_else() {
        for url in ["file:///var/back ups/100%2e", "s3://bucket", "s3://my.bucket/a/b"] {
            assert_eq!(Location::parse(url).unwrap().to_string(), url);
        }
        let refused = [
            "/var/secret",
            "file://secret/a",
            "file:///a/../secret",
            "s3://",
            "s3://../secret",
            "s3://bucket/a/../secret",
            "s3://key:secret@bucket/a",
            "s3://secret:9000/a",
            "s3://bucket/a?key=secret",
            "s3://bucket/secret\n",
            "https://secret/a",
        ];
        for url in refused {
            assert!(!Location::parse(url).unwrap_err().to_string().contains("secret"), "{url}");
        }
    }

    #[test]
    fn an_error_keeps_no_credential() {
        let environment = [("AWS_ACCESS_KEY_ID", "AKIA1"), ("AWS_ENDPOINT", "http://store:1/")];
        let environment = environment.into_iter().map(|(name, value)| (name.into(), value.into()));
        let said = "PUT http://store:1/b: <Message>AKIA1 is unknown</Message><Bytes>41 4b</Bytes>";
        assert_eq!(
            redact(said.into(), environment),
            "PUT $AWS_ENDPOINT/b: <Message>$AWS_ACCESS_KEY_ID is unknown</Message>"
        );
    }
}
