//! `GET /metrics`, for Prometheus.

use hyper::StatusCode;

use super::call::Call;
use super::reply::{self, Answer};

pub(super) const MEDIA: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(super) async fn serve(call: &Call<'_>) -> Answer {
    Ok(reply::whole(StatusCode::OK, MEDIA, call.monitor()?.metrics().await))
}
