//! Chooses the tables, checks them against what Quoit has, and creates the rest.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use quoit_model::value::quote_name;
use serde_json::Value;
use uuid::Uuid;

use super::catalog::{Catalog, KeyspaceEntry, TableEntry, TypeEntry, entries};
use super::definitions::{self, OPTIONS, TUNING};
use super::report::Report;
use super::safety::{is_quoit, keeps_history};
use super::side::{Side, refusal};
use super::table::{Table, commas, qualified};

/// Each table of `system_schema`, with what it lists and the column that names one.
const UNSUPPORTED: [(&str, &str, &str); 5] = [
    ("views", "materialized view", "view_name"),
    ("functions", "function", "function_name"),
    ("aggregates", "aggregate", "aggregate_name"),
    ("triggers", "trigger", "trigger_name"),
    ("column_masks", "mask on the column", "column_name"),
];

/// A table that both sides have.
pub struct Pair {
    pub table: Table,
    pub source_id: Uuid,
    pub quoit_id: Uuid,
}

/// What was asked for of one keyspace.
struct Chosen {
    replication: BTreeMap<String, String>,
    catalog: Catalog,
    tables: Vec<Table>,
}

/// Nothing is created unless all that Quoit already has is like the source's.
pub async fn prepare(
    source: &Side<'_>,
    quoit: &Side<'_>,
    names: &[String],
    creates: bool,
    report: &Report,
) -> Result<Vec<Pair>> {
    let local: Vec<Value> = source.system("partitioner FROM system.local").await?;
    let partitioner = local.first().map_or("", |it| text(it, "partitioner"));
    ensure!(partitioner.ends_with("Murmur3Partitioner"), "cannot scan by {partitioner:?}");

    let keyspaces = choose(source, names, report).await?;
    let mut differences = Vec::new();
    for chosen in &keyspaces {
        differences
            .extend(chosen.differences(&Catalog::read(quoit, &chosen.catalog.keyspace).await?));
    }
    differences.iter().for_each(|it| report.say(it));
    ensure!(differences.is_empty(), "Quoit's schema differs from the source's: nothing was done");

    let mut pairs = Vec::new();
    for mut chosen in keyspaces {
        if creates {
            chosen.create(quoit, report).await?;
            name_unsupported(source, &chosen.catalog.keyspace, report).await?;
        }
        let ours = Catalog::read(quoit, &chosen.catalog.keyspace).await?;
        for table in chosen.tables {
            match chosen.catalog.table(&table.name).zip(ours.table(&table.name)) {
                Some((it, ours)) => pairs.push(Pair { table, source_id: it.id, quoit_id: ours.id }),
                None => report.left_out(format_args!("Quoit has no table {table}")),
            }
        }
    }
    Ok(pairs)
}

async fn choose(source: &Side<'_>, names: &[String], report: &Report) -> Result<Vec<Chosen>> {
    let mut keyspaces: Vec<KeyspaceEntry> = source.system("* FROM system_schema.keyspaces").await?;
    keyspaces.retain(|it| !is_system(&it.keyspace_name));
    keyspaces.sort_by(|a, b| a.keyspace_name.cmp(&b.keyspace_name));
    let may_keep_history = is_quoit(source).await?;
    let (mut chosen, mut unknown) = (Vec::new(), names.to_vec());
    for KeyspaceEntry { keyspace_name: keyspace, replication } in keyspaces {
        let is_whole = names.is_empty() || names.contains(&keyspace);
        if !is_whole && !names.iter().any(|it| it.starts_with(&format!("{keyspace}."))) {
            continue;
        }
        let (mut catalog, mut tables) = (Catalog::read(source, &keyspace).await?, Vec::new());
        unknown.retain(|it| *it != keyspace);
        for entry in &catalog.tables {
            let name = format!("{keyspace}.{}", entry.table_name);
            unknown.retain(|it| *it != name);
            match Table::new(entry, &catalog) {
                _ if !is_whole && !names.contains(&name) => {}
                Ok(table) => {
                    if may_keep_history && keeps_history(source, &table).await? {
                        let cause = "its siblings or versions would be lost: restore a snapshot";
                        report.left_out(format_args!("the table {name}: {cause}"));
                    } else {
                        tables.push(table);
                    }
                }
                Err(cause) => report.left_out(format_args!("the table {name}: {cause}")),
            }
        }
        if !is_whole {
            keep_used_types(&mut catalog.types, &tables);
        }
        chosen.push(Chosen { replication, catalog, tables });
    }
    ensure!(unknown.is_empty(), "the source has no keyspace or table of users named {unknown:?}");
    Ok(chosen)
}

fn is_system(keyspace: &str) -> bool {
    let others = ["auth", "distributed", "schema", "traces", "views", "virtual_schema"];
    keyspace == "system" || keyspace.strip_prefix("system_").is_some_and(|it| others.contains(&it))
}

fn keep_used_types(types: &mut Vec<TypeEntry>, tables: &[Table]) {
    let mut unused = std::mem::take(types);
    let mut kinds =
        Vec::from_iter(tables.iter().flat_map(Table::columns).map(|it| it.kind.clone()));
    while let Some(kind) = kinds.pop() {
        for entry in unused.extract_if(.., |it| kind.user_types().contains(&&it.type_name[..])) {
            kinds.extend(definitions::fields(&entry).into_iter().flatten().map(|(_, kind)| kind));
            types.push(entry);
        }
    }
}

impl Chosen {
    fn differences(&self, ours: &Catalog) -> Vec<String> {
        let fields = |entry| {
            let fields = definitions::fields(entry).into_iter().flatten();
            commas(fields.map(|(name, kind)| format!("{} {}", quote_name(name), kind.thawed())))
        };
        let types = self.catalog.types.iter().filter_map(|it| {
            let name = qualified(&ours.keyspace, &it.type_name);
            let (theirs, ours) = (fields(it), fields(ours.user_type(&it.type_name)?));
            (theirs != ours)
                .then(|| format!("{name} is ({theirs}) at the source and ({ours}) in Quoit"))
        });
        let tables = self.tables.iter().flat_map(|table| {
            let found = ours.table(&table.name).map(|entry| match Table::new(entry, ours) {
                Ok(ours) => table.differences(&ours),
                Err(cause) => vec![cause.to_string()],
            });
            found.into_iter().flatten().map(move |it| format!("{table}: {it}"))
        });
        types.chain(tables).collect()
    }

    /// Forgets the tables that Quoit refuses.
    async fn create(&mut self, quoit: &Side<'_>, report: &Report) -> Result<()> {
        self.create_keyspace(quoit, report).await?;
        self.create_types(quoit, report).await?;
        for table in std::mem::take(&mut self.tables) {
            let entry = self.catalog.table(&table.name).expect("it was made from one");
            if let Err(error) = create_table(quoit, &table, entry, report).await {
                report.left_out(format_args!("the table {table}: {}", refusal(error)?));
                continue;
            }
            for index in self.catalog.indexes.iter().filter(|it| it.table_name == table.name) {
                if let Some(cause) = attempt(quoit, definitions::index(&table, index)).await? {
                    report.not_kept(format_args!("the index {}: {cause}", index.index_name));
                }
            }
            self.tables.push(table);
        }
        Ok(())
    }

    async fn create_keyspace(&self, quoit: &Side<'_>, report: &Report) -> Result<()> {
        if !quoit.system::<Value>(&entries("keyspaces", &self.catalog.keyspace)).await?.is_empty() {
            return Ok(());
        }
        let mut nodes = BTreeMap::new();
        for table in ["local", "peers_v2"] {
            for node in quoit.system(&format!("data_center FROM system.{table}")).await? {
                *nodes.entry(text(&node, "data_center").to_owned()).or_default() += 1;
            }
        }
        let name = quote_name(&self.catalog.keyspace);
        let with = format!("replication = {}", definitions::replication(&self.replication, &nodes));
        quoit.define(&format!("CREATE KEYSPACE IF NOT EXISTS {name} WITH {with}")).await?;
        report
            .say(format_args!("Created {name} with {with}; the source has {:?}", self.replication));
        Ok(())
    }

    /// A type must follow those that it uses, so each is tried until no more succeed.
    async fn create_types(&self, quoit: &Side<'_>, report: &Report) -> Result<()> {
        let mut waiting = Vec::from_iter(&self.catalog.types);
        loop {
            let mut refused = Vec::new();
            for &entry in &waiting {
                let cql = definitions::user_type(&self.catalog.keyspace, entry);
                refused.extend(attempt(quoit, cql).await?.map(|cause| (entry, cause)));
            }
            if refused.len() == waiting.len() {
                for (entry, cause) in refused {
                    report.not_kept(format_args!("the type {}: {cause}", entry.type_name));
                }
                return Ok(());
            }
            waiting = refused.into_iter().map(|(entry, _)| entry).collect();
        }
    }
}

async fn create_table(
    quoit: &Side<'_>,
    table: &Table,
    entry: &TableEntry,
    report: &Report,
) -> Result<()> {
    let tuned = definitions::table(table, entry, &[&OPTIONS[..], &TUNING].concat());
    if let Some(cause) = attempt(quoit, Some(tuned)).await? {
        quoit.define(&definitions::table(table, entry, &OPTIONS)).await?;
        report.not_kept(format_args!("the tuning options of {table}: {cause}"));
    }
    if entry.options.get("cdc") == Some(&Value::Bool(true)) {
        report.not_kept(format_args!("cdc = true on {table}"));
    }
    if entry.options.get("extensions").and_then(Value::as_object).is_some_and(|it| !it.is_empty()) {
        report.not_kept(format_args!("the extensions of {table}"));
    }
    Ok(())
}

/// Gives the reason, if Quoit can have no such thing.
async fn attempt(quoit: &Side<'_>, cql: Option<String>) -> Result<Option<String>> {
    let Some(cql) = cql else { return Ok(Some("it is of a custom kind".into())) };
    quoit.define(&cql).await.err().map(refusal).transpose()
}

async fn name_unsupported(source: &Side<'_>, keyspace: &str, report: &Report) -> Result<()> {
    for (table, what, name) in UNSUPPORTED {
        for entry in optional(source, &entries(table, keyspace)).await? {
            let within = entry["table_name"].as_str().map(|it| qualified(keyspace, it));
            let within = within.unwrap_or_else(|| keyspace.into());
            report.not_kept(format_args!("the {what} {} in {within}", text(&entry, name)));
        }
    }
    Ok(())
}

/// From a table that the source's version may lack, or that the user may not read.
pub async fn optional(source: &Side<'_>, selection: &str) -> Result<Vec<Value>> {
    source.system(selection).await.or_else(|error| refusal(error).map(|_| Vec::new()))
}

pub fn text<'a>(row: &'a Value, column: &str) -> &'a str {
    row[column].as_str().unwrap_or_default()
}
