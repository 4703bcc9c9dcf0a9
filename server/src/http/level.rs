//! How many replicas a request asks for.

use quoit_model::Consistency;
use quoit_query::Parameters;

use super::call::Call;
use super::parameter::{CONSISTENCY, R, SERIAL, W};
use super::problem::{Code, Problem};

/// Parameters with the levels of the request's query, or with one that its body names.
#[inline]
pub(super) fn levels(call: &Call, in_body: Option<&str>) -> Result<Parameters<'static>, Problem> {
    let mut parameters = Parameters::new(Consistency::Quorum);
    if in_body.is_none() && call.head.uri.query().is_none() {
        return Ok(parameters);
    }
    let named = |name: Option<&str>| name.map(|it| parse(it, &Consistency::NAMED)).transpose();
    let counted = |by| call.number(by, 1..=u8::MAX).map(|count| count.map(Consistency::Count));
    let given = [named(in_body)?, named(call.get(&CONSISTENCY))?, counted(&R)?, counted(&W)?];
    let mut given = given.into_iter().flatten();
    parameters.consistency = given.next().unwrap_or(parameters.consistency);
    if given.next().is_some() {
        return Err(Code::Invalid.because("a request takes only one of consistency, r and w"));
    }
    if let Some(name) = call.get(&SERIAL) {
        let levels = [Consistency::Serial, Consistency::LocalSerial];
        parameters.serial_consistency = parse(name, &levels)?;
    }
    Ok(parameters)
}

fn parse(name: &str, levels: &[Consistency]) -> Result<Consistency, Problem> {
    let found = levels.iter().find(|level| level.to_string().eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| {
        let names = Vec::from_iter(levels.iter().map(Consistency::to_string)).join(", ");
        Code::Invalid.because(format!("a level is one of {names}, and not {name}"))
    })
}
