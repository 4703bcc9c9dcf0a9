//! The secret that nodes share, and the keys that come from it.

use std::fmt;

use aws_lc_rs::hkdf;

const MIN_SECRET_BYTES: usize = 32;
const MAX_SECRETS: usize = 8;

/// What a node must know to talk to the others. It must be random: a password could be guessed.
///
/// While it is being rotated there are several. The first is presented, and all are trusted.
#[derive(Clone)]
pub struct ClusterSecret(Vec<hkdf::Prk>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SecretError {
    #[error(
        "a cluster secret has {0} bytes and needs at least {MIN_SECRET_BYTES}, on one line: \
         make one with `openssl rand -hex 32`"
    )]
    TooShort(usize),
    #[error("the cluster secret has {0} lines, and may have {MAX_SECRETS}: each is one secret")]
    TooMany(usize),
}

impl ClusterSecret {
    /// Text holds a secret on each line. Other bytes are one secret.
    pub fn new(file: &[u8]) -> Result<Self, SecretError> {
        // An editor may add spaces or a line ending on one node and not on another.
        let secrets: Vec<_> = match str::from_utf8(file).map(str::trim) {
            Ok(text) if !text.is_empty() => text
                .lines()
                .map(|line| line.trim().as_bytes())
                .filter(|it| !it.is_empty())
                .collect(),
            Ok(_) => return Err(SecretError::TooShort(0)),
            Err(_) => vec![file],
        };
        if let Some(short) = secrets.iter().find(|secret| secret.len() < MIN_SECRET_BYTES) {
            return Err(SecretError::TooShort(short.len()));
        }
        if secrets.len() > MAX_SECRETS {
            return Err(SecretError::TooMany(secrets.len()));
        }
        Ok(Self(secrets.into_iter().map(extract).collect()))
    }

    /// Stands in where no secret is given.
    pub fn public() -> Self {
        Self(vec![extract(b"no secret")])
    }

    /// A key from each secret, and so at least one. The first signs, and all verify.
    pub fn keys(&self, purpose: &str) -> Vec<[u8; 32]> {
        let derive = |secret: &hkdf::Prk| {
            let (mut key, purpose) = ([0; 32], [purpose.as_bytes()]);
            let filled =
                secret.expand(&purpose, hkdf::HKDF_SHA256).and_then(|it| it.fill(&mut key));
            filled.expect("SHA-256 gives 32 bytes");
            key
        };
        self.0.iter().map(derive).collect()
    }
}

fn extract(secret: &[u8]) -> hkdf::Prk {
    hkdf::Salt::new(hkdf::HKDF_SHA256, b"quoit cluster secret").extract(secret)
}

impl fmt::Debug for ClusterSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ClusterSecret(..)")
    }
}
