use std::collections::BTreeMap;
use std::net::SocketAddr;

use quoit_gossip::NodeInfo;
use quoit_metadata::{ClusterState, NodeConfig, Versions};
use quoit_model::data::Run;
use quoit_model::schema::{Hint, Replication, SchemaChange, Table};
use quoit_model::value::{list_elements, row_key, serialize_map};
use quoit_model::{ClusterId, Epoch, NodeId};
use uuid::Uuid;

use super::contents::Contents;
use super::{Topology, catalog, nodes, peers, schema};

fn id(number: u128) -> NodeId {
    NodeId(Uuid::from_u128(number))
}

/// A cluster whose nodes, numbered from 1, take clients at these addresses.
pub(crate) fn cluster_at(addresses: &[&str]) -> ClusterState {
    let founder = |(number, address): (u128, &&str)| {
        let cql_address: SocketAddr = address.parse().unwrap();
        let config = NodeConfig {
            name: format!("node{number}"),
            datacenter: "datacenter1".into(),
            rack: "rack1".into(),
            weight: 1.0,
            cluster_address: (cql_address.ip(), cql_address.port() - 2000).into(),
            cql_address,
            versions: Versions::THIS_BUILD,
            seeds: Default::default(),
        };
        (id(number), config)
    };
    ClusterState::founded(ClusterId::default(), &Vec::from_iter((1..).zip(addresses).map(founder)))
}

struct Filled<'a>(&'a Table, Run);

fn filled(keyspace: &str, name: &str, fill: impl FnOnce(&mut Contents)) -> Filled<'static> {
    let table = schema().table(keyspace, name).unwrap();
    let mut contents = Contents::new(table);
    fill(&mut contents);
    Filled(table, Run::parse(contents.finish().bytes().clone()).unwrap())
}

impl Filled<'_> {
    /// A row's values by name, each checked against its column's type.
    fn row(&self, key: &[&[u8]]) -> BTreeMap<&str, &[u8]> {
        let key = row_key(self.0, key);
        let entry =
            self.1.entries().find(|entry| entry.key == &key[..]).expect("a row with that key");
        let values = entry.row().unwrap().cells().filter_map(|cell| {
            let column = self.0.columns.iter().find(|column| column.id == cell.column)?;
            column.kind.validate(cell.value).unwrap();
            Some((column.name.as_str(), cell.value))
        });
        values.collect()
    }
}

fn local(topology: &Topology) -> Filled<'static> {
    filled("system", "local", |contents| {
        peers::fill_local(contents, topology, "127.0.0.1:9042".parse().unwrap())
    })
}

#[test]
fn peers_have_all_that_drivers_require_and_follow_gossip() {
    let state = cluster_at(&["127.0.0.1:9042", "127.0.0.2:9042", "127.0.0.3:9042"]);
    let moved = NodeInfo {
        up: true,
        cluster_address: "127.0.0.9:7042".parse().unwrap(),
        cql_address: "0.0.0.0:9043".parse().unwrap(),
        schema_epoch: Epoch(0),
    };
    let topology = Topology::from_gossip(&state, &[(id(3), moved)].into(), id(1));
    let local = local(&topology);
    let local = local.row(&[b"local"]);
    assert_eq!(
        list_elements(local["tokens"]).unwrap().len(),
        state.ring().tokens_of(id(1)).count()
    );

    let peers = filled("system", "peers", |contents| peers::fill_peers(contents, &topology));
    assert_eq!(peers.1.entries().count(), 2);
    let (second, third) = (peers.row(&[&[127, 0, 0, 2]]), peers.row(&[&[127, 0, 0, 9]]));
    let required = [
        "data_center",
        "host_id",
        "rack",
        "release_version",
        "rpc_address",
        "schema_version",
        "tokens",
    ];
    assert!(required.iter().all(|name| second.contains_key(name) && local.contains_key(name)));
    assert_eq!(second["schema_version"], local["schema_version"]);
    assert_ne!(third["schema_version"], local["schema_version"]);

    let peers = filled("system", "peers_v2", |contents| peers::fill_peers(contents, &topology));
    let third = peers.row(&[&[127, 0, 0, 9], &7042_i32.to_be_bytes()]);
    assert_eq!(third["native_address"], [127, 0, 0, 9]);
    assert_eq!(third["native_port"], 9043_i32.to_be_bytes());
}

#[test]
fn a_node_that_shares_its_address_poses_as_the_whole_cluster() {
    let state = cluster_at(&["127.0.0.1:9042", "127.0.0.1:9043"]);
    let topology = Topology::from_gossip(&state, &BTreeMap::new(), id(2));
    assert_eq!(topology.peers().count(), 0);
    let all = state.ring().tokens_of(id(1)).chain(state.ring().tokens_of(id(2))).count();
    assert_eq!(list_elements(local(&topology).row(&[b"local"])["tokens"]).unwrap().len(), all);

    let nodes = filled("system_views", "nodes", |contents| {
        nodes::fill_nodes(contents, &topology, &[].into(), &BTreeMap::new())
    });
    let other = nodes.row(&[id(1).0.as_bytes()]);
    assert_eq!((other["name"], other["up"], other.get("version")), (&b"node1"[..], &[1][..], None));
}

#[test]
fn of_two_nodes_at_one_address_drivers_see_the_one_that_is_up_and_operators_must_choose() {
    let state = cluster_at(&["127.0.0.1:9042", "127.0.0.2:9042", "127.0.0.3:9042"]);
    let at_second = |up| NodeInfo {
        up,
        cluster_address: "127.0.0.2:7042".parse().unwrap(),
        cql_address: "127.0.0.2:9042".parse().unwrap(),
        schema_epoch: Epoch(0),
    };
    for (up, down) in [(2, 3), (3, 2)] {
        let heard = [(id(up), at_second(true)), (id(down), at_second(false))].into();
        let topology = Topology::from_gossip(&state, &heard, id(1));
        assert_eq!(Vec::from_iter(topology.peers().map(|peer| peer.id)), [id(up)]);

        let refusal = topology.find_silent("127.0.0.2").unwrap_err().to_string();
        assert!([2, 3].iter().all(|node| refusal.contains(&id(*node).0.to_string())), "{refusal}");
        for text in ["node1", "127.0.0.1", "127.0.0.1:7042", &id(1).0.to_string()] {
            assert_eq!(topology.find(text).unwrap(), id(1));
        }
    }
}

#[test]
fn the_catalog_describes_user_and_system_tables() {
    let mut table = Table::clone(schema().table("system", "size_estimates").unwrap());
    table.keyspace = "k".into();
    table.options.hints.insert("min_index_interval".into(), Hint::Text("7".into()));
    let mut state = cluster_at(&["127.0.0.1:9042"]);
    let replication = Replication::ByDatacenter([("a".into(), 3)].into());
    for change in [
        SchemaChange::CreateKeyspace {
            name: "k".into(),
            replication,
            sloppy_quorum: false,
            durable_writes: true,
        },
        SchemaChange::CreateTable(table),
    ] {
        state = state.with_schema_change(change).unwrap();
    }
    let read = |keyspace, name| {
        filled(keyspace, name, |contents| catalog::fill(contents, &state.schema, |_, _| true))
    };

    let keyspaces = read("system_schema", "keyspaces");
    let class = "org.apache.cassandra.locator.NetworkTopologyStrategy";
    assert_eq!(
        keyspaces.row(&[b"k"])["replication"],
        serialize_map([("a", "3"), ("class", class)])
    );
    assert_eq!(keyspaces.1.entries().count(), 5);
    assert_eq!(read("system_virtual_schema", "keyspaces").1.entries().count(), 2);

    let tables = read("system_schema", "tables");
    assert_eq!(tables.row(&[b"k", b"size_estimates"])["min_index_interval"], 7_i32.to_be_bytes());
    assert_eq!(tables.row(&[b"system", b"local"])["min_index_interval"], 128_i32.to_be_bytes());

    let columns = read("system_schema", "columns");
    let column = columns.row(&[b"k", b"size_estimates", b"range_end"]);
    assert_eq!(
        (column["kind"], column["position"]),
        (&b"clustering"[..], &2_i32.to_be_bytes()[..])
    );
    assert_eq!(
        columns.row(&[b"system_schema", b"tables", b"caching"])["type"],
        b"frozen<map<text, text>>"
    );
}
