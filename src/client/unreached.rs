//! Why a connection could not be made, and what to do about it.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use rustls::CertificateError;
use scylla::errors::{
    ConnectionError, ConnectionPoolError, ConnectionSetupRequestErrorKind as Setup, DbError,
    MetadataError, NewSessionError,
};

use super::{Access, Failure, Server, tls};

impl Access {
    pub fn cannot_connect(&self, contacts: &[SocketAddr], error: &NewSessionError) -> Failure {
        let cause = match connection_error(error) {
            Some(ConnectionError::IoError(io)) => self.explain_io(io),
            Some(ConnectionError::ConnectionSetupRequestError(setup)) => {
                self.explain_setup(setup.get_error())
            }
            Some(other) => self.nobody_there(other),
            None => error.to_string(),
        };
        let contacts = contacts.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(", ");
        Failure::NotSent(format!("cannot connect to {contacts}: {cause}"))
    }

    fn explain_io(&self, error: &io::Error) -> String {
        let flag = self.server.flag();
        let without_tls = format!("Leave out {flag}tls and {flag}tls-ca, or check the port.");
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::InvalidCertificate(fault)) => explain_certificate(fault, flag),
            Some(rustls::Error::InvalidMessage(_)) => {
                format!("the server does not speak TLS\n{without_tls}")
            }
            Some(other) => format!("TLS failed: {other}"),
            None if self.tls.is_some() && is_hang_up(error) => {
                format!("the server hung up, and may not speak TLS\n{without_tls}")
            }
            None => self.nobody_there(&error.kind()),
        }
    }

    fn explain_setup(&self, error: &Setup) -> String {
        let flag = self.server.flag();
        let with_tls = format!(
            "Give {flag}tls-ca with its authority's certificate, or {flag}tls if this system \
             trusts that."
        );
        match error {
            Setup::MissingAuthentication => {
                format!("the server needs a login\nGive {flag}user, and that role's password.")
            }
            Setup::DbError(DbError::AuthenticationError, message) => {
                format!("the login was refused: {message}\nCheck the role's name and its password.")
            }
            Setup::DbError(DbError::ProtocolError, message) if message.contains("TLS") => {
                format!("the server speaks only TLS\n{with_tls}")
            }
            Setup::DbError(_, message) => message.clone(),
            Setup::BrokenConnection(_) if self.tls.is_none() => format!(
                "the server did not answer in CQL: it may speak only TLS, or the port is wrong\n\
                 {with_tls}"
            ),
            other => other.to_string(),
        }
    }

    fn nobody_there(&self, cause: &dyn std::fmt::Display) -> String {
        let advice = match self.server {
            Server::Target => {
                "Start a node with `quoit dev` or `quoit serve`, or name one with --host and --port."
            }
            Server::Source => "Check --from and --from-port.",
        };
        format!("{cause}\n{advice}")
    }
}

fn explain_certificate(fault: &CertificateError, flag: &str) -> String {
    match fault {
        // Two authorities with one name differ only in their signatures.
        CertificateError::UnknownIssuer | CertificateError::BadSignature => format!(
            "the server's certificate has an unknown issuer\n\
             Give {flag}tls-ca with the certificate of the authority that signed it."
        ),
        _ if tls::is_of_authority(fault) => format!(
            "the server's certificate is marked as an authority's, and is not trusted\n\
             Give {flag}tls-ca with that very certificate, or make one with CA:FALSE."
        ),
        _ if tls::has_no_name(fault) => {
            "the server's certificate has no subjectAltName, and a common name does not count\n\
             Make one that has the server's name or address there."
                .into()
        }
        CertificateError::NotValidForNameContext { expected, presented } => format!(
            "the server's certificate is not for {}, but for [{}]\n\
             Connect by one of those, or give one as {flag}tls-name.",
            expected.to_str(),
            presented.join(", ")
        ),
        CertificateError::ExpiredContext { .. } | CertificateError::NotValidYetContext { .. } => {
            format!("{fault}\nRenew the server's certificate, or check the clocks.")
        }
        other => format!("the server's certificate is invalid: {other}"),
    }
}

/// Whether a server was there, and turned the client away. That says more than an absent one.
pub(super) fn was_turned_away(error: &NewSessionError) -> bool {
    match connection_error(error) {
        Some(ConnectionError::IoError(io)) => io.kind() == ErrorKind::InvalidData,
        other => matches!(other, Some(ConnectionError::ConnectionSetupRequestError(_))),
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset)
}

fn connection_error(error: &NewSessionError) -> Option<&ConnectionError> {
    match error {
        NewSessionError::MetadataError(MetadataError::ConnectionPoolError(
            ConnectionPoolError::Broken { last_connection_error },
        )) => Some(last_connection_error),
        _ => None,
    }
}
