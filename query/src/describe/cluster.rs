//! `DESCRIBE CLUSTER`.

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit_cql_lite::ColumnSpec;
use quoit_metadata::ClusterState;
use quoit_model::schema::Keyspace;
use quoit_model::value::{Type, serialize_list, serialize_map};

use super::{rows, text_column};
use crate::outcome::put_value;
use crate::{Rows, system};

/// Given a keyspace, it also tells which nodes hold the range that ends at each token.
pub(super) fn cluster(state: &ClusterState, keyspace: Option<&Keyspace>) -> Rows {
    let mut specs = Vec::from(["cluster", "partitioner", "snitch"].map(text_column));
    let mut values = Vec::new();
    // A node announces its own datacentre and rack, as it does under the snitch of this name.
    for text in [&system::cluster_name(state), "Murmur3Partitioner", "GossipingPropertyFileSnitch"]
    {
        put_value(&mut values, Some(text.as_bytes()));
    }
    if let Some(keyspace) = keyspace.filter(|keyspace| !system::is_system(&keyspace.name)) {
        let placement = state.ring().placement(&keyspace.replication);
        let owners = state.members.keys().flat_map(|&id| state.ring().tokens_of(id)).map(|token| {
            let members = placement
                .replicas(token)
                .iter()
                .filter_map(|replica| state.members.get(&replica.id));
            (
                token.0.to_string(),
                serialize_list(members.map(|member| member.cluster_address.to_string())),
            )
        });
        put_value(&mut values, Some(&serialize_map(BTreeMap::from_iter(owners))));
        let text = Arc::new(Type::Text);
        let value = Arc::new(Type::List { element: text.clone(), frozen: true });
        specs.push(ColumnSpec {
            name: "range_ownership".into(),
            kind: Type::Map { key: text, value, frozen: true },
        });
    }
    rows(specs, 1, values)
}
