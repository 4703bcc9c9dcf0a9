//! What a handler is given: a request whose path and parameters are decoded and known.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::HeaderName;
use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use quoit_monitor::Monitor;
use quoit_query::{Client, Engine};
use quoit_trace::Parent;
use tokio::sync::SemaphorePermit;

use super::Commons;
use super::budget::{Budget, MAX_BODY_BYTES, Share};
use super::parameter::{Parameter, Place};
use super::problem::{Code, Problem};
use super::routes::Route;

const NOT_YET: &str = "this node is starting, or is joining and lacks its data";

static TRACE_PARENT: HeaderName = HeaderName::from_static(Parent::NAME);

pub(super) struct Call<'a> {
    pub head: &'a Parts,
    /// What stands for each `{name}` of the route, in order. `{key}` may be several.
    pub path: Vec<Cow<'a, str>>,
    query: Vec<(&'static str, Cow<'a, str>)>,
    pub commons: &'a Commons,
    client: Client<'static>,
}

impl<'a> Call<'a> {
    pub fn new(
        route: &Route,
        head: &'a Parts,
        path: &[&'a str],
        commons: &'a Commons,
        client: &Client<'static>,
    ) -> Result<Self, Problem> {
        let path = path.iter().map(|part| decode(part)).collect::<Result<_, _>>()?;
        let query = head.uri.query().map(|query| known_pairs(query, route)).transpose()?;
        let mut client = *client;
        client.trace.parent =
            head.headers.get(&TRACE_PARENT).and_then(|it| Parent::parse(it.as_bytes()));
        Ok(Self { head, path, query: query.unwrap_or_default(), commons, client })
    }

    #[inline]
    pub fn shared_engine(&self) -> Result<&'a Arc<Engine>, Problem> {
        self.commons.engine.get().ok_or_else(|| Code::Starting.because(NOT_YET))
    }

    #[inline]
    pub fn engine(&self) -> Result<&'a Engine, Problem> {
        self.shared_engine().map(Arc::as_ref)
    }

    pub fn monitor(&self) -> Result<&'a Arc<Monitor>, Problem> {
        self.commons.monitor.get().ok_or_else(|| Code::Starting.because("this node is starting"))
    }

    pub fn client(&self) -> Client<'static> {
        self.client
    }

    pub fn budget(&self) -> &'a Budget {
        &self.commons.budget
    }

    pub fn turn_to_wait(&self) -> Result<SemaphorePermit<'a>, Problem> {
        let turn = self.commons.waits.try_acquire();
        turn.map_err(|_| Code::Overloaded.because("this node has too many waits in progress"))
    }

    #[inline]
    pub fn get(&self, parameter: &Parameter) -> Option<&str> {
        match parameter.place {
            Place::Query => self.query.iter().find(|it| it.0 == parameter.name).map(|it| &*it.1),
            Place::Header => {
                let value = self.head.headers.get(parameter.name)?;
                Some(value.to_str().unwrap_or("\u{fffd}"))
            }
        }
    }

    pub fn need(&self, parameter: &Parameter) -> Result<&str, Problem> {
        let missing =
            || Code::Invalid.because(format!("the parameter {} is needed", parameter.name));
        self.get(parameter).ok_or_else(missing)
    }

    pub fn flag(&self, parameter: &Parameter) -> Result<bool, Problem> {
        let flag = self.get(parameter).map_or(Ok(false), str::parse);
        flag.map_err(|_| Code::Invalid.because(format!("{} is true or false", parameter.name)))
    }

    pub fn number<T: FromStr + PartialOrd + Display>(
        &self,
        parameter: &Parameter,
        range: RangeInclusive<T>,
    ) -> Result<Option<T>, Problem> {
        let Some(text) = self.get(parameter) else { return Ok(None) };
        text.parse().ok().filter(|number| range.contains(number)).map(Some).ok_or_else(|| {
            let (name, min, max) = (parameter.name, range.start(), range.end());
            Code::Invalid.because(format!("{name} is a whole number from {min} to {max}"))
        })
    }

    /// The whole body, and the share of memory to keep with it.
    pub async fn read(&self, mut body: Incoming) -> Result<(Bytes, Share), Problem> {
        check_size(body.size_hint().lower(), "a body")?;
        let (mut whole, mut share) = (Vec::new(), Share::default());
        while let Some(chunk) = next_chunk(&mut body).await? {
            let size = whole.len() + chunk.len();
            check_size(size as u64, "a body")?;
            // It is held as it came, as values, and as a mutation.
            self.budget().grow(&mut share, 3 * size)?;
            if whole.is_empty() && body.is_end_stream() {
                return Ok((chunk, share));
            }
            whole.extend_from_slice(&chunk);
        }
        Ok((whole.into(), share))
    }
}

pub(super) async fn next_chunk(body: &mut Incoming) -> Result<Option<Bytes>, Problem> {
    Ok(body.frame().await.transpose()?.and_then(|frame| frame.into_data().ok()))
}

pub(super) fn check_size(bytes: u64, what: &str) -> Result<(), Problem> {
    match bytes <= MAX_BODY_BYTES as u64 {
        true => Ok(()),
        false => Err(Code::TooLarge.because(format!("{what} may be {} MiB", MAX_BODY_BYTES >> 20))),
    }
}

fn decode(text: &str) -> Result<Cow<'_, str>, Problem> {
    let decoded = percent_decode_str(text).decode_utf8();
    decoded.map_err(|_| Code::Malformed.because("the URL is not UTF-8 once it is decoded"))
}

/// A misspelt parameter is refused: passing over one could widen a delete.
fn known_pairs<'a>(
    query: &'a str,
    route: &Route,
) -> Result<Vec<(&'static str, Cow<'a, str>)>, Problem> {
    decode(query)?;
    let known = || route.parameters.iter().filter(|it| it.place == Place::Query).map(|it| it.name);
    let mut pairs = Vec::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        let Some(name) = known().find(|known| *known == name) else {
            let known = Vec::from_iter(known()).join(", ");
            let cause = format!("this route takes the parameters ({known}), and not {name}");
            return Err(Code::Invalid.because(cause));
        };
        if pairs.iter().any(|(earlier, _)| *earlier == name) {
            return Err(Code::Invalid.because(format!("the parameter {name} is given twice")));
        }
        pairs.push((name, value));
    }
    Ok(pairs)
}
