//! The bench's own keyspace: the only one that it touches. An empty table in it says how the bench
//! came by it. A keyspace with other tables and no such mark is someone else's.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use scylla::client::session::Session;
use scylla::deserialize::row::DeserializeRow;

use super::Args;
use super::levels::Replication;
use crate::client::Failure;

const MADE: &str = "made_by_quoit_bench";
/// Someone made the keyspace, as for its replication or its grants, and left it empty.
const LENT: &str = "lent_to_quoit_bench";

pub struct Schema {
    /// It exists once the definitions have run.
    pub table: String,
    pub definitions: Vec<String>,
}

/// Makes the keyspace the session's. Also says whether the schema's tables are new.
///
/// Nothing is sent that is not needed: even a change that changes nothing takes a majority, and a
/// lone replica is worth reading.
pub async fn set_up(
    session: &Session,
    args: &Args,
    schema: &Schema,
) -> Result<(Replication, bool)> {
    let keyspace = Keyspace { session, name: &args.keyspace };
    let mut tables = keyspace.tables().await?;
    let has = |tables: &[String], name: &str| tables.iter().any(|table| table == name);
    ensure!(
        tables.is_empty() || has(&tables, MADE) || has(&tables, LENT),
        "it holds tables that `quoit bench` did not make; name another with --keyspace"
    );
    if args.fresh && !tables.is_empty() {
        ensure!(
            has(&tables, MADE),
            "`quoit bench` did not make it, so --fresh will not drop it: drop its tables yourself"
        );
        keyspace.execute(&format!("DROP KEYSPACE \"{}\"", keyspace.name)).await?;
        tables.clear();
    }
    if tables.is_empty() {
        let nodes = session.get_cluster_state().get_nodes_info().len();
        keyspace.create(args.replication.map_or(nodes.min(3), usize::from)).await?;
    }

    let replication = keyspace.replication().await?.context("it has just been dropped")?;
    if let Some(asked) = args.replication.filter(|&it| usize::from(it) != replication.factor) {
        let factor = replication.factor;
        let remedy = match has(&keyspace.tables().await?, MADE) {
            true => "--fresh drops it first",
            false => "alter it, or leave out --replication",
        };
        bail!("its replication factor is {factor}, and not {asked}; {remedy}");
    }
    session.use_keyspace(keyspace.name, true).await?;
    let is_new = !has(&tables, &schema.table);
    if is_new {
        for definition in &schema.definitions {
            match keyspace.execute(definition).await {
                Err(clash @ Failure::Refused { class: "AlreadyExists", .. }) => {
                    let is_made = has(&keyspace.tables().await?, MADE);
                    let remedy = if is_made { "give --fresh" } else { "drop it" };
                    bail!("{clash}\nAnother schema made it; {remedy}, or give another --keyspace.")
                }
                outcome => outcome.with_context(|| format!("in {definition:?}"))?,
            }
        }
    }
    Ok((replication, is_new))
}

struct Keyspace<'a> {
    session: &'a Session,
    /// It needs no escaping.
    name: &'a str,
}

impl Keyspace<'_> {
    async fn create(&self, factor: usize) -> Result<()> {
        let name = self.name;
        let create = format!(
            "CREATE KEYSPACE \"{name}\" \
             WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': {factor}}}"
        );
        // A role that was lent a keyspace need not be allowed to create one.
        let mark = match self.replication().await? {
            Some(_) => LENT,
            None => match self.execute(&create).await {
                Err(Failure::Refused { class: "AlreadyExists", .. }) => LENT,
                created => created.map(|()| MADE)?,
            },
        };
        let mark = format!("CREATE TABLE IF NOT EXISTS \"{name}\".{mark} (key int PRIMARY KEY)");
        Ok(self.execute(&mark).await?)
    }

    async fn tables(&self) -> Result<Vec<String>> {
        let tables = self.describe::<(String,)>("table_name", "tables").await?;
        Ok(tables.into_iter().map(|(name,)| name).collect())
    }

    async fn replication(&self) -> Result<Option<Replication>> {
        let found = self.describe::<(HashMap<String, String>,)>("replication", "keyspaces").await?;
        Ok(found.first().map(|(options,)| {
            let factors = || options.values().filter_map(|value| value.parse::<usize>().ok());
            let state = self.session.get_cluster_state();
            let nodes = state.get_nodes_info();
            let spans_datacenters = nodes.iter().any(|it| it.datacenter != nodes[0].datacenter);
            Replication { factor: factors().sum(), spans_datacenters }
        }))
    }

    async fn describe<R>(&self, column: &str, table: &str) -> Result<Vec<R>>
    where
        R: for<'frame, 'metadata> DeserializeRow<'frame, 'metadata>,
    {
        let name = self.name;
        let cql =
            format!("SELECT {column} FROM system_schema.{table} WHERE keyspace_name = '{name}'");
        let result = self.session.query_unpaged(cql, ()).await.map_err(Failure::from)?;
        Ok(result.into_rows_result()?.rows()?.collect::<Result<_, _>>()?)
    }

    async fn execute(&self, cql: &str) -> Result<(), Failure> {
        self.session.query_unpaged(cql, ()).await?;
        Ok(())
    }
}
