//! Every route. Requests are dispatched by this table, and the OpenAPI document is written from it.

use futures::future::BoxFuture;
use hyper::Method;
use hyper::body::Incoming;
use serde_json::Value;

use super::access::Needs::{self, Login, Nothing};
use super::call::Call;
use super::openapi::schemas as schema;
use super::parameter::*;
use super::reply::{Answer, JSON, NDJSON};
use super::rows::{load, read, write};
use super::{admin, cluster, console, cql, keyspaces, login, metrics, openapi};

pub(super) struct Route {
    pub method: &'static Method,
    /// `{name}` stands for one segment. A final `{key}` stands for one or more.
    pub path: &'static str,
    /// OpenAPI's `operationId`.
    pub name: &'static str,
    pub summary: &'static str,
    pub needs: Needs,
    /// A query that has any other is refused.
    pub parameters: &'static [Parameter],
    /// With none, a request that has a body is refused.
    pub takes: &'static [Content],
    /// What it answers when it succeeds.
    pub gives: &'static [(u16, &'static [Content])],
    pub handler: Handler,
}

/// A media type, and its schema.
pub(super) type Content = (&'static str, fn() -> Value);
pub(super) type Handler = for<'a> fn(&'a Call<'a>, Incoming) -> BoxFuture<'a, Answer>;

const READING: &[Parameter] = &[COLUMNS, VERSIONS, PAGE_SIZE, PAGE, CONSISTENCY, R];
const ROWS: &[(u16, &[Content])] = &[(200, &[(JSON, schema::page), (NDJSON, schema::lines)])];
const LOADED: &[Content] = &[(JSON, schema::load_report)];
const ASSETS: &[Content] = &[
    (console::SCRIPT, text),
    (console::STYLE, text),
    (console::IMAGE, text),
    (console::HTML, text),
];

/// They are tried in order, so the busiest come first.
#[inline]
pub(super) fn routes() -> impl Iterator<Item = &'static Route> {
    ROUTES.iter().chain(admin::ROUTES)
}

static ROUTES: &[Route] = &[
    Route {
        method: &Method::GET,
        path: "/v1/keyspaces/{keyspace}/tables/{table}/rows/{key}",
        name: "read",
        summary: "Reads a row or, with fewer parts of its key, a partition or a slice",
        needs: Login,
        parameters: READING,
        takes: &[],
        gives: ROWS,
        handler: |call, _| Box::pin(read::get(call)),
    },
    Route {
        method: &Method::PUT,
        path: "/v1/keyspaces/{keyspace}/tables/{table}/rows/{key}",
        name: "write",
        summary: "Writes some columns of a row, and leaves the others",
        needs: Login,
        parameters: &[TTL, TIMESTAMP, CONSISTENCY, SERIAL, W, IF_NONE_MATCH, CONTEXT],
        takes: &[(JSON, schema::row)],
        gives: &[(204, &[])],
        handler: |call, body| Box::pin(write::put(call, body)),
    },
    Route {
        method: &Method::DELETE,
        path: "/v1/keyspaces/{keyspace}/tables/{table}/rows/{key}",
        name: "delete",
        summary: "Deletes a row, a slice or a partition, or some columns or qualifiers of a row",
        needs: Login,
        parameters: &[COLUMNS, TIMESTAMP, CONSISTENCY, W, CONTEXT],
        takes: &[],
        gives: &[(204, &[])],
        handler: |call, _| Box::pin(write::delete(call)),
    },
    Route {
        method: &Method::POST,
        path: "/v1/cql",
        name: "cql",
        summary: "Runs any statement",
        needs: Login,
        parameters: &[CONSISTENCY, SERIAL, R, W],
        takes: &[(JSON, schema::statement)],
        gives: &[(200, &[(JSON, schema::page)])],
        handler: |call, body| Box::pin(cql::run(call, body)),
    },
    Route {
        method: &Method::GET,
        path: "/v1/keyspaces/{keyspace}/tables/{table}/rows",
        name: "scan",
        summary: "Reads a table: a page of it or, as NDJSON, all of it",
        needs: Login,
        parameters: READING,
        takes: &[],
        gives: ROWS,
        handler: |call, _| Box::pin(read::get(call)),
    },
    Route {
        method: &Method::POST,
        path: "/v1/keyspaces/{keyspace}/tables/{table}/rows",
        name: "load",
        summary: "Writes any number of rows. If some of them fail, the status is 207",
        needs: Login,
        parameters: &[TTL, TIMESTAMP, CONSISTENCY, SERIAL, W, IF_NONE_MATCH],
        takes: &[(JSON, schema::load), (NDJSON, schema::lines)],
        gives: &[(200, LOADED), (207, LOADED)],
        handler: |call, body| Box::pin(load::post(call, body)),
    },
    Route {
        method: &Method::POST,
        path: login::TOKEN_PATH,
        name: "token",
        summary: "Gives a bearer token for a name and a password",
        needs: Needs::Login,
        parameters: &[],
        takes: &[],
        gives: &[(200, &[(JSON, schema::token)])],
        handler: |call, _| Box::pin(login::issue_token(call)),
    },
    Route {
        gives: &[(200, &[(JSON, schema::keyspaces)])],
        ..get("/v1/keyspaces", "keyspaces", "Lists the keyspaces", Login, |call, _| {
            Box::pin(keyspaces::list(call))
        })
    },
    Route {
        gives: &[(200, &[(JSON, schema::keyspace)])],
        ..get("/v1/keyspaces/{keyspace}", "keyspace", "Describes a keyspace", Login, |call, _| {
            Box::pin(keyspaces::keyspace(call))
        })
    },
    Route {
        gives: &[(200, &[(JSON, schema::tables)])],
        ..get("/v1/keyspaces/{keyspace}/tables", "tables", "Lists its tables", Login, |call, _| {
            Box::pin(keyspaces::tables(call))
        })
    },
    Route {
        gives: &[(200, &[(JSON, schema::table)])],
        ..get(
            "/v1/keyspaces/{keyspace}/tables/{table}",
            "table",
            "Describes a table",
            Login,
            |call, _| Box::pin(keyspaces::table(call)),
        )
    },
    Route {
        gives: &[(200, &[(JSON, schema::cluster)])],
        ..get(
            "/v1/cluster",
            "cluster",
            "The nodes, the ring and each table's size",
            Login,
            |call, _| Box::pin(cluster::status(call)),
        )
    },
    get("/healthz", "health", "Succeeds while the process runs", Nothing, |_, _| {
        Box::pin(cluster::health())
    }),
    get(
        "/readyz",
        "readiness",
        "Succeeds while the node is on the ring, to stay",
        Nothing,
        |call, _| Box::pin(cluster::readiness(call)),
    ),
    Route {
        gives: &[(200, &[(metrics::MEDIA, text)])],
        ..get("/metrics", "metrics", "This node's figures, for Prometheus", Login, |call, _| {
            Box::pin(metrics::serve(call))
        })
    },
    get("/openapi.json", "openapi", "This document", Nothing, |_, _| Box::pin(openapi::serve())),
    Route {
        gives: &[(200, &[(console::HTML, text)])],
        ..get("/", "console", "The console", Nothing, |_, _| Box::pin(console::serve("index.html")))
    },
    Route {
        gives: &[(200, ASSETS)],
        ..get(
            "/console/{file}",
            "console_file",
            "One of the console's files",
            Nothing,
            |call, _| Box::pin(console::serve(&call.path[0])),
        )
    },
];

/// A route that takes nothing, and gives a JSON object.
pub(super) const fn get(
    path: &'static str,
    name: &'static str,
    summary: &'static str,
    needs: Needs,
    handler: Handler,
) -> Route {
    let gives: &[(u16, &[Content])] = &[(200, &[(JSON, schema::any_object)])];
    let method = &Method::GET;
    Route { method, path, name, summary, needs, parameters: &[], takes: &[], gives, handler }
}
