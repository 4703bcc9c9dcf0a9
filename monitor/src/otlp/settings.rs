//! Where spans go, from OpenTelemetry's standard variables.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use quoit_trace::Sampling;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

/// Callers' choices are followed, and of other requests this share is sampled.
const DEFAULT_RATIO: f64 = 0.001;
const DEFAULT_TIMEOUT_MILLIS: u64 = 10_000;

#[derive(Clone, Debug)]
pub struct Export {
    pub sampling: Sampling,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) timeout: Duration,
    /// A later one takes the place of an earlier one.
    pub(super) resource: Vec<(String, String)>,
}

/// It never shows a value, which may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{name} must be {expected}")]
pub struct ExportError {
    name: String,
    expected: &'static str,
}

struct Variable {
    name: String,
    value: String,
}

impl Variable {
    fn must_be(&self, expected: &'static str) -> ExportError {
        ExportError { name: self.name.clone(), expected }
    }

    fn is(&self, value: &str) -> bool {
        self.value.eq_ignore_ascii_case(value)
    }

    fn pairs(&self) -> Result<Vec<(String, String)>, ExportError> {
        let pair = |text: &str| {
            let (name, value) = text.split_once('=')?;
            Some((name.trim().into(), percent_decode_str(value.trim()).decode_utf8().ok()?.into()))
        };
        let pairs = self.value.split(',').filter(|text| !text.trim().is_empty()).map(pair);
        pairs.collect::<Option<_>>().ok_or_else(|| self.must_be("a list such as a=1,b=2"))
    }
}

impl Export {
    /// There is none unless the variables name an endpoint.
    pub fn from_variables(
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, ExportError> {
        let get = |name: &str| {
            let name = format!("OTEL_{name}");
            lookup(&name).filter(|it| !it.is_empty()).map(|value| Variable { name, value })
        };
        let otlp = |name| {
            get(&format!("EXPORTER_OTLP_TRACES_{name}")).or(get(&format!("EXPORTER_OTLP_{name}")))
        };
        let is_off = get("SDK_DISABLED").is_some_and(|it| it.is("true"))
            || get("TRACES_EXPORTER").is_some_and(|it| it.is("none"));
        let Some(endpoint) = otlp("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };

        let only_choices = [
            (get("TRACES_EXPORTER"), "otlp", "otlp or none"),
            (otlp("PROTOCOL"), "http/json", "http/json, the only one that Quoit speaks"),
            (otlp("COMPRESSION"), "none", "none: Quoit does not compress spans"),
            (otlp("CERTIFICATE"), "", "unset: Quoit trusts the system's certificates"),
            (otlp("CLIENT_CERTIFICATE"), "", "unset: Quoit sends no certificate"),
        ];
        for (variable, choice, expected) in only_choices {
            if let Some(other) = variable.filter(|it| !it.is(choice)) {
                return Err(other.must_be(expected));
            }
        }
        let millis = otlp("TIMEOUT").map(|it| {
            let millis = it.value.parse().ok().filter(|&millis| millis > 0);
            millis.ok_or_else(|| it.must_be("a positive number of milliseconds"))
        });
        let mut resource = get("RESOURCE_ATTRIBUTES").map_or(Ok(Vec::new()), |it| it.pairs())?;
        resource.extend(get("SERVICE_NAME").map(|it| ("service.name".into(), it.value)));
        Ok(Some(Self {
            sampling: sampling(get("TRACES_SAMPLER"), get("TRACES_SAMPLER_ARG"))?,
            url: url(&endpoint)?,
            headers: otlp("HEADERS").map_or(Ok(HeaderMap::new()), |it| headers(&it))?,
            timeout: Duration::from_millis(millis.unwrap_or(Ok(DEFAULT_TIMEOUT_MILLIS))?),
            resource,
        }))
    }
}

fn url(endpoint: &Variable) -> Result<Url, ExportError> {
    let url = match endpoint.name.contains("_TRACES_") {
        true => Url::parse(&endpoint.value),
        false => Url::parse(&format!("{}/v1/traces", endpoint.value.trim_end_matches('/'))),
    };
    let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| endpoint.must_be("a URL such as http://localhost:4318"))
}

fn headers(list: &Variable) -> Result<HeaderMap, ExportError> {
    let header = |(name, value): (String, String)| {
        let mut value = HeaderValue::try_from(value).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name).ok()?, value))
    };
    let headers = list.pairs()?.into_iter().map(header).collect::<Option<_>>();
    headers.ok_or_else(|| list.must_be("a list of valid HTTP headers"))
}

fn sampling(sampler: Option<Variable>, ratio: Option<Variable>) -> Result<Sampling, ExportError> {
    let ratio = |default| {
        let Some(ratio) = &ratio else { return Ok(default) };
        let number = ratio.value.parse().ok().filter(|it| (0.0..=1.0).contains(it));
        number.ok_or_else(|| ratio.must_be("a number from 0 to 1"))
    };
    let Some(sampler) = sampler else {
        return Ok(Sampling { ratio: ratio(DEFAULT_RATIO)?, follows_parent: true });
    };
    let name = sampler.value.to_lowercase();
    let rule = name.strip_prefix("parentbased_");
    let ratio = match rule.unwrap_or(&name) {
        "always_on" => 1.0,
        "always_off" => 0.0,
        "traceidratio" => ratio(1.0)?,
        _ => Err(sampler.must_be("[parentbased_]always_on, always_off or traceidratio"))?,
    };
    Ok(Sampling { ratio, follows_parent: rule.is_some() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENDPOINT: &str = "EXPORTER_OTLP_ENDPOINT=http://a:1/b/";

    fn read(settings: &[&str]) -> Result<Option<Export>, ExportError> {
        Export::from_variables(|name| {
            let prefix = format!("{}=", &name["OTEL_".len()..]);
            settings.iter().rev().find_map(|it| it.strip_prefix(&prefix).map(String::from))
        })
    }

    #[test]
    fn the_standard_variables_are_followed() {
        assert!(read(&["EXPORTER_OTLP_PROTOCOL=grpc"]).unwrap().is_none());
        assert!(read(&[ENDPOINT, "SDK_DISABLED=TRUE"]).unwrap().is_none());
        let with = |setting| read(&[ENDPOINT, setting]).unwrap().unwrap();
        assert_eq!(with("").url.as_str(), "http://a:1/b/v1/traces");
        assert_eq!(with("EXPORTER_OTLP_TRACES_ENDPOINT=https://c/d").url.as_str(), "https://c/d");
        assert_eq!(with("EXPORTER_OTLP_HEADERS=a=1, key=x%20y=").headers["key"], "x y=");
        let sampling = |ratio, follows_parent| Sampling { ratio, follows_parent };
        assert_eq!(with("TRACES_SAMPLER_ARG=0.5").sampling, sampling(0.5, true));
        assert_eq!(with("TRACES_SAMPLER=always_on").sampling, sampling(1.0, false));
        assert_eq!(with("TRACES_SAMPLER=parentbased_always_off").sampling, sampling(0.0, true));
    }

    #[test]
    fn what_cannot_be_followed_is_refused_by_name() {
        for setting in [
            "EXPORTER_OTLP_ENDPOINT=localhost:4318",
            "EXPORTER_OTLP_PROTOCOL=grpc",
            "EXPORTER_OTLP_HEADERS=a=%0Asecret",
            "EXPORTER_OTLP_TIMEOUT=soon",
            "TRACES_SAMPLER=xray",
            "TRACES_SAMPLER_ARG=NaN",
        ] {
            let (name, value) = setting.split_once('=').unwrap();
            let error = read(&[ENDPOINT, setting]).unwrap_err().to_string();
            assert!(error.starts_with(&format!("OTEL_{name} must be")), "{error}");
            assert!(!error.ends_with(value) || name.ends_with("ENDPOINT"), "{error}");
        }
    }
}
