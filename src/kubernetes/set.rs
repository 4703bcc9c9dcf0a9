//! What Kubernetes knows of a StatefulSet: its size, its claims, and where its pods are.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use quoit_server::SeedList;
use serde::Deserialize;

use super::api::{Api, CORE};

/// The chart gives it to the set, with the `replicas` that Helm last asked for.
const RELEASED_REPLICAS: &str = "quoit/replicas";
/// Helm gives it to what it has installed, and `helm template` does not.
const HELM_RELEASE: &str = "meta.helm.sh/release-name";

#[derive(Clone)]
pub struct Set {
    pub api: Api,
    pub name: String,
}

#[derive(Deserialize)]
pub struct StatefulSet {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    replicas: u32,
    service_name: String,
}

/// A pod that has an address, ready or not.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Endpoint {
    addresses: Vec<IpAddr>,
    target_ref: Metadata,
    pub zone: Option<String>,
}

/// By their pods' ordinals.
pub type Endpoints = Vec<(u32, Endpoint)>;

impl StatefulSet {
    pub fn replicas(&self) -> u32 {
        self.spec.replicas
    }

    /// Whether Helm, in asking for so many, takes pods away: even ones that `kubectl scale` has.
    pub fn is_lowered_by_helm_to(&self, replicas: u32) -> bool {
        let notes = &self.metadata.annotations;
        let released = notes.get(RELEASED_REPLICAS).and_then(|it| it.parse().ok()).unwrap_or(0);
        notes.contains_key(HELM_RELEASE) && replicas < self.spec.replicas.max(released)
    }
}

impl Set {
    pub fn ordinal_of(&self, pod: &str) -> Option<u32> {
        pod.strip_prefix(&self.name)?.strip_prefix('-')?.parse().ok()
    }

    pub async fn fetch(&self) -> Result<StatefulSet> {
        self.api.get("apis/apps/v1", "statefulsets", &self.name).await
    }

    /// DNS has them too, but later, and not their zones.
    pub async fn endpoints(&self, set: &StatefulSet) -> Result<Endpoints> {
        #[derive(Deserialize)]
        struct Slice {
            endpoints: Option<Vec<Endpoint>>,
        }
        let selector = format!("kubernetes.io/service-name={}", set.spec.service_name);
        let slices = self.api.list("apis/discovery.k8s.io/v1", "endpointslices", &selector).await?;
        let endpoints = slices.into_iter().flat_map(|it: Slice| it.endpoints).flatten();
        Ok(endpoints.filter_map(|it| Some((self.ordinal_of(&it.target_ref.name)?, it))).collect())
    }

    /// Every pod that may be a member: those that are wanted, and any other that has left a claim.
    pub async fn seeds(&self, local: SocketAddr) -> Result<SeedList> {
        #[derive(Deserialize)]
        struct Claim {
            metadata: Metadata,
        }
        let set = self.fetch().await?;
        // With no selector, since a claim that was restored by hand may have no labels.
        let claims: Vec<Claim> = self.api.list(CORE, "persistentvolumeclaims", "").await?;
        let pods = claims.iter().filter_map(|claim| claim.metadata.name.strip_prefix("data-"));
        let ordinals = pods.filter_map(|pod| self.ordinal_of(pod)).chain(0..set.replicas());
        Ok(seed_list(&self.name, ordinals.collect(), &self.endpoints(&set).await?, local))
    }

    /// The addresses of the service for clients, which has the set's name.
    pub async fn service_addresses(&self) -> Result<Vec<IpAddr>> {
        let service: serde_json::Value = self.api.get(CORE, "services", &self.name).await?;
        Ok(Vec::deserialize(&service["spec"]["clusterIPs"])?)
    }
}

fn seed_list(set: &str, mut pods: BTreeSet<u32>, found: &Endpoints, local: SocketAddr) -> SeedList {
    // A stale list can give two pods one address, whose answer then speaks for only one of them.
    let mut holders = BTreeMap::new();
    for (ordinal, endpoint) in found {
        for ip in endpoint.addresses.iter().filter(|ip| ip.is_ipv4() == local.is_ipv4()) {
            holders.insert(SocketAddr::new(*ip, local.port()), *ordinal);
        }
    }
    for ordinal in holders.values() {
        pods.remove(ordinal);
    }
    let addresses: BTreeSet<SocketAddr> = holders.into_keys().collect();
    let describe = |pod| format!("the pod {set}-{pod}, whose claim may hold a cluster");
    let mut missing = Vec::from_iter(pods.into_iter().map(describe));
    if missing.is_empty() && !addresses.contains(&local) {
        missing.push("Kubernetes to list this pod".into());
    }
    SeedList { addresses, missing }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_with_a_claim_and_no_address_is_missing() {
        let at = |ip| Endpoint::deserialize(json!({"addresses": [ip], "targetRef": {"name": ""}}));
        let found = Vec::from(
            [(0, "10.0.0.1"), (0, "fd00::1"), (1, "fd00::2")]
                .map(|(ordinal, ip)| (ordinal, at(ip).unwrap())),
        );
        let local = "10.0.0.1:7042".parse().unwrap();
        let list = seed_list("db", [0, 1, 4].into(), &found, local);
        assert_eq!(list.addresses, [local].into());
        assert!(matches!(&list.missing[..], [a, b] if a.contains("db-1") && b.contains("db-4")));
        assert!(seed_list("db", [0].into(), &found, local).missing.is_empty());
        let shared = vec![(0, at("10.0.0.1").unwrap()), (1, at("10.0.0.1").unwrap())];
        assert_eq!(seed_list("db", [0, 1].into(), &shared, local).missing.len(), 1);
        // With no seeds at all, it would found a cluster.
        assert_ne!(seed_list("db", [].into(), &Vec::new(), local), SeedList::default());
    }

    #[test]
    fn only_helm_lowers_a_set() {
        let lowers = |replicas: u32, notes| {
            let (metadata, spec) = (
                json!({"name": "db", "annotations": notes}),
                json!({"replicas": replicas, "serviceName": "pods"}),
            );
            let set = StatefulSet::deserialize(json!({"metadata": metadata, "spec": spec}));
            set.unwrap().is_lowered_by_helm_to(3)
        };
        let released = |replicas| json!({HELM_RELEASE: "db", RELEASED_REPLICAS: replicas});
        assert!(lowers(5, released("5")) && lowers(5, released("3")) && lowers(0, released("5")));
        assert!(!lowers(3, released("3")) && !lowers(0, released("3")));
        assert!(!lowers(5, json!({RELEASED_REPLICAS: "5"})));
    }
}
