//! INSPECT: runs a SELECT on each replica of its partition apart, and sets the results side by side.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::future::join_all;
use quoit_coordinator::{Coordinator, RequestError};
use quoit_cql_lite::ColumnSpec;
use quoit_cql_lite::plan::Select;
use quoit_model::key::token_of;
use quoit_model::value::Type;
use quoit_model::{NodeId, Token};

use crate::binding::Bindings;
use crate::keys::Keys;
use crate::outcome::put_value;
use crate::select::{self, Appetite, Budget, Room, Sight, Source};
use crate::{Columns, Error, Outcome, Parameters, Rows};

/// Of each replica. They are not paged, since each would need a place of its own.
const MAX_ROWS: u32 = 1000;

/// What the replica is comes first, and then what the SELECT gives.
pub(crate) fn columns(plan: &Select) -> Arc<Columns> {
    let own = [
        ("[node]", Type::Text),
        ("[node_id]", Type::Uuid),
        ("[token]", Type::BigInt),
        ("[gaining]", Type::Boolean),
        ("[found]", Type::Boolean),
        ("[note]", Type::Text),
    ];
    let own = own.map(|(name, kind)| ColumnSpec { name: name.into(), kind });
    Columns::new(&plan.table.keyspace, &plan.table.name, [&own, &plan.columns[..]].concat()).into()
}

struct Holder {
    id: NodeId,
    name: String,
    is_gaining: bool,
}

pub(crate) async fn run(
    plan: &Select,
    bindings: &Bindings<'_>,
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
    (budget, appetite): (&Budget, &Appetite),
    sight: Sight,
) -> Result<Outcome, Error> {
    let token = match &Keys::to_read(plan, bindings)?.partitions[..] {
        [only] => token_of(only),
        _ => return Err(Error::invalid("INSPECT must name exactly one partition")),
    };
    let (holders, columns) = (holders(plan, token, coordinator)?, columns(plan));
    let rows = parameters.page_size.filter(|rows| (1..MAX_ROWS).contains(rows)).unwrap_or(MAX_ROWS);
    let parameters = Parameters { page_size: Some(rows), paging_state: None, ..*parameters };
    let read = async |node| {
        if !coordinator.is_up(node) {
            return Ok(Err("it is down".to_owned()));
        }
        let (source, room) = (Source::Replica(coordinator, node), Room::new(budget, appetite));
        match select::run(plan, &columns, bindings, &parameters, &source, room, sight).await {
            Ok(outcome) => Ok(Ok(outcome)),
            Err(Error::Request(RequestError::ReadTimeout(_))) => {
                Ok(Err("it did not answer".into()))
            }
            Err(Error::Request(cause)) if !matches!(cause, RequestError::TableChanged) => {
                Ok(Err(cause.to_string()))
            }
            Err(error) => Err(error),
        }
    };
    let readings = join_all(Vec::from_iter(holders.iter().map(|holder| read(holder.id)))).await;

    let mut all = Rows { columns, count: 0, values: Vec::new(), paging_state: None };
    let (width, mut nulls, mut warnings) = (plan.columns.len(), Vec::new(), BTreeSet::new());
    (0..width).for_each(|_| put_value(&mut nulls, None));
    for (holder, reading) in holders.iter().zip(readings) {
        let mut add = |found: Option<bool>, note: Option<&str>, values: &[u8]| {
            put_value(&mut all.values, Some(holder.name.as_bytes()));
            put_value(&mut all.values, Some(holder.id.0.as_bytes()));
            put_value(&mut all.values, Some(&token.0.to_be_bytes()));
            put_value(&mut all.values, Some(&[holder.is_gaining.into()]));
            put_value(&mut all.values, found.map(|it| [it.into()]).as_ref().map(|it| &it[..]));
            put_value(&mut all.values, note.map(str::as_bytes));
            all.values.extend_from_slice(values);
            all.count += 1;
        };
        let reading = reading?;
        warnings.extend(reading.iter().flat_map(Outcome::warnings).cloned());
        match reading.as_ref().map(Outcome::plain) {
            Err(cause) => add(None, Some(cause), &nulls),
            Ok(Outcome::Rows(Rows { count: 0, .. })) => add(Some(false), None, &nulls),
            Ok(Outcome::Rows(rows)) => {
                let note = rows.paging_state.is_some().then_some("it may have more rows");
                let mut values = &rows.values[..];
                (0..rows.count).for_each(|_| add(Some(true), note, take_row(&mut values, width)));
            }
            Ok(_) => return Err(Error::Server("a SELECT gave no rows".into())),
        }
    }
    Ok(Outcome::Rows(all).with_warnings(Vec::from_iter(warnings)))
}

/// The replicas of a token, and then those to which a move is copying it.
fn holders(plan: &Select, token: Token, coordinator: &Coordinator) -> Result<Vec<Holder>, Error> {
    let state = coordinator.metadata().state();
    let policy = state.policy(plan.table.generation).ok_or(RequestError::TableChanged)?;
    let present = policy.placement.replicas(token);
    let coming = policy.also_written().map_or(&[][..], |placement| placement.replicas(token));
    let all = present.iter().chain(coming.iter().filter(|it| !present.contains(it)));
    let holders = all.map(|replica| Holder {
        id: replica.id,
        name: state.members.get(&replica.id).map(|it| it.name.clone()).unwrap_or_default(),
        is_gaining: !present.contains(replica),
    });
    Ok(holders.collect())
}

fn take_row<'a>(values: &mut &'a [u8], width: usize) -> &'a [u8] {
    let end = (0..width).fold(0, |at, _| {
        let length = values[at..].first_chunk().expect("a value's length");
        at + length.len() + i32::from_be_bytes(*length).max(0) as usize
    });
    values.split_off(..end).expect("a whole row")
}
