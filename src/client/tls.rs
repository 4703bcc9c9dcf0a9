//! Verifies a server's certificate. The driver knows a node only by its address, while a
//! certificate may hold only the name that the user gave.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

pub fn config(
    authorities: Option<&Path>,
    name: Option<&str>,
    hosts: &[String],
    contacts: &[SocketAddr],
) -> Result<Arc<ClientConfig>> {
    let roots = match authorities {
        Some(path) => read_roots(path)
            .with_context(|| format!("cannot read the certificates in {}", path.display()))?,
        None => system_roots()?,
    };
    let is_address = |host: &&str| host.parse::<IpAddr>().is_ok();
    let (typed, named): (Vec<_>, Vec<_>) = match name {
        Some(name) => (Vec::new(), vec![name]),
        None => hosts.iter().map(String::as_str).partition(is_address),
    };
    let names = named.into_iter().map(|name| {
        ServerName::try_from(name.to_owned()).with_context(|| format!("{name:?} is no host's name"))
    });
    // Whoever forges an answer from DNS can have a public certificate for the address in it.
    let needs_name = |address: &IpAddr| {
        (name.is_some() || authorities.is_none())
            && !typed.iter().any(|host| host.parse() == Ok(*address))
    };
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let standard = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider.clone());
    let verifier = ByNameOrAddress {
        standard: standard.build()?,
        names: names.collect::<Result<_>>()?,
        need_a_name: contacts
            .iter()
            .map(SocketAddr::ip)
            .filter(needs_name)
            .map(Into::into)
            .collect(),
    };
    let config = ClientConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions()?.dangerous();
    Ok(Arc::new(config.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()))
}

fn read_roots(path: &Path) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path)? {
        roots.add(certificate?)?;
    }
    ensure!(!roots.is_empty(), "it holds no certificate in PEM form");
    Ok(roots)
}

fn system_roots() -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    ensure!(!roots.is_empty(), "this system trusts no authority: name a file of them, for TLS");
    Ok(roots)
}

/// Passes only what the standard verifier passes, for the node's address or for one of the names.
#[derive(Debug)]
struct ByNameOrAddress {
    standard: Arc<WebPkiServerVerifier>,
    names: Vec<ServerName<'static>>,
    /// The addresses that prove nothing by themselves.
    need_a_name: Vec<ServerName<'static>>,
}

impl ServerCertVerifier for ByNameOrAddress {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        address: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let address = Some(address).filter(|it| !self.need_a_name.contains(it));
        let names = self.names.iter().chain(address);
        let verdicts =
            names.map(|name| self.standard.verify_server_cert(certificate, chain, name, ocsp, now));
        verdicts
            .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
            .unwrap_or(Err(rustls::CertificateError::NotValidForName.into()))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.standard.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
