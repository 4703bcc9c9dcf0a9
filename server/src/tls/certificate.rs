//! The certificate that a node shows: one that it was given, or one that it issues itself.

use std::sync::Arc;
use std::time::Duration;

use quoit_platform::Clock;
use rcgen::{
    CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    PublicKeyData,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{InconsistentKeys, ServerConfig};
use x509_parser::certificate::X509Certificate;
use x509_parser::x509::X509Version;

use crate::reload::Flaw;

const DAY: Duration = Duration::from_secs(24 * 3600);
const LIFETIME: Duration = DAY.saturating_mul(90);
pub(super) const RENEWAL: Duration = DAY;

const MISMATCH: &str = "the key is not the certificate's";

type Chain = Vec<CertificateDer<'static>>;

pub(super) struct Certificate {
    pub config: Arc<ServerConfig>,
    /// In Unix seconds. It may be that of an issuer.
    pub expiry: i64,
}

impl Certificate {
    pub fn given(chain: &[u8], key: &[u8], clock: &dyn Clock) -> Result<Self, Flaw> {
        let chain = read_chain(chain)?;
        // As `openssl x509 -req` makes, if it is given no extensions.
        if parse(&chain[0])?.version != X509Version::V3 {
            return Err("it is not of X.509 version 3: make it with a subjectAltName".into());
        }
        check_in_date(&parse(&chain[0])?, clock)?;
        Self::new(chain, read_key(key)?)
    }

    /// The file may have other authorities too: those above the issuer, and those that clients
    /// also trust while one replaces another.
    pub fn issued(
        authorities: &[u8],
        key: &[u8],
        names: &[String],
        clock: &dyn Clock,
    ) -> Result<Self, Flaw> {
        let (authorities, key) = (read_chain(authorities)?, KeyPair::try_from(&read_key(key)?)?);
        let (mut own, mut intermediates) = (None, Vec::new());
        for encoded in &authorities {
            let parsed = parse(encoded)?;
            if parsed.subject() != parsed.issuer() {
                intermediates.push(encoded.clone());
            }
            if *parsed.public_key().subject_public_key.data == *key.der_bytes() {
                own = own.or(Some((encoded, parsed)));
            }
        }
        let (encoded, authority) = own.ok_or(MISMATCH)?;
        if !authority.is_ca() {
            return Err("it is not an authority's: give a node's own to --tls-cert".into());
        }
        check_in_date(&authority, clock)?;

        let own_key = KeyPair::generate()?;
        let issuer = Issuer::from_ca_cert_der(encoded, key)?;
        let leaf = describe(names, clock)?.signed_by(&own_key, &issuer)?;
        let chain = [vec![leaf.der().clone()], intermediates].concat();
        let this = Self::new(chain, PrivateKeyDer::Pkcs8(own_key.serialize_der().into()))?;
        Ok(Self { expiry: this.expiry.min(expiry_of(&authority)), ..this })
    }

    fn new(chain: Chain, key: PrivateKeyDer<'static>) -> Result<Self, Flaw> {
        let mut expiry = i64::MAX;
        for certificate in &chain {
            expiry = expiry.min(expiry_of(&parse(certificate)?));
        }
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_no_client_auth();
        match builder.with_single_cert(chain, key) {
            Ok(config) => Ok(Self { config: Arc::new(config), expiry }),
            Err(rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
                Err(MISMATCH.into())
            }
            Err(error) => Err(error.into()),
        }
    }
}

fn describe(names: &[String], clock: &dyn Clock) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(names)?;
    let now = rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(clock.unix_seconds().into());
    // A client's clock may be behind.
    (params.not_before, params.not_after) = (now - DAY, now + LIFETIME);
    params.distinguished_name.push(DnType::CommonName, "Quoit node");
    params.is_ca = IsCa::ExplicitNoCa;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Python, for one, insists on it.
    params.use_authority_key_identifier_extension = true;
    Ok(params)
}

/// It is never empty.
fn read_chain(pem: &[u8]) -> Result<Chain, Flaw> {
    let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<Chain, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    Ok(chain.ok_or("the first file is not a certificate in PEM")?)
}

fn read_key(pem: &[u8]) -> Result<PrivateKeyDer<'static>, Flaw> {
    let key = PrivateKeyDer::from_pem_slice(pem);
    Ok(key.map_err(|_| "the second file is not a private key in PEM, with no passphrase")?)
}

fn parse<'a>(encoded: &'a CertificateDer) -> Result<X509Certificate<'a>, Flaw> {
    let parsed = x509_parser::parse_x509_certificate(encoded);
    Ok(parsed.map_err(|error| format!("a certificate is malformed: {error}"))?.1)
}

fn expiry_of(certificate: &X509Certificate) -> i64 {
    certificate.validity().not_after.timestamp()
}

fn check_in_date(certificate: &X509Certificate, clock: &dyn Clock) -> Result<(), Flaw> {
    let (now, validity) = (i64::from(clock.unix_seconds()), certificate.validity());
    if now < validity.not_before.timestamp() {
        let start = &validity.not_before;
        return Err(format!("it is not valid until {start}, by this node's clock").into());
    }
    match now < validity.not_after.timestamp() {
        true => Ok(()),
        false => Err(format!("it expired on {}", validity.not_after).into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct StartOfYear(i32);

    impl Clock for StartOfYear {
        fn unix_micros(&self) -> i64 {
            rcgen::date_time_ymd(self.0, 1, 1).unix_timestamp() * 1_000_000
        }
    }

    #[test]
    fn a_certificate_or_an_authority_is_taken_only_while_it_is_valid() {
        let (key, mut params) = (KeyPair::generate().unwrap(), CertificateParams::default());
        params.is_ca = IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.not_before = rcgen::date_time_ymd(2030, 1, 1);
        params.not_after = rcgen::date_time_ymd(2031, 1, 1);
        let (pem, key) = (params.self_signed(&key).unwrap().pem(), key.serialize_pem());
        let (pem, key, names) = (pem.as_bytes(), key.as_bytes(), ["localhost".to_owned()]);
        for (year, expected) in [(2029, "not valid until"), (2030, "taken"), (2031, "expired")] {
            let clock = &StartOfYear(year);
            for made in
                [Certificate::given(pem, key, clock), Certificate::issued(pem, key, &names, clock)]
            {
                let outcome = made.map_or_else(|flaw| flaw.to_string(), |_| "taken".to_owned());
                assert!(outcome.contains(expected), "in {year}: {outcome}");
            }
        }
    }
}
