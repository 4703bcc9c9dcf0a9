//! From a request to its route's handler. Every request passes through here.

use hyper::body::{Body, Incoming};
use hyper::header::{ALLOW, HeaderValue};
use hyper::{Method, Request};
use quoit_query::{Asker, Client};

use super::Commons;
use super::access::Needs;
use super::call::Call;
use super::login::Visitor;
use super::problem::Code;
use super::reply::Answer;
use super::routes::{Route, routes};

pub(super) async fn answer(
    request: Request<Incoming>,
    commons: &Commons,
    visitor: &Visitor,
) -> Answer {
    let (head, body) = request.into_parts();
    commons.guard.check(&head)?;
    let path = head.uri.path();
    // hyper leaves out the body.
    let method = if head.method == Method::HEAD { &Method::GET } else { &head.method };
    let mut routes = routes().filter(|route| route.method == method);
    let Some((route, parts)) = routes.find_map(|it| Some((it, it.parts_of(path)?))) else {
        return refuse(method, path);
    };
    if route.takes.is_empty() && !body.is_end_stream() {
        return Err(Code::Invalid.because(format!("{method} {} takes no body", route.path)));
    }
    let asker = match route.needs {
        Needs::Nothing => Asker::Nobody,
        _ => visitor.identify(&head, commons).await?,
    };
    let call = Call::new(route, &head, &parts, commons, &Client { asker, ..visitor.client })?;
    call.admit(route)?;
    (route.handler)(&call, body).await
}

#[cold]
fn refuse(method: &Method, path: &str) -> Answer {
    let routes = routes().filter(|route| route.parts_of(path).is_some());
    let allowed = Vec::from_iter(routes.map(|route| route.method.as_str())).join(", ");
    if allowed.is_empty() {
        return Err(Code::NoRoute.because("there is no such path: /openapi.json lists them"));
    }
    let problem = Code::WrongMethod.because(format!("this path takes {allowed}, not {method}"));
    let mut reply = problem.into_reply();
    reply.headers_mut().insert(ALLOW, HeaderValue::try_from(allowed).expect("names of methods"));
    Ok(reply)
}

type PathParts<'a> = smallvec::SmallVec<[&'a str; 6]>;

impl Route {
    /// What stands for each `{name}` of the route in `path`, if that is the route's.
    fn parts_of<'a>(&self, path: &'a str) -> Option<PathParts<'a>> {
        let (mut pattern, mut path, mut parts) = (self.path, path, PathParts::new());
        while let Some((literal, rest)) = pattern.split_once('{') {
            path = path.strip_prefix(literal)?;
            if rest == "key}" {
                parts.extend(path.split('/'));
                return Some(parts);
            }
            let part;
            (part, path) = path.split_at(path.find('/').unwrap_or(path.len()));
            parts.push(part);
            pattern = rest.split_once('}')?.1;
        }
        (pattern == path).then_some(parts)
    }
}
