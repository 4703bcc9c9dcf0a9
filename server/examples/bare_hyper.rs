//! The least that hyper can do, for `checks/http_speed.py` to measure a node against.
//!
//! `bare_hyper ADDRESS BODY` answers a GET with BODY, and reads and drops the body of a PUT.

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [address, body] = arguments.try_into().expect("usage: bare_hyper ADDRESS BODY");
    let (listener, body) = (TcpListener::bind(address).await?, &*body.leak());
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let service = service_fn(move |request| answer(request, body));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

async fn answer(
    request: Request<Incoming>,
    body: &'static str,
) -> hyper::Result<Response<Full<Bytes>>> {
    let mut response = Response::default();
    if request.method() == Method::GET {
        *response.body_mut() = body.into();
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    } else {
        request.into_body().collect().await?;
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    Ok(response)
}
