//! `/openapi.json`, written from the table of routes.

pub(super) mod schemas;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use hyper::StatusCode;
use serde_json::{Value, json};

use super::access::Needs;
use super::parameter::{Parameter, Place};
use super::problem::Code;
use super::reply::{self, Answer, PROBLEM};
use super::routes::{Content, Route, routes};

pub(super) async fn serve() -> Answer {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| document().to_string());
    Ok(reply::json(DOCUMENT.as_str()))
}

fn document() -> Value {
    let (mut paths, mut problems) = (json!({}), json!({}));
    for route in routes() {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route);
    }
    for status in failures() {
        let codes = Code::ALL.iter().filter(|code| code.1 == status).map(|code| code.0);
        let content = json!({PROBLEM: {"schema": schemas::problem(codes)}});
        problems[status.to_string()] = json!({"description": reason(status), "content": content});
    }
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Quoit",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Values are written as in Cassandra's JSON. After a 503 nothing was \
                applied, and after a 504 the outcome is unknown. A node without accounts needs no \
                login.",
        },
        "paths": paths,
        "security": [{"basic": []}, {"bearer": []}],
        "components": {
            "responses": problems,
            "securitySchemes": {
                "basic": {"type": "http", "scheme": "basic"},
                "bearer": {"type": "http", "scheme": "bearer", "description": "From /v1/token"},
            },
        },
    })
}

fn operation(route: &Route) -> Value {
    let names = route.path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}'));
    let parameters = names.map(segment).chain(route.parameters.iter().map(parameter));
    let mut responses = json!({});
    for status in failures() {
        responses[status.to_string()] = json!({"$ref": format!("#/components/responses/{status}")});
    }
    for &(status, forms) in route.gives {
        let response = &mut responses[status.to_string()];
        response["description"] = reason(status).into();
        if !forms.is_empty() {
            response["content"] = content(forms);
        }
    }
    let mut operation = json!({
        "operationId": route.name,
        "summary": route.summary,
        "parameters": Value::from_iter(parameters),
        "responses": responses,
    });
    if route.needs == Needs::Nothing {
        operation["security"] = json!([]);
    } else if route.path == super::login::TOKEN_PATH {
        operation["security"] = json!([{"basic": []}]);
    }
    if !route.takes.is_empty() {
        operation["requestBody"] = json!({"required": true, "content": content(route.takes)});
    }
    operation
}

fn segment(name: &str) -> Value {
    let meaning = match name {
        "key" => "The primary key: a percent-encoded segment for each of its columns",
        _ => "Its exact name, with no quotes",
    };
    let schema = super::parameter::text();
    json!({"name": name, "in": "path", "required": true, "description": meaning, "schema": schema})
}

fn parameter(Parameter { name, place, meaning, schema, is_required }: &Parameter) -> Value {
    let place = if *place == Place::Query { "query" } else { "header" };
    json!({"name": name, "in": place, "required": is_required, "description": meaning, "schema": schema()})
}

fn content(forms: &[Content]) -> Value {
    forms.iter().map(|(media, schema)| (*media, json!({"schema": schema()}))).collect()
}

fn failures() -> BTreeSet<u16> {
    Code::ALL.iter().map(|(_, status)| *status).collect()
}

fn reason(status: u16) -> Option<&'static str> {
    StatusCode::from_u16(status).ok()?.canonical_reason()
}
