//! Verifies the API server as Kubernetes' own clients do. Unlike rustls, they let a server present
//! the very certificate that they were told to trust, even if that is an authority's.

use std::sync::Arc;

use anyhow::Result;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error};
use rustls::{RootCertStore, SignatureScheme};

#[derive(Debug)]
pub struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    standard: Arc<WebPkiServerVerifier>,
}

impl Trust {
    pub fn of(pem: &str) -> Result<Self> {
        let certificates: Vec<_> =
            CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.clone());
        let provider = aws_lc_rs::default_provider().into();
        let standard = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
        Ok(Self { certificates, standard: standard.build()? })
    }

    pub fn into_config(self) -> Result<ClientConfig> {
        let config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions()?.dangerous();
        Ok(config.with_custom_certificate_verifier(Arc::new(self)).with_no_client_auth())
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.standard.verify_server_cert(certificate, chain, name, ocsp, now) {
            // Its dates are checked first, and have errors of their own.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.certificates.contains(certificate) =>
            {
                verify_server_name(&certificate.try_into()?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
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

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, Certificate, CertificateParams, IsCa, KeyPair};

    use super::*;

    #[test]
    fn an_authority_may_serve_only_if_it_is_trusted_and_current_and_has_the_name() {
        let [ours, theirs, expired] = [4000, 4000, 2000].map(|year| {
            let mut params = CertificateParams::new(["10.96.0.1".into()]).unwrap();
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.not_after = rcgen::date_time_ymd(year, 1, 1);
            params.self_signed(&KeyPair::generate().unwrap()).unwrap()
        });
        let trust = Trust::of(&(ours.pem() + &expired.pem())).unwrap();
        let passes = |certificate: &Certificate, name: &str| {
            let name = name.try_into().unwrap();
            trust.verify_server_cert(certificate.der(), &[], &name, &[], UnixTime::now()).is_ok()
        };
        assert!(passes(&ours, "10.96.0.1") && !passes(&ours, "10.96.0.2"));
        assert!(!passes(&theirs, "10.96.0.1") && !passes(&expired, "10.96.0.1"));
    }
}
