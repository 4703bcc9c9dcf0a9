//! Statements over Quoit's HTTP API.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use quoit_model::value::Type;
use quoit_model::value::json::{from_exact_json, put_json_string};
use reqwest::redirect::Policy;
use reqwest::{Client, RequestBuilder, Url};
use scylla::response::PagingState;
use scylla::statement::Consistency;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{PAGE_ROWS, Page, Rows};
use crate::bench::Args;
use crate::client::{Access, Failure, Login, consistency_name};

/// As long as the driver waits.
const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Http {
    client: Client,
    /// One for each host.
    urls: Vec<Url>,
    next_url: AtomicUsize,
    token: Option<String>,
    keyspace: String,
}

#[derive(Deserialize)]
struct Reply<'a> {
    columns: Vec<Column>,
    #[serde(borrow)]
    rows: Vec<BTreeMap<String, &'a RawValue>>,
    page: Option<String>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct Problem {
    code: String,
    detail: String,
}

#[derive(Deserialize)]
struct Grant {
    token: String,
}

impl Http {
    /// It goes by address, as the driver does, so that the same certificates verify.
    pub async fn open(args: &Args, contacts: &[SocketAddr], access: &Access) -> Result<Self> {
        let builder = Client::builder().no_proxy().redirect(Policy::none()).timeout(TIMEOUT);
        let (scheme, builder) = match access.tls() {
            Some(tls) => ("https", builder.tls_backend_preconfigured(tls.clone())),
            None => ("http", builder.tls_certs_only([])),
        };
        let (mut http, mut last_error) = (
            Self {
                client: builder.http1_only().build()?,
                urls: Vec::new(),
                next_url: AtomicUsize::new(0),
                token: None,
                keyspace: args.keyspace.clone(),
            },
            None,
        );
        // A name may have an address at which nothing listens, as localhost often does.
        for contact in contacts {
            let address = SocketAddr::new(contact.ip(), args.http_port);
            let url = Url::parse(&format!("{scheme}://{address}/v1/cql"))?;
            match send(http.client.get(url.join("/healthz")?)).await {
                Ok(_) => http.urls.push(url),
                Err(error) => last_error = Some(error),
            }
        }
        if let Some(error) = last_error.filter(|_| http.urls.is_empty()) {
            return Err(error).context("no host serves Quoit's HTTP API at --http-port");
        }
        if let Some(Login { user, password }) = &access.login {
            let request = http.client.post(http.urls[0].join("/v1/token")?);
            match send(request.basic_auth(user, Some(password))).await {
                // A node without accounts gives no tokens, and asks for none.
                Err(Failure::Refused { class: "Invalid", .. }) => {}
                body => {
                    let body = body.context("cannot log in over HTTP")?;
                    http.token = Some(serde_json::from_slice::<Grant>(&body)?.token);
                }
            }
        }
        Ok(http)
    }

    /// `values` is a JSON array. With no `paging`, all the rows come at once.
    pub async fn run(
        &self,
        cql: &str,
        values: Option<&str>,
        level: Consistency,
        paging: Option<PagingState>,
    ) -> Result<Page, Failure> {
        let (keyspace, level) = (&self.keyspace, consistency_name(level));
        let size = if paging.is_some() { PAGE_ROWS } else { 0 };
        let mut body = format!(
            r#"{{"keyspace":"{keyspace}","consistency":"{level}","page_size":{size},"query":"#
        );
        put_json_string(&mut body, cql);
        if let Some(values) = values {
            body.extend([r#","values":"#, values]);
        }
        if let Some(page) = paging.as_ref().and_then(PagingState::as_bytes_slice) {
            body += r#","page":"#;
            put_json_string(&mut body, &String::from_utf8_lossy(page));
        }
        body.push('}');

        let url = &self.urls[self.next_url.fetch_add(1, Ordering::Relaxed) % self.urls.len()];
        let mut request = self.client.post(url.clone()).body(body);
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        read_page(&send(request).await?).map_err(Failure::unreadable)
    }
}

async fn send(request: RequestBuilder) -> Result<Bytes, Failure> {
    let broken = |error: reqwest::Error| {
        let failure = if error.is_connect() { Failure::NotSent } else { Failure::Driver };
        failure(format!("{:#}", anyhow::Error::new(error)))
    };
    let response = request.send().await.map_err(broken)?;
    let (status, body) = (response.status(), response.bytes().await.map_err(broken)?);
    if status.is_success() {
        return Ok(body);
    }
    let Ok(Problem { code, detail }) = serde_json::from_slice(&body) else {
        return Err(Failure::Driver(format!("HTTP {status}")));
    };
    let class = match code.as_str() {
        "overloaded" => "Overloaded",
        "unavailable" => "Unavailable",
        "invalid" => "Invalid",
        _ => return Err(Failure::Refused { class: "HTTP", message: format!("{code}: {detail}") }),
    };
    Err(Failure::Refused { class, message: detail })
}

fn read_page(body: &[u8]) -> Result<Page> {
    let Reply { columns, rows, page } = serde_json::from_slice(body)?;
    let kinds = Vec::from_iter(columns.iter().map(|column| checked_type(&column.kind)));
    let decode = |row: &BTreeMap<String, &RawValue>| -> Result<Vec<_>> {
        let cells = columns.iter().zip(&kinds).map(|(column, kind)| {
            let Some((json, kind)) = row.get(&column.name).zip(kind.as_ref()) else {
                return Ok(None);
            };
            Ok(from_exact_json(kind, json)?.map(Cow::into_owned))
        });
        cells.collect()
    };
    let rows = Rows::Decoded(rows.iter().map(decode).collect::<Result<_>>()?);
    Ok((rows, page.map(|page| PagingState::new_from_raw_bytes(page.into_bytes()))))
}

/// Workloads look only at scalars, and lists of them. Any other cell is left null.
fn checked_type(name: &str) -> Option<Type> {
    let inside = |outer: &str| name.strip_prefix(outer)?.strip_suffix('>');
    let list = || inside("list<").and_then(Type::scalar).map(Type::list);
    Type::scalar(name).or_else(list).or_else(|| checked_type(inside("frozen<")?))
}
