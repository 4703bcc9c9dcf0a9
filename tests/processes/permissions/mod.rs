//! What each role may do, through both doors.

mod audit;
mod families;
mod kinds;
mod revocation;
mod routes;
mod statements;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use quoit::client::Client;
use serde_json::json;

use crate::cluster::{Cluster, create_keyspace};
use crate::http::{Http, Reply};
use crate::support::ADMIN_PASSWORD;

/// Every role's, with a hash of the least cost.
const PASSWORD: &str = "open sesame";
const HASH: &str = "$2b$04$QuoitTestsOnlySaltHeredA9ZfDXEBtzEnYMB//QiLPWpoFQ649e";

/// A cluster with accounts, and the keyspace `test`.
struct Site {
    cluster: Cluster,
    admin: Client,
}

impl Site {
    async fn start(nodes: usize, statements: &[&str]) -> Self {
        let mut cluster = Cluster::with_accounts(nodes);
        cluster.start_all().await;
        let mut site = Self { admin: cluster.client(0).await, cluster };
        site.run(&create_keyspace(nodes)).await;
        for statement in statements {
            site.run(statement).await;
        }
        site
    }

    async fn run(&mut self, statement: &str) {
        self.admin.execute(statement).await.expect(statement);
    }

    /// Each grant is such as `SELECT ON test.t`.
    async fn add_role(&mut self, name: &str, grants: &[impl AsRef<str>]) {
        self.run(&format!("CREATE ROLE {name} WITH LOGIN = true AND HASHED PASSWORD = '{HASH}'"))
            .await;
        for grant in grants {
            self.run(&format!("GRANT {} TO {name}", grant.as_ref())).await;
        }
    }

    async fn client(&self, role: &str) -> Client {
        self.cluster.client_as(0, role, PASSWORD).await.expect(role)
    }

    fn http(&self) -> Http {
        Http::of(&self.cluster, 0)
    }

    fn send(&self, role: &str, line: &str, body: &str) -> Reply {
        self.http().send(line, &[&basic(role)], body)
    }

    fn cql(&self, role: &str, query: &str) -> Reply {
        self.send(role, "POST /v1/cql", &json!({"query": query}).to_string())
    }
}

fn basic(role: &str) -> String {
    let password = if role == "admin" { ADMIN_PASSWORD } else { PASSWORD };
    format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("{role}:{password}")))
}

/// Whether a driver's error is the protocol's Unauthorized.
fn is_refusal(error: &impl std::fmt::Debug) -> bool {
    format!("{error:?}").contains("Unauthorized")
}
