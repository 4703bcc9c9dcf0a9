//! Mutual TLS from one shared secret.
//!
//! Every node derives the same certificate authority from the secret, signs a fresh key of its own
//! with it, and trusts no other. Whoever holds the secret can therefore pose as any node.

use std::fmt;
use std::sync::Arc;

use rcgen::{CertificateParams, CertifiedIssuer, IsCa, KeyPair, PKCS_ED25519};
use aws_lc_rs::hkdf;
use rustls::crypto::aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256;
use rustls::pki_types::{PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

pub(super) type SetupError = Box<dyn std::error::Error>;

/// The name on every node's certificate.
pub(super) const NODE_NAME: &str = "node.quoit.invalid";

const MIN_SECRET_BYTES: usize = 32;

/// What precedes the 32-byte seed in an Ed25519 private key's PKCS#8 encoding (RFC 8410).
const PKCS8_PREFIX: [u8; 16] =
    [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

/// What a node must know to talk to the others. It must be random: a password could be guessed.
#[derive(Clone)]
pub struct ClusterSecret(hkdf::Prk);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the cluster secret has {0} bytes and needs at least {MIN_SECRET_BYTES}: \
     make one with `openssl rand -hex 32`"
)]
pub struct SecretTooShort(usize);

impl ClusterSecret {
    pub fn new(secret: &[u8]) -> Result<Self, SecretTooShort> {
        if secret.len() < MIN_SECRET_BYTES {
            return Err(SecretTooShort(secret.len()));
        }
        Ok(Self::extract(secret))
    }

    /// Stands in where no secret is given.
    pub(super) fn public() -> Self {
        Self::extract(b"no secret")
    }

    fn extract(secret: &[u8]) -> Self {
        Self(hkdf::Salt::new(hkdf::HKDF_SHA256, b"quoit cluster secret").extract(secret))
    }

    pub(super) fn derive(&self, purpose: &[&[u8]]) -> [u8; 32] {
        let mut key = [0; 32];
        let filled = self.0.expand(purpose, hkdf::HKDF_SHA256).and_then(|okm| okm.fill(&mut key));
        filled.expect("SHA-256 gives 32 bytes");
        key
    }

    pub(super) fn tls(&self) -> Result<(ClientConfig, ServerConfig), SetupError> {
        let authority = self.authority()?;
        let key = KeyPair::generate_for(&PKCS_ED25519)?;
        let certificate =
            CertificateParams::new([NODE_NAME.into()])?.signed_by(&key, &authority)?;
        let chain = vec![certificate.der().clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());

        let mut roots = RootCertStore::empty();
        roots.add(authority.der().clone())?;
        let roots = Arc::new(roots);
        let mut provider = rustls::crypto::aws_lc_rs::default_provider();
        provider.cipher_suites = vec![TLS13_AES_128_GCM_SHA256];
        let provider = Arc::new(provider);

        let client = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(roots.clone())
            .with_client_auth_cert(chain.clone(), key.clone_key())?;
        let callers =
            WebPkiClientVerifier::builder_with_provider(roots, provider.clone()).build()?;
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(callers)
            .with_single_cert(chain, key)?;
        server.send_tls13_tickets = 0;
        Ok((client, server))
    }

    fn authority(&self) -> Result<CertifiedIssuer<'static, KeyPair>, rcgen::Error> {
        let seed = self.derive(&[b"certificate authority"]);
        let encoded = PrivatePkcs8KeyDer::from([&PKCS8_PREFIX[..], &seed].concat());
        let key = KeyPair::from_pkcs8_der_and_sign_algo(&encoded, &PKCS_ED25519)?;
        let mut params = CertificateParams::default();
        params.distinguished_name.push(rcgen::DnType::CommonName, "Quoit cluster");
        params.is_ca = IsCa::Ca(rcgen::BasicConstraints::Constrained(0));
        CertifiedIssuer::self_signed(params, key)
    }
}

impl fmt::Debug for ClusterSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ClusterSecret(..)")
    }
}
