//! What a handler answers with.

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::Frame;
use hyper::header::{CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Response, StatusCode};

use super::budget::{ASSURED_BYTES, Budget, Share};
use super::problem::Problem;

pub(super) const JSON: &str = "application/json";
pub(super) const NDJSON: &str = "application/x-ndjson";
pub(super) const PROBLEM: &str = "application/problem+json";

type Chunks = StreamBody<BoxStream<'static, Result<Frame<Bytes>, Problem>>>;
pub(super) type Reply = Response<Either<Full<Bytes>, Chunks>>;
pub(super) type Answer = Result<Reply, Problem>;

pub(super) fn no_content() -> Reply {
    let mut reply = Response::new(Either::Left(Full::default()));
    *reply.status_mut() = StatusCode::NO_CONTENT;
    reply
}

#[inline]
pub(super) fn whole(status: StatusCode, media: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = labelled(media, Response::new(Either::Left(Full::new(body.into()))));
    *reply.status_mut() = status;
    reply
}

#[inline]
pub(super) fn json(body: impl Into<Bytes>) -> Reply {
    whole(StatusCode::OK, JSON, body)
}

/// The JSON of a read. A large one counts against the budget until the client has taken it.
#[inline]
pub(super) fn json_within(budget: &Budget, body: String) -> Answer {
    struct Counted {
        body: String,
        _share: Share,
    }
    impl AsRef<[u8]> for Counted {
        fn as_ref(&self) -> &[u8] {
            self.body.as_bytes()
        }
    }
    if body.len() <= ASSURED_BYTES {
        return Ok(json(body));
    }
    let mut share = Share::default();
    budget.grow(&mut share, body.len())?;
    Ok(json(Bytes::from_owner(Counted { body, _share: share })))
}

/// After an error the connection is closed with no last chunk, so the client knows of it.
pub(super) fn streamed(
    media: &'static str,
    chunks: impl Stream<Item = Result<String, Problem>> + Send + 'static,
) -> Reply {
    let frames = chunks.map_ok(|chunk| Frame::data(chunk.into())).boxed();
    labelled(media, Response::new(Either::Right(StreamBody::new(frames))))
}

/// A browser must not guess that a value which looks like HTML makes the body a page.
#[inline]
fn labelled(media: &'static str, mut reply: Reply) -> Reply {
    let headers = reply.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media));
    headers.insert(X_CONTENT_TYPE_OPTIONS, const { HeaderValue::from_static("nosniff") });
    reply
}
