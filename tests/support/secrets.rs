//! What secures a test's nodes.

use std::fs;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};

pub const ADMIN_PASSWORD: &str = "the administrator's password";

/// Writes `cluster-secret`, `admin-password`, `ca.crt` and `ca.key`.
pub fn write_secrets(dir: &Path) {
    let key = KeyPair::generate().unwrap();
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "A test's authority");
    for (name, content) in [
        ("cluster-secret", "a secret that only the nodes of this test know".into()),
        ("admin-password", format!("{ADMIN_PASSWORD}\n")),
        ("ca.crt", authority.self_signed(&key).unwrap().pem()),
        ("ca.key", key.serialize_pem()),
    ] {
        fs::write(dir.join(name), content).unwrap();
    }
}
