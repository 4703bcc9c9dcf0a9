//! Prepared statements, and how they stay right when their tables and types change.
//!
//! Told to prepare again, a driver sends the values that it had already serialized, and may fail if
//! it gets another id. So the id covers the markers' types, as far as ALTER TYPE cannot change them:
//! values meant for a table that has been replaced name a statement that no node has.
//!
//! A result's types are in the id too, unless an ALTER could change them. Then some drivers read the
//! columns that come with each result, and the others remember them until they prepare again: see
//! [`Prepared::shape`].
//!
//! All roles share the cache. One that could give its statement the id of another's would have it
//! run with the other's permissions, so the id is a cryptographic hash.

use std::fmt;
use std::sync::{Arc, OnceLock};

use aws_lc_rs::digest::{SHA256, digest};
use quoit_cql_lite::plan::{Action, Plan};
use quoit_cql_lite::{Context, Length, Statement};
use quoit_metadata::ClusterState;
use quoit_model::Epoch;
use quoit_model::schema::{Schema, Table, declaration_bytes};
use quoit_model::value::Type;
use xxhash_rust::xxh3::xxh3_64;

use crate::guard::Needs;
use crate::select::Appetite;
use crate::{Columns, Error, system};

pub type PreparedId = [u8; 16];

/// A plan, and the schema that it was made for.
#[derive(Debug)]
pub(crate) struct Planned {
    pub epoch: Epoch,
    pub plan: Plan,
    pub length: Length,
    pub appetite: Appetite,
    pub results: Option<Arc<Columns>>,
    /// Worked out when the first role runs it.
    pub needs: OnceLock<Needs>,
}

impl Planned {
    pub fn new(
        statement: &Statement,
        keyspace: Option<&str>,
        state: &ClusterState,
    ) -> Result<Self, Error> {
        let datacenters: Vec<_> =
            state.members.values().map(|member| &member.datacenter[..]).collect();
        let context = Context {
            schema: &state.schema,
            system: system::schema(),
            keyspace,
            datacenters: &datacenters,
        };
        let plan = quoit_cql_lite::plan(statement, &context)?;
        let results = match &plan.action {
            Action::Ring(_) => Some(crate::ring_order::columns()),
            Action::Inspect(select) => Some(crate::inspect::columns(select)),
            Action::Select(select) => Some(
                Columns::new(&select.table.keyspace, &select.table.name, select.columns.clone())
                    .into(),
            ),
            _ => None,
        };
        let appetite =
            Appetite::new(matches!(&plan.action, Action::Select(select) if select.is_system));
        let (epoch, needs) = (state.schema_epoch, OnceLock::new());
        Ok(Self { epoch, plan, length: statement.length, appetite, results, needs })
    }
}

pub struct Prepared {
    /// The same on every node, and after a restart.
    pub id: PreparedId,
    pub markers: Columns,
    /// The markers from which a driver can work out the token.
    pub partition_key_markers: Vec<u16>,
    pub results: Option<Arc<Columns>>,
    /// A hash of the id and the result's columns. A client that remembers columns must not be sent
    /// rows of a shape that it has not been told of.
    pub shape: u64,
    /// Whether there can be results of another shape under the same id.
    pub may_change_shape: bool,
    pub(crate) text: String,
    /// That of the client that prepared it.
    pub(crate) keyspace: Option<String>,
    pub(crate) planned: Arc<Planned>,
}

/// Without its text, which may hold a password.
impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Prepared {
    pub(crate) fn new(
        text: &str,
        keyspace: Option<&str>,
        planned: Arc<Planned>,
        schema: &Schema,
    ) -> Self {
        let Plan { action, markers } = &planned.plan;
        // Where the text names its table's keyspace, the connection's makes no difference.
        let only_table = action.table().filter(|_| !matches!(action, Action::Batch(_)));
        let home = only_table.map(|table| &table.keyspace[..]).or(keyspace);
        let kinds: Vec<_> =
            markers.iter().map(|marker| lasting_name(&marker.kind, schema)).collect();
        let specs = planned.results.as_ref().map(|columns| &columns.specs);
        let may_change_shape = specs.is_some_and(|specs| {
            !matches!(action, Action::Select(select) if select.names_its_columns)
                || specs.iter().any(|spec| has_user_type(&spec.kind))
        });
        let fixed_specs = specs.filter(|_| !may_change_shape).into_iter().flatten();
        let results = Vec::from_iter(fixed_specs.map(|spec| spec.kind.to_string()));
        let identity = format!("{home:?}{kinds:?}{results:?}{text}");
        let columns = |table: &Table| Columns::new(&table.keyspace, &table.name, markers.clone());
        let id = *digest(&SHA256, identity.as_bytes()).as_ref().first_chunk().expect("32 bytes");
        Self {
            id,
            shape: xxh3_64(format!("{id:?}{specs:?}").as_bytes()),
            may_change_shape,
            markers: action.table().map(columns).unwrap_or_default(),
            partition_key_markers: action.partition_key_markers(),
            results: planned.results.clone(),
            text: text.into(),
            keyspace: keyspace.map(String::from),
            planned,
        }
    }

    /// The table of each marker, unless they all belong to the one that `markers` names.
    pub fn marker_tables(&self) -> Option<&[Arc<Table>]> {
        let Action::Batch(batch) = &self.planned.plan.action else { return None };
        let first = batch.writes.first()?.table.generation;
        let tables = &batch.marker_tables[..];
        tables.iter().any(|table| table.generation != first).then_some(tables)
    }

    /// Whether it is likely to work through far more rows than it returns.
    #[inline]
    pub fn sifts_rows(&self) -> bool {
        let Action::Select(select) = &self.planned.plan.action else { return false };
        let (filters, aggregates) = (!select.filters.is_empty(), !select.aggregates.is_empty());
        let scans = select.partitions.is_empty() && select.index.is_none();
        (filters && aggregates) || (scans && (filters || aggregates))
    }

    /// Roughly the bytes that it takes.
    pub(crate) fn weight(&self) -> u64 {
        let results = self.results.iter().flat_map(|columns| &columns.specs);
        let columns: usize = self
            .markers
            .specs
            .iter()
            .chain(results)
            .map(|spec| 128 + 3 * declaration_bytes(&spec.name, &spec.kind))
            .sum();
        (1024 + 4 * self.text.len() + columns) as u64
    }
}

fn has_user_type(kind: &Type) -> bool {
    matches!(kind, Type::User { .. }) || kind.parts().any(has_user_type)
}

/// Names a type in a way that outlasts ALTER TYPE, and not DROP TYPE. The types within a user type
/// cannot be dropped before it is.
fn lasting_name(kind: &Type, schema: &Schema) -> String {
    fn generations(kind: &Type, schema: &Schema) -> String {
        let Type::User { definition, .. } = kind else {
            return kind.parts().map(|part| generations(part, schema)).collect();
        };
        let keyspace = schema.keyspaces.get(&definition.keyspace);
        let generation = keyspace.and_then(|it| it.type_generations.get(&definition.name));
        generation.map(|generation| format!("#{generation}")).unwrap_or_default()
    }
    format!("{kind}{}", generations(kind, schema))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_output_holds_no_password() {
        let state = system::tests::cluster_at(&["127.0.0.1:9042"]);
        let text = "CREATE ROLE ann WITH PASSWORD = 'sesame'";
        let planned = Planned::new(&quoit_cql_lite::parse(text).unwrap(), None, &state).unwrap();
        let prepared = Prepared::new(text, None, planned.into(), &state.schema);
        let shown = format!("{prepared:?} {:?}", prepared.planned.plan);
        assert!(shown.contains("ann") && !shown.contains("sesame"), "{shown}");
    }
}
