//! What comes with a statement.

use std::net::{IpAddr, SocketAddr};

use quoit_model::Consistency;
use quoit_trace::Wish;

use crate::{Asker, PreparedId};

/// What a connection knows of its client.
#[derive(Clone, Copy, Debug)]
pub struct Client<'a> {
    /// From the last `USE`.
    pub keyspace: Option<&'a str>,
    /// The address at which the client reached this node.
    pub local_address: SocketAddr,
    /// Its own.
    pub address: IpAddr,
    pub asker: Asker,
    pub trace: Wish,
}

impl Client<'_> {
    pub fn new(local_address: SocketAddr, address: IpAddr, asker: Asker) -> Self {
        let address = address.to_canonical();
        Self { keyspace: None, local_address, address, asker, trace: Wish::default() }
    }

    /// One on this machine.
    pub fn local(asker: Asker) -> Self {
        Self::new(([127, 0, 0, 1], 9042).into(), [127, 0, 0, 1].into(), asker)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Parameters<'a> {
    pub consistency: Consistency,
    /// Where a conditional write is decided. `consistency` is then the level of its commit.
    pub serial_consistency: Consistency,
    /// One for each marker.
    pub values: &'a [Value<'a>],
    /// The name of each value, or none if they are given by position.
    pub names: &'a [&'a str],
    /// The most rows in a page. With `None` or zero, the result is not paged.
    pub page_size: Option<u32>,
    pub paging_state: Option<&'a [u8]>,
    /// For writes that do not say `USING TIMESTAMP`.
    pub timestamp: Option<i64>,
}

impl Parameters<'_> {
    pub fn new(consistency: Consistency) -> Self {
        Self {
            consistency,
            serial_consistency: Consistency::Serial,
            values: &[],
            names: &[],
            page_size: None,
            paging_state: None,
            timestamp: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Bytes(&'a [u8]),
    Null,
    /// Leaves the column, or the option, as it is.
    Unset,
}

/// One statement of a batch that came as a message of the protocol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batched<'a> {
    pub statement: Reference<'a>,
    pub values: Vec<Value<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference<'a> {
    Text(&'a str),
    Prepared(PreparedId),
}
