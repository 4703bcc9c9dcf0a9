//! `quoit secrets`: all that a secure cluster needs, made at random.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use rand::distr::{Alphanumeric, SampleString};
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, KeyPair, KeyUsagePurpose};
use serde_json::{Value, json};

const AUTHORITY_YEARS: i16 = 10;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// Write cluster-secret, admin-password, ca.crt and ca.key here. Nothing is overwritten
    dir: Option<PathBuf>,
    /// Instead, print a Kubernetes Secret of this name, for `kubectl create -f -`
    #[arg(long, value_name = "NAME")]
    kubernetes: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let secrets = Secrets::new()?;
    let output = match args.dir {
        Some(dir) => {
            secrets.write(&dir)?;
            let names = Vec::from_iter(secrets.0.into_keys()).join(", ");
            format!("Made {names} in {}. Nodes need all four; clients, ca.crt.", dir.display())
        }
        None => format!("{:#}", secrets.manifest(&args.kubernetes.unwrap_or_default())),
    };
    Ok(writeln!(io::stdout(), "{output}")?)
}

/// Each file's name and text.
pub(crate) struct Secrets(BTreeMap<&'static str, String>);

impl Secrets {
    pub fn new() -> Result<Self> {
        let random = |length| Alphanumeric.sample_string(&mut rand::rng(), length);
        let key = KeyPair::generate()?;
        Ok(Self(BTreeMap::from([
            ("cluster-secret", random(48) + "\n"),
            // With no line ending, since Kubernetes would pass that on in a variable.
            ("admin-password", random(24)),
            ("ca.crt", authority(&random(8))?.self_signed(&key)?.pem()),
            ("ca.key", key.serialize_pem()),
        ])))
    }

    pub fn manifest(&self, name: &str) -> Value {
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": self.0})
    }

    fn write(&self, dir: &Path) -> Result<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
        made.with_context(|| format!("cannot make the directory {}", dir.display()))?;
        for path in self.0.keys().map(|name| dir.join(name)) {
            ensure!(
                path.symlink_metadata().is_err(),
                "{} is there already, and nothing was written: choose another directory",
                path.display()
            );
        }
        for (name, text) in &self.0 {
            let path = dir.join(name);
            let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
            file.and_then(|mut file| {
                file.write_all(text.as_bytes()).and_then(|()| file.sync_all())
            })
            .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(File::open(dir)?.sync_all()?)
    }
}

/// `tag` tells it from the next one, while clients trust both.
fn authority(tag: &str) -> Result<CertificateParams> {
    let date = |date: jiff::civil::Date| {
        rcgen::date_time_ymd(date.year().into(), date.month() as u8, date.day() as u8)
    };
    let today = Timestamp::now().to_zoned_datetime(TimeZone::UTC).date();
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, format!("Quoit authority {tag}"));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params.not_before = date(today.yesterday()?);
    params.not_after = date(today.checked_add(AUTHORITY_YEARS.years())?);
    Ok(params)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn secrets_are_private_and_differ_and_overwrite_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| Secrets::new().unwrap());
        first.write(dir.path()).unwrap();
        fs::remove_file(dir.path().join("admin-password")).unwrap();
        assert!(second.write(dir.path()).unwrap_err().to_string().contains("ca.crt"));
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 3);
        for name in ["ca.crt", "ca.key", "cluster-secret"] {
            let path = dir.path().join(name);
            assert_eq!(fs::read_to_string(&path).unwrap(), first.0[name]);
            assert_ne!(first.0[name], second.0[name]);
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        }
    }
}
