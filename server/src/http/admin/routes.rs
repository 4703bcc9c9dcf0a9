//! A route for each command of `quoit admin`, under the command's name.

use hyper::Method;

use super::backup::{self, *};
use super::moves::{self, *};
use super::{chore, ring, top};
use crate::http::access::Needs;
use crate::http::cluster;
use crate::http::openapi::schemas as schema;
use crate::http::parameter::{KEYSPACE, Parameter, TABLE};
use crate::http::reply::JSON;
use crate::http::routes::{Handler, Route, get};

const SCOPE: &[Parameter] = &[KEYSPACE, TABLE];

pub static ROUTES: &[Route] = &[
    Route {
        gives: &[(200, &[(JSON, schema::cluster)])],
        ..look("/v1/admin/status", "The same as /v1/cluster", &[], |call, _| {
            Box::pin(cluster::status(call))
        })
    },
    Route {
        gives: &[(200, &[(JSON, schema::ring)])],
        ..look("/v1/admin/ring", "Shares, and one keyspace's ranges", &[KEYSPACE], |call, _| {
            Box::pin(ring::show(call))
        })
    },
    Route {
        gives: &[(200, &[(JSON, schema::top)])],
        ..look("/v1/admin/top", "Load, and the partitions and clients behind it", &[], |call, _| {
            Box::pin(top(call))
        })
    },
    Route {
        gives: &[(200, &[(JSON, schema::waited)])],
        // There are few turns to wait, and an operator must find one.
        needs: Needs::Superuser,
        ..look("/v1/admin/wait", "Waits until no move is left", &[EPOCH, SECONDS], |call, _| {
            Box::pin(moves::wait(call))
        })
    },
    look("/v1/admin/dropped", "Lists the tables that can be brought back", &[], |call, _| {
        Box::pin(backup::dropped(call))
    }),
    act("/v1/admin/flush", "Writes memtables to SSTables on every node", SCOPE, |call, _| {
        Box::pin(chore(call, "FLUSH"))
    }),
    act("/v1/admin/compact", "Merges SSTables on every node", SCOPE, |call, _| {
        Box::pin(chore(call, "COMPACT"))
    }),
    act("/v1/admin/verify", "Checks every checksum on every node", SCOPE, |call, _| {
        Box::pin(chore(call, "VERIFY"))
    }),
    act("/v1/admin/repair", "Mends damage, and compares all replicas", SCOPE, |call, _| {
        Box::pin(chore(call, "REPAIR"))
    }),
    act("/v1/admin/decommission", "Has a running node leave", &[NODE], |call, _| {
        Box::pin(moves::decommission(call))
    }),
    act("/v1/admin/removenode", "Gives up on a dead node", &[NODE, FORCE], |call, _| {
        Box::pin(moves::remove(call))
    }),
    act("/v1/admin/weight", "Changes a node's share of the data", &[NODE, WEIGHT], |call, _| {
        Box::pin(moves::weigh(call))
    }),
    act("/v1/admin/cancel", "Takes back the changes that are not yet in force", &[], |call, _| {
        Box::pin(moves::cancel(call))
    }),
    act("/v1/admin/recover", "Goes on without voters that are lost", &[NODES], |call, _| {
        Box::pin(moves::recover(call))
    }),
    act("/v1/admin/upgrade", "Raises the cluster's version, for good", &[], |call, _| {
        Box::pin(moves::upgrade(call))
    }),
    act("/v1/admin/autoremove", "Sets when a dead node is removed", &[AFTER], |call, _| {
        Box::pin(moves::autoremove(call))
    }),
    act(
        "/v1/admin/snapshot",
        "Saves the data",
        &[TO, NAME, KEYSPACES, ALLOW_MISSING],
        |call, _| Box::pin(backup::snapshot(call)),
    ),
    act(
        "/v1/admin/snapshots",
        "Lists, checks or deletes snapshots",
        &[IN, DELETE, KEEP, CHECK],
        |call, _| Box::pin(backup::snapshots(call)),
    ),
    act(
        "/v1/admin/restore",
        "Checks a snapshot, and loads it",
        &[FROM, NAME, KEYSPACES, ONLY_TABLE, AS, OVERWRITE],
        |call, _| Box::pin(backup::restore(call)),
    ),
    act("/v1/admin/undrop", "Brings a table back", &[GONE, NUMBER, AS, OVERWRITE], |call, _| {
        Box::pin(backup::undrop(call))
    }),
    act("/v1/admin/purge", "Gives up a dropped table for good", &[GONE, NUMBER], |call, _| {
        Box::pin(backup::purge(call))
    }),
];

/// It needs a login, and its statement says what else.
const fn look(
    path: &'static str,
    summary: &'static str,
    parameters: &'static [Parameter],
    handler: Handler,
) -> Route {
    Route {
        parameters,
        gives: &[(200, &[(JSON, schema::operation)])],
        ..get(path, path.split_at("/v1/admin/".len()).1, summary, Needs::Login, handler)
    }
}

/// Whatever changes something or opens a URL is a POST, for which a browser always gives its Origin.
const fn act(
    path: &'static str,
    summary: &'static str,
    parameters: &'static [Parameter],
    handler: Handler,
) -> Route {
    Route { method: &Method::POST, ..look(path, summary, parameters, handler) }
}
