//! The Kubernetes API, as a pod's service account reaches it.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::client::tls;

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const PATIENCE: Duration = Duration::from_secs(5);

pub const CORE: &str = "api/v1";

#[derive(Clone)]
pub struct Api {
    client: reqwest::Client,
    server: Url,
    namespace: String,
}

impl Api {
    pub fn of_this_pod() -> Result<Self> {
        let variable = |name| {
            env::var(name).with_context(|| format!("this runs only in a pod: {name} is not set"))
        };
        let host: IpAddr = variable("KUBERNETES_SERVICE_HOST")?.parse()?;
        let address = SocketAddr::new(host, variable("KUBERNETES_SERVICE_PORT")?.parse()?);
        let tls = tls::config(Some(&Path::new(ACCOUNT).join("ca.crt")), None, &[], &[])?;
        let client =
            reqwest::Client::builder().tls_backend_preconfigured(Arc::unwrap_or_clone(tls));
        Ok(Self {
            client: client.no_proxy().timeout(PATIENCE).build()?,
            server: format!("https://{address}").parse()?,
            namespace: account("namespace")?,
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, group: &str, kind: &str, name: &str) -> Result<T> {
        read(send(self.client.get(self.url(group, &[kind, name]))).await?).await
    }

    pub async fn list<T: DeserializeOwned>(
        &self,
        group: &str,
        kind: &str,
        selector: &str,
    ) -> Result<Vec<T>> {
        #[derive(serde::Deserialize)]
        struct List<T> {
            items: Vec<T>,
        }
        let mut url = self.url(group, &[kind]);
        url.query_pairs_mut().append_pair("labelSelector", selector);
        Ok(read::<List<T>>(send(self.client.get(url)).await?).await?.items)
    }

    /// False if there is one of that name already.
    pub async fn create(&self, kind: &str, object: &Value) -> Result<bool> {
        let request = self.client.post(self.url(CORE, &[kind])).body(object.to_string());
        let answer = send(request.header(CONTENT_TYPE, "application/json")).await?;
        if answer.status() == StatusCode::CONFLICT {
            return Ok(false);
        }
        read::<Value>(answer).await.map(|_| true)
    }

    fn url(&self, group: &str, rest: &[&str]) -> Url {
        let mut url = self.server.clone();
        let mut path = url.path_segments_mut().expect("an https URL has a path");
        path.clear().extend(group.split('/')).extend(["namespaces", &self.namespace]).extend(rest);
        drop(path);
        url
    }
}

async fn send(request: RequestBuilder) -> Result<Response> {
    // The kubelet renews the token.
    let request = request.bearer_auth(account("token")?.trim());
    request.send().await.context("cannot reach the Kubernetes API")
}

async fn read<T: DeserializeOwned>(answer: Response) -> Result<T> {
    let (status, body) = (answer.status(), answer.bytes().await?);
    let reason = || serde_json::from_slice::<Value>(&body).unwrap_or_default()["message"].take();
    ensure!(status.is_success(), "the Kubernetes API says {status}: {}", reason());
    serde_json::from_slice(&body).context("cannot read the answer of the Kubernetes API")
}

fn account(file: &str) -> Result<String> {
    fs::read_to_string(format!("{ACCOUNT}/{file}"))
        .with_context(|| format!("cannot read the pod's service account in {ACCOUNT}/{file}"))
}
