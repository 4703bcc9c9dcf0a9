//! Mutual TLS from the cluster secret.
//!
//! Every node derives the same certificate authority from a secret, signs a fresh key of its own
//! with it, and trusts no other. Whoever holds the secret can therefore pose as any node.

use std::sync::Arc;

use quinn::Connection;
use rcgen::{CertificateParams, CertifiedIssuer, IsCa, KeyPair, PKCS_ED25519, PublicKeyData};
use rustls::crypto::CryptoProvider;
use rustls::crypto::aws_lc_rs::cipher_suite::TLS13_AES_128_GCM_SHA256;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::version::TLS13;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use super::ClusterSecret;

pub(super) type SetupError = Box<dyn std::error::Error>;
type Issuer = CertifiedIssuer<'static, KeyPair>;

/// The name on every node's certificate.
pub(super) const NODE_NAME: &str = "node.quoit.invalid";

/// What precedes the 32-byte seed in an Ed25519 private key's PKCS#8 encoding (RFC 8410).
const PKCS8_PREFIX: [u8; 16] =
    [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

/// Names a secret, by the public key of its certificate authority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Authority([u8; 32]);

pub(super) struct Trust {
    pub client: Arc<ClientConfig>,
    pub server: Arc<ServerConfig>,
    /// The first signed this node's certificate.
    authorities: Vec<(Authority, Arc<dyn ClientCertVerifier>)>,
}

impl Trust {
    pub fn new(secret: &ClusterSecret) -> Result<Self, SetupError> {
        let issuers = secret.keys("certificate authority").into_iter().map(issuer);
        let issuers = issuers.collect::<Result<Vec<_>, _>>()?;
        let key = KeyPair::generate_for(&PKCS_ED25519)?;
        let certificate =
            CertificateParams::new([NODE_NAME.into()])?.signed_by(&key, &issuers[0])?;
        let chain = vec![certificate.der().clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());

        let client = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(roots(&issuers)?)
            .with_client_auth_cert(chain.clone(), key.clone_key())?;
        let mut server = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(verifier(&issuers)?)
            .with_single_cert(chain, key)?;
        server.send_tls13_tickets = 0;

        let authorities = issuers.iter().map(|issuer| {
            let authority = Authority(issuer.key().der_bytes().try_into()?);
            Ok((authority, verifier(std::slice::from_ref(issuer))?))
        });
        let authorities = authorities.collect::<Result<_, SetupError>>()?;
        Ok(Self { client: Arc::new(client), server: Arc::new(server), authorities })
    }

    /// Who signed this node's certificate.
    pub fn own(&self) -> Authority {
        self.authorities[0].0
    }

    pub fn includes(&self, authority: Authority) -> bool {
        self.authorities.iter().any(|(trusted, _)| *trusted == authority)
    }

    /// Who signed the peer's certificate, if that is one whom this node trusts.
    pub fn signer_of(&self, connection: &Connection) -> Option<Authority> {
        let chain = connection.peer_identity()?.downcast::<Vec<CertificateDer>>().ok()?;
        let (certificate, now) = (chain.first()?, UnixTime::now());
        let mut authorities = self.authorities.iter();
        let signer =
            authorities.find(|(_, it)| it.verify_client_cert(certificate, &[], now).is_ok());
        signer.map(|(authority, _)| *authority)
    }
}

fn provider() -> Arc<CryptoProvider> {
    let cipher_suites = vec![TLS13_AES_128_GCM_SHA256];
    Arc::new(CryptoProvider { cipher_suites, ..rustls::crypto::aws_lc_rs::default_provider() })
}

fn issuer(seed: [u8; 32]) -> Result<Issuer, rcgen::Error> {
    let encoded = PrivatePkcs8KeyDer::from([&PKCS8_PREFIX[..], &seed].concat());
    let key = KeyPair::from_pkcs8_der_and_sign_algo(&encoded, &PKCS_ED25519)?;
    let mut params = CertificateParams::default();
    params.distinguished_name.push(rcgen::DnType::CommonName, "Quoit cluster");
    params.is_ca = IsCa::Ca(rcgen::BasicConstraints::Constrained(0));
    CertifiedIssuer::self_signed(params, key)
}

fn roots(issuers: &[Issuer]) -> Result<RootCertStore, rustls::Error> {
    let mut roots = RootCertStore::empty();
    issuers.iter().try_for_each(|issuer| roots.add(issuer.der().clone()))?;
    Ok(roots)
}

fn verifier(issuers: &[Issuer]) -> Result<Arc<dyn ClientCertVerifier>, SetupError> {
    Ok(WebPkiClientVerifier::builder_with_provider(roots(issuers)?.into(), provider()).build()?)
}
