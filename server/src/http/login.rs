//! The Authorization header: a name and a password, or a token.
//!
//! No cookie is set and Basic is never asked for, so a browser adds no credentials by itself.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::header::{AUTHORIZATION, CACHE_CONTROL, HeaderValue};
use hyper::http::request::Parts;
use parking_lot::Mutex;
use quoit_query::{Asker, Client};
use serde_json::json;

use super::Commons;
use super::call::Call;
use super::problem::{Code, Problem};
use super::reply::{self, Answer};
use crate::login::{Logins, Pass, Refusal, TOKEN_SECONDS};

pub(super) const TOKEN_PATH: &str = "/v1/token";

/// The other end of a connection.
pub(super) struct Visitor {
    pub client: Client<'static>,
    /// Most send the same header with every request. A proxy does not.
    last: Mutex<Option<(Box<[u8]>, Pass)>>,
}

enum Credentials<'a> {
    Basic { name: String, password: Vec<u8> },
    Bearer(&'a [u8]),
}

impl Visitor {
    pub fn new(client: Client<'static>) -> Self {
        Self { client, last: Mutex::default() }
    }

    pub async fn identify(&self, head: &Parts, commons: &Commons) -> Result<Asker, Problem> {
        let Some(logins) = commons.logins()? else { return Ok(Asker::Anyone) };
        let Some(header) = head.headers.get(AUTHORIZATION) else { return Ok(Asker::Nobody) };
        if let Some((last, pass)) = &*self.last.lock()
            && aws_lc_rs::constant_time::verify_slices_are_equal(last, header.as_bytes()).is_ok()
            && logins.is_current(pass)
        {
            return Ok(pass.asker);
        }
        let pass = Box::pin(log_in(logins, header, self.client.address)).await?;
        Ok(self.last.lock().insert((header.as_bytes().into(), pass)).1.asker)
    }
}

async fn log_in(logins: &Logins, header: &HeaderValue, from: IpAddr) -> Result<Pass, Problem> {
    const FORMS: &str = "Authorization must be Basic, with NAME:PASSWORD in base64, or Bearer";
    Ok(match Credentials::parse(header).ok_or_else(|| Code::Unauthenticated.because(FORMS))? {
        Credentials::Basic { name, password } => logins.by_password(&name, &password, from).await?,
        Credentials::Bearer(token) => logins.by_token(token, from)?,
    })
}

pub(super) async fn issue_token(call: &Call<'_>) -> Answer {
    let needless = || Code::Invalid.because("this node has no accounts, so it needs no token");
    let logins = call.commons.logins()?.ok_or_else(needless)?;
    let credentials = call.head.headers.get(AUTHORIZATION).and_then(Credentials::parse);
    let Some(Credentials::Basic { name, password }) = credentials else {
        return Err(Code::Unauthenticated.because("a token is given only for a password"));
    };
    let token = logins.issue_token(&name, &password, call.client().address).await?;
    let body = json!({"token": token, "role": name, "expires_in": TOKEN_SECONDS});
    let mut reply = reply::json(body.to_string());
    reply.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(reply)
}

impl<'a> Credentials<'a> {
    fn parse(header: &'a HeaderValue) -> Option<Self> {
        let (scheme, rest) = header.to_str().ok()?.split_once(' ')?;
        if scheme.eq_ignore_ascii_case("bearer") {
            return Some(Self::Bearer(rest.trim().as_bytes()));
        }
        let pair = scheme.eq_ignore_ascii_case("basic").then_some(rest.trim())?;
        let pair = BASE64_STANDARD.decode(pair).ok()?;
        let colon = memchr::memchr(b':', &pair)?;
        let name = String::from_utf8(pair[..colon].into()).ok()?;
        Some(Self::Basic { name, password: pair[colon + 1..].into() })
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Busy => Code::Overloaded.because(refusal),
            _ => Code::Unauthenticated.because(refusal),
        }
    }
}
