//! DECOMMISSION NODE and the other statements that change the ring.
//!
//! They return once the wish is agreed, since its move may outlast any connection.

use std::sync::Arc;

use quoit_coordinator::Coordinator;
use quoit_cql_lite::{ColumnSpec, RingOrder};
use quoit_metadata::{ChangeError, RingChange};
use quoit_model::value::Type;
use quoit_model::{Epoch, NodeId};

use crate::outcome::put_value;
use crate::{Columns, Error, Outcome, Rows, Topology};

pub(crate) async fn run(order: &RingOrder, coordinator: &Coordinator) -> Result<Outcome, Error> {
    let metadata = coordinator.metadata();
    let state = Arc::clone(&metadata.state());
    let topology = Topology::new(&state, coordinator);
    let change = async |change| metadata.change_ring(change).await;
    let (nodes, agreed) = match order {
        RingOrder::Decommission(node) => {
            let node = topology.find(node)?;
            (vec![node], change(RingChange::Decommission(node)).await)
        }
        &RingOrder::Remove { ref node, force } => {
            let node = topology.find_silent(node)?;
            (vec![node], change(RingChange::Remove { node, force }).await)
        }
        RingOrder::Weight(node, weight) => {
            let node = topology.find(node)?;
            (vec![node], change(RingChange::Weight(node, *weight)).await)
        }
        RingOrder::Recover(nodes) => {
            let lost = nodes.iter().map(|node| topology.find_silent(node));
            let lost: Vec<_> = lost.collect::<Result<_, _>>()?;
            (lost.clone(), metadata.recover(lost.into_iter().collect()).await)
        }
        RingOrder::Upgrade => (Vec::new(), metadata.upgrade().await),
        RingOrder::Cancel => (Vec::new(), change(RingChange::Cancel).await),
        RingOrder::RemoveDeadAfter(seconds) => {
            (Vec::new(), change(RingChange::RemoveDeadAfter(*seconds)).await)
        }
    };
    match agreed {
        Ok(epoch) => Ok(Outcome::Rows(receipt(epoch, &nodes))),
        Err(ChangeError::Ring(refusal)) => Err(Error::invalid(refusal)),
        Err(error @ ChangeError::NoQuorum) => {
            Err(Error::Server(format!("{error}: `quoit admin status` says what to do")))
        }
        Err(error) => Err(Error::Server(error.to_string())),
    }
}

/// What a client needs to follow the wish in `system_views`, through any node.
fn receipt(epoch: Epoch, nodes: &[NodeId]) -> Rows {
    let ids = quoit_model::value::serialize_list(nodes.iter().map(|node| node.0.into_bytes()));
    let mut values = Vec::new();
    put_value(&mut values, Some(&epoch.0.to_be_bytes()));
    put_value(&mut values, Some(&ids));
    Rows { columns: columns(), count: 1, values, paging_state: None }
}

pub(crate) fn columns() -> Arc<Columns> {
    let ids = Type::List { element: Type::Uuid.into(), frozen: true };
    let specs = [("epoch", Type::BigInt), ("nodes", ids)];
    let specs = specs.map(|(name, kind)| ColumnSpec { name: name.into(), kind });
    Columns::new("system_views", "cluster", specs.into()).into()
}
