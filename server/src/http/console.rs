//! The console's files, which are built into the binary. It uses the API as any client does.

use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, HeaderValue, REFERRER_POLICY};

use super::problem::Code;
use super::reply::{self, Answer};

pub(super) const HTML: &str = "text/html; charset=utf-8";
pub(super) const SCRIPT: &str = "text/javascript; charset=utf-8";
pub(super) const STYLE: &str = "text/css; charset=utf-8";
pub(super) const IMAGE: &str = "image/svg+xml";

/// Nothing comes from elsewhere or goes there, and no string can become markup or code.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! files {
    ($($media:ident: $($name:literal)*;)*) => {
        &[$($(($name, $media, include_str!(concat!("../../console/assets/", $name))),)*)*]
    };
}

static FILES: &[(&str, &str, &str)] = files! {
    HTML: "index.html";
    IMAGE: "icon.svg";
    STYLE: "data.css" "figures.css" "layout.css" "parts.css" "theme.css";
    SCRIPT: "address.js" "api.js" "chart.js" "cluster.js" "comparison.js" "copies.js" "dom.js"
        "format.js" "history.js" "hotspots.js" "inspector.js" "login.js" "main.js" "move.js"
        "nodes.js" "overview.js" "owners.js" "parts.js" "poll.js" "query.js" "results.js" "ring.js"
        "schema.js" "series.js" "session.js" "traffic.js" "values.js";
};

pub(super) async fn serve(name: &str) -> Answer {
    let found = FILES.iter().find(|file| file.0 == name);
    let &(_, media, text) = found.ok_or_else(|| Code::NoRoute.because("there is no such file"))?;
    let mut reply = reply::whole(StatusCode::OK, media, text);
    let headers = reply.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    // After an upgrade, old files must not meet new ones.
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    Ok(reply)
}
