//! `quoit admin ring`: what each node holds, against its fair share.

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use uuid::Uuid;

use super::overview::Overview;
use super::text::{lay_out, percent};
use crate::client::{Client, printable};

/// The field names are those of `--json`.
#[derive(Serialize)]
pub struct Ring {
    #[serde(flatten)]
    overview: Overview,
    /// A keyspace's shares are next to one another.
    shares: Vec<Share>,
}

#[derive(Serialize, scylla::DeserializeRow)]
struct Share {
    keyspace_name: String,
    node_id: Uuid,
    node_name: String,
    owns: f64,
    fair_share: f64,
    will_own: Option<f64>,
}

impl Share {
    fn figures(&self) -> (Uuid, f64, f64, Option<f64>) {
        (self.node_id, self.owns, self.fair_share, self.will_own)
    }
}

impl Ring {
    pub async fn fetch(client: &mut Client, keyspace: Option<String>) -> Result<Self> {
        let overview = Overview::fetch(client).await?;
        let query = "SELECT keyspace_name, node_id, node_name, owns, fair_share, will_own \
                     FROM system_views.ring";
        let mut shares: Vec<Share> = client.rows(query).await.context("cannot read the ring")?;
        if let Some(keyspace) = keyspace {
            shares.retain(|share| share.keyspace_name == keyspace);
            ensure!(!shares.is_empty(), "there is no keyspace {keyspace:?} with data on the ring");
        }
        shares.sort_by_cached_key(|share| (share.keyspace_name.clone(), share.node_id));
        Ok(Self { overview, shares })
    }

    /// Keyspaces that are placed alike share a table.
    pub fn into_text(self) -> String {
        let mut groups: Vec<(Vec<&str>, &[Share])> = Vec::new();
        for shares in self.shares.chunk_by(|a, b| a.keyspace_name == b.keyspace_name) {
            let is_alike = |other: &[Share]| {
                other.iter().map(Share::figures).eq(shares.iter().map(Share::figures))
            };
            match groups.iter_mut().find(|(_, other)| is_alike(other)) {
                Some((names, _)) => names.push(&shares[0].keyspace_name),
                None => groups.push((vec![&shares[0].keyspace_name], shares)),
            }
        }
        let section = |(names, shares): (Vec<_>, _)| {
            format!("Keyspace {}\n{}\n", printable(&names.join(", ")), self.table(shares))
        };
        let sections: String = groups.into_iter().map(section).collect();
        let sections = if sections.is_empty() { "There is no keyspace yet.\n" } else { &sections };
        format!("{sections}{}", self.overview.cluster.news())
    }

    fn table(&self, shares: &[Share]) -> String {
        let rows = self.overview.nodes.iter().filter_map(|node| {
            let share = shares.iter().find(|share| share.node_id == node.id)?;
            let mut row = vec![node.name.clone(), node.condition()];
            row.extend([node.datacenter.clone(), node.rack.clone(), node.weight.to_string()]);
            row.extend([share.owns, share.fair_share].map(percent));
            row.extend(share.will_own.map(percent));
            Some(row)
        });
        let mut figures = vec!["weight", "owns", "fair share"];
        figures.extend(shares[0].will_own.map(|_| "will own"));
        lay_out(&["name", "state", "datacenter", "rack"], &figures, rows)
    }
}
