//! `system.local` and `system.peers`, from which drivers learn the nodes.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use quoit_model::Token;
use quoit_model::value::serialize_list;

use super::contents::{Contents, Datum};
use super::topology::{Node, Topology};
use super::{CQL_VERSION, cluster_name};

/// Drivers choose their queries by this, and cqlsh warns unless it is its own version.
const RELEASE_VERSION: &str = "5.0.0";

pub(super) fn fill_local(contents: &mut Contents, topology: &Topology, local_address: SocketAddr) {
    let Some(local) = topology.local() else { return };
    let stands_alone = topology.stands_alone();
    let owned = topology.state.ring().tokens().filter(|it| stands_alone || it.1 == local.id);
    let cql_address =
        if local.cql_address.ip().is_unspecified() { local_address } else { local.cql_address };
    let values = [
        ("bootstrapped", "COMPLETED".into()),
        ("broadcast_address", local.cluster_address.ip().into()),
        ("broadcast_port", local.cluster_address.port().into()),
        ("cluster_name", (&cluster_name(topology.state)).into()),
        ("cql_version", CQL_VERSION.into()),
        ("listen_address", local.cluster_address.ip().into()),
        ("listen_port", local.cluster_address.port().into()),
        ("native_protocol_version", "4".into()),
        ("partitioner", "org.apache.cassandra.dht.Murmur3Partitioner".into()),
        ("quoit_version", env!("CARGO_PKG_VERSION").into()),
        ("rpc_address", cql_address.ip().into()),
        ("rpc_port", cql_address.port().into()),
        ("schema_version", topology.state.schema_version().into()),
        ("tokens", token_set(owned.map(|(token, _)| token))),
    ];
    contents.add(&["local".into()], values.into_iter().chain(identity(local)));
}

/// Fills `system.peers`, or `system.peers_v2`, which has the ports too.
pub(super) fn fill_peers(contents: &mut Contents, topology: &Topology) {
    let key_columns = 1 + contents.table.clustering().len();
    let tokens = topology.tokens();
    for peer in topology.peers() {
        let key = [peer.cluster_address.ip().into(), peer.cluster_address.port().into()];
        let values = [
            ("rpc_address", peer.cql_address.ip().into()),
            ("native_address", peer.cql_address.ip().into()),
            ("native_port", peer.cql_address.port().into()),
            ("schema_version", topology.state.schema_version_at(peer.schema_epoch).into()),
            ("tokens", token_set(tokens.get(&peer.id).into_iter().flatten().copied())),
        ];
        contents.add(&key[..key_columns], values.into_iter().chain(identity(peer)));
    }
}

fn identity(node: &Node) -> [(&'static str, Datum); 4] {
    [
        ("data_center", (&node.member.datacenter).into()),
        ("host_id", node.id.0.into()),
        ("rack", (&node.member.rack).into()),
        ("release_version", RELEASE_VERSION.into()),
    ]
}

/// A set of text, and so in the order of text.
fn token_set(tokens: impl Iterator<Item = Token>) -> Datum {
    Datum(serialize_list(tokens.map(|token| token.0.to_string()).collect::<BTreeSet<_>>()))
}
