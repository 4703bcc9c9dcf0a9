//! Keeps web pages out.
//!
//! Any page can make a browser send a request here, but the browser then says where it came from.
//! A page can also point its own name at this address, and so seem to be ours, but then that name
//! is the Host. So a Host must be one that nobody can register.
//!
//! With TLS and accounts, any Host will do: the certificate is not for such a page's name, and the
//! page has no password.

use std::net::IpAddr;

use hyper::header::{HOST, HeaderName, ORIGIN};
use hyper::http::request::Parts;
use hyper::{Method, Version};

use super::problem::{Code, Problem};

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
const FETCH_DESTINATION: HeaderName = HeaderName::from_static("sec-fetch-dest");

/// How the names of Kubernetes services and pods end. Public DNS has neither.
const CLUSTER_DOMAINS: [&str; 2] = [".svc", ".cluster.local"];

pub(super) struct Guard {
    pub is_loopback: bool,
    /// By TLS and accounts.
    pub is_secured: bool,
    pub hosts: Vec<String>,
}

impl Guard {
    pub fn check(&self, request: &Parts) -> Result<(), Problem> {
        let mut hosts = request.headers.get_all(HOST).iter();
        let host = match (hosts.next().map(|host| host.to_str()), hosts.next()) {
            (Some(Ok(host)), None) => host,
            // Load balancers probe like this, and browsers never do.
            (None, _) if request.version == Version::HTTP_10 => "localhost",
            _ => return Err(Code::Invalid.because("a request must have one Host header")),
        };
        let target = request.uri.authority().map(|authority| authority.as_str());
        if let Some(foreign) = [host].into_iter().chain(target).find(|it| !self.is_ours(it)) {
            return Err(Code::ForeignHost.because(format!(
                "{foreign} is not a name of this node: use its address, or add the name to \
                 --http-hosts"
            )));
        }

        let is_same = |origin: &str| {
            let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
        };
        // A proxy may have changed the Host, but no page can set this.
        if self.is_secured && request.headers.get(FETCH_SITE).is_some_and(|it| it == "same-origin")
        {
            return Ok(());
        }
        let mut origins = request.headers.get_all(ORIGIN).iter();
        if origins.any(|origin| !origin.to_str().is_ok_and(is_same)) || is_embedded(request) {
            return Err(Code::ForeignOrigin.because("a page of another site may not use this node"));
        }
        Ok(())
    }

    /// The port is left out of it, since a tunnel or a proxy changes that.
    fn is_ours(&self, authority: &str) -> bool {
        if self.is_secured {
            return true;
        }
        let name = match authority.rsplit_once(':') {
            Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
            _ => authority,
        };
        let bare = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
        if bare.parse().is_ok_and(|it: IpAddr| it.is_loopback() || !self.is_loopback) {
            return true;
        }
        let name = bare.strip_suffix('.').unwrap_or(bare).to_ascii_lowercase();
        let is_internal =
            !name.contains('.') || CLUSTER_DOMAINS.iter().any(|domain| name.ends_with(domain));
        name == "localhost"
            || is_internal && !self.is_loopback
            || self.hosts.iter().any(|host| host.eq_ignore_ascii_case(&name))
    }
}

/// Whether another site wants it as an image, a script or a frame, which come with no Origin.
/// Following a link from there is harmless.
fn is_embedded(request: &Parts) -> bool {
    let header = |name| request.headers.get(name);
    header(FETCH_SITE).is_some_and(|site| site != "same-origin" && site != "none")
        && !(request.method == Method::GET
            && header(FETCH_DESTINATION).is_some_and(|it| it == "document"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_one_that_nobody_can_register() {
        let guard = |is_loopback| Guard {
            is_loopback,
            is_secured: false,
            hosts: vec!["DB.example".into()],
        };
        let verdicts = |host| [true, false].map(|is_loopback| guard(is_loopback).is_ours(host));
        for host in ["127.0.0.2:9080", "[::1]", "[::1]:80", "LocalHost:1", "db.example.:9080"] {
            assert_eq!(verdicts(host), [true, true], "{host}");
        }
        for host in ["192.0.2.1", "quoit:9080", "quoit.a.svc", "quoit-0.quoit.a.svc.cluster.local"]
        {
            assert_eq!(verdicts(host), [false, true], "{host}");
        }
        for host in ["a.example", "localhost.a.example", "127.0.0.1.example", "a.svc.example"] {
            assert_eq!(verdicts(host), [false, false], "{host}");
        }
    }
}
