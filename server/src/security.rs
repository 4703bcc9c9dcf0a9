//! What a node is secured with. Each part works without the others.

use std::path::PathBuf;
use std::sync::Arc;

use quoit_platform::Platform;
use quoit_transport::{ClusterSecret, QuicNetwork};
use tokio::sync::watch;

use crate::login::Keys;
use crate::reload::{Files, Flaw};
use crate::tls::Acceptor;
use crate::{StartError, Tls};

const MAX_PASSWORD_BYTES: usize = 1024;

/// Each file is read again when it changes.
#[derive(Default)]
pub struct Security {
    pub cluster_secret_file: Option<PathBuf>,
    /// With it, clients must log in.
    pub admin_password_file: Option<PathBuf>,
    pub tls: Option<Tls>,
}

/// What the files of [`Security`] hold at present.
pub(crate) struct Credentials {
    pub tls: Option<Arc<Acceptor>>,
    pub keys: Option<Keys>,
    secret: Option<watch::Receiver<ClusterSecret>>,
}

impl Credentials {
    pub fn load(security: Security, platform: &Platform) -> Result<Self, StartError> {
        let secret = security.cluster_secret_file.map(|path| {
            let files = Files::one("the cluster secret", path);
            files.follow(platform, |bytes| Ok(ClusterSecret::new(&bytes[0])?))
        });
        let password = security.admin_password_file.map(|path| {
            Files::one("the admin password", path).follow(platform, |bytes| password(&bytes[0]))
        });
        let (secret, password) = (secret.transpose()?, password.transpose()?);
        let keys = password.map(|password| Keys::new(password, secret.clone()));
        let tls = security.tls.map(|tls| Acceptor::new(tls, platform)).transpose()?;
        Ok(Self { tls, keys, secret })
    }

    pub fn secret(&self) -> Option<ClusterSecret> {
        self.secret.as_ref().map(|secret| secret.borrow().clone())
    }

    pub fn pass_new_secrets_to(&self, network: &Arc<QuicNetwork>) {
        let Some(mut secrets) = self.secret.clone() else { return };
        let network = Arc::downgrade(network);
        tokio::spawn(async move {
            while secrets.changed().await.is_ok()
                && let Some(network) = network.upgrade()
            {
                if let Err(error) = network.set_secret(secrets.borrow_and_update().clone()) {
                    tracing::error!("cannot use the new cluster secret: {error}");
                }
            }
        });
    }
}

/// An editor, or `echo`, ends the line.
fn password(file: &[u8]) -> Result<String, Flaw> {
    let text = str::from_utf8(file).map_err(|_| "it is not UTF-8 text")?;
    match text.trim_end_matches(['\r', '\n']) {
        text if text.trim().is_empty() => Err("it is empty".into()),
        text if text.len() > MAX_PASSWORD_BYTES || text.contains(char::is_control) => {
            Err(format!("it must be one line of text, of at most {MAX_PASSWORD_BYTES} bytes")
                .into())
        }
        text => Ok(text.into()),
    }
}
