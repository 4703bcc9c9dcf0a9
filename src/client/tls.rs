//! Verifies a server's certificate. The driver knows a node only by its address, while a
//! certificate may hold only the name that the user gave.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

pub fn config(
    authorities: Option<&Path>,
    name: Option<&str>,
    hosts: &[String],
    contacts: &[SocketAddr],
) -> Result<Arc<ClientConfig>> {
    let trusted = match authorities {
        Some(path) => read_certificates(path)
            .with_context(|| format!("cannot read the certificates in {}", path.display()))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let names = name.map_or(hosts.to_vec(), |name| vec![name.to_owned()]);
    // Whoever forges an answer from DNS can have a public certificate for the address in it.
    let unproven = if name.is_some() || authorities.is_none() { contacts } else { &[] };
    let verifier = ByNameOrAddress::new(trusted, &names, unproven)?;
    let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions()?.dangerous();
    Ok(Arc::new(config.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth()))
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let certificates: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
    ensure!(!certificates.is_empty(), "it holds no certificate in PEM form");
    Ok(certificates)
}

/// Verifies a certificate for the node's address, or for one of the names.
#[derive(Debug)]
struct ByNameOrAddress {
    standard: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
    /// As the user gave them. Each is a DNS name or an address.
    names: Vec<ServerName<'static>>,
    /// The addresses that prove nothing by themselves.
    need_a_name: Vec<ServerName<'static>>,
}

impl ByNameOrAddress {
    fn new(
        trusted: Vec<CertificateDer<'static>>,
        names: &[String],
        need_a_name: &[SocketAddr],
    ) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.clone());
        let provider = aws_lc_rs::default_provider().into();
        let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        let standard = standard.context("no authority is trusted: name a file of them, for TLS")?;
        let names = names.iter().map(|name| {
            ServerName::try_from(name.clone())
                .with_context(|| format!("no certificate can have the name {name:?}"))
        });
        let need_a_name = need_a_name.iter().map(|it| it.ip().into()).collect();
        Ok(Self { standard, trusted, names: names.collect::<Result<_>>()?, need_a_name })
    }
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
        let is_itself_trusted = self.trusted.contains(certificate);
        let verify =
            |name| match self.standard.verify_server_cert(certificate, chain, name, ocsp, now) {
                // Its dates have been checked by then.
                Err(Error::InvalidCertificate(fault))
                    if is_itself_trusted && is_of_authority(&fault) =>
                {
                    verify_server_name(&certificate.try_into()?, name)
                }
                verdict => verdict.map(drop),
            };
        let verdict = names
            .map(verify)
            .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
            .unwrap_or(Err(CertificateError::NotValidForName.into()));
        match verdict {
            // Whoever has its key could issue one for any name.
            Err(Error::InvalidCertificate(fault)) if is_itself_trusted && has_no_name(&fault) => {}
            verdict => verdict?,
        }
        Ok(ServerCertVerified::assertion())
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

/// `openssl req -x509` marks what it makes as an authority's, which rustls lets no server present.
pub(super) fn is_of_authority(fault: &CertificateError) -> bool {
    let CertificateError::Other(other) = fault else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

/// By default it also gives only a common name, which rustls does not read.
pub(super) fn has_no_name(fault: &CertificateError) -> bool {
    matches!(fault, CertificateError::NotValidForNameContext { presented, .. } if presented.is_empty())
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair};

    use super::*;

    const NODE: &str = "127.0.0.2";

    fn passes(certified: &str, given: &str, needs_a_name: bool) -> bool {
        let made = rcgen::generate_simple_self_signed([certified.into()]).unwrap().cert;
        let node = SocketAddr::new(NODE.parse().unwrap(), 9042);
        let unproven = Vec::from_iter(needs_a_name.then_some(node));
        ByNameOrAddress::new(vec![made.der().clone()], &[given.into()], &unproven)
            .unwrap()
            .verify_server_cert(made.der(), &[], &node.ip().into(), &[], UnixTime::now())
            .is_ok()
    }

    #[test]
    fn an_authority_may_serve_only_if_it_is_trusted_and_current_and_has_the_name() {
        let [ours, theirs, expired] = [4000, 4000, 2000].map(|year| {
            let mut params = CertificateParams::new([NODE.into()]).unwrap();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.not_after = rcgen::date_time_ymd(year, 1, 1);
            params.self_signed(&KeyPair::generate().unwrap()).unwrap().der().clone()
        });
        let verifier = ByNameOrAddress::new(vec![ours.clone(), expired.clone()], &[], &[]).unwrap();
        let passes = |certificate, name: &str| {
            let name = name.try_into().unwrap();
            verifier.verify_server_cert(certificate, &[], &name, &[], UnixTime::now()).is_ok()
        };
        assert!(passes(&ours, NODE) && !passes(&ours, "127.0.0.3"));
        assert!(!passes(&theirs, NODE) && !passes(&expired, NODE));
    }

    #[test]
    fn a_certificate_with_no_name_passes_only_if_it_is_itself_trusted() {
        let key = KeyPair::generate().unwrap();
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = params.self_signed(&key).unwrap().der().clone();
        let issued = CertificateParams::default()
            .signed_by(&KeyPair::generate().unwrap(), &Issuer::new(params, key))
            .unwrap();
        let verifier = ByNameOrAddress::new(vec![authority.clone()], &[], &[]).unwrap();
        let verdicts = [&authority, issued.der()].map(|it| {
            verifier.verify_server_cert(it, &[], &NODE.try_into().unwrap(), &[], UnixTime::now())
        });
        assert_eq!(verdicts.map(|it| it.is_ok()), [true, false]);
    }

    #[test]
    fn a_certificate_needs_the_name_that_was_given_or_an_address_that_counts() {
        for needs_a_name in [false, true] {
            assert!(passes("db.example.com", "db.example.com", needs_a_name));
            assert!(passes(NODE, NODE, needs_a_name));
            assert!(!passes("other.example.com", "db.example.com", needs_a_name));
            assert!(!passes("127.0.0.3", NODE, needs_a_name));
            assert_eq!(passes(NODE, "db.example.com", needs_a_name), !needs_a_name);
        }
    }
}
