//! `quoit admin snapshot`, `restore`, `undrop` and the commands around them.

use std::io::{self, Write};

use anyhow::Result;

use super::progress::Progress;
use crate::client::{
    Client, Table, json, json_object, printable, quote_keyspace, quote_scope, quote_table,
    quote_text, show,
};
use crate::help::examples;

#[derive(clap::Subcommand)]
pub enum Operation {
    /// Save the schema and the data to a directory or to S3, sending only what is not there yet
    #[command(after_help = examples(&[
        "quoit admin snapshot --to s3://backups/shop",
        "quoit admin snapshot --to file:///mnt/backups --name monday shop",
    ]))]
    Snapshot {
        /// file:///DIRECTORY, which all nodes must share, or s3://BUCKET/PATH
        #[arg(long, value_name = "URL")]
        to: String,
        /// By default, it is named after the time
        #[arg(long)]
        name: Option<String>,
        /// Do without nodes that are down, and so without writes that only they have
        #[arg(long)]
        allow_missing: bool,
        /// Only these keyspaces
        #[arg(value_name = "KEYSPACE", value_parser = quote_keyspace)]
        keyspaces: Vec<String>,
    },
    /// List the snapshots at a URL, check them, or delete some with the files that no other needs
    #[command(after_help = examples(&[
        "quoit admin snapshots --in s3://backups/shop",
        "quoit admin snapshots --in s3://backups/shop --check",
    ]))]
    Snapshots {
        #[arg(long = "in", value_name = "URL")]
        url: String,
        /// Read every file of this one, or of all, and fail if any is damaged or missing
        #[arg(long, value_name = "NAME", conflicts_with_all = ["delete", "keep"])]
        check: Option<Option<String>>,
        /// Delete this one
        #[arg(long, value_name = "NAME")]
        delete: Option<String>,
        /// Delete all but the newest COUNT
        #[arg(long, value_name = "COUNT", conflicts_with = "delete")]
        keep: Option<u64>,
    },
    /// Check a snapshot, and load it into this cluster
    #[command(after_help = examples(&[
        "quoit admin restore --from s3://backups/shop",
        "quoit admin restore --from s3://backups/shop --table shop.orders --as orders_before",
    ]))]
    Restore {
        #[arg(long, value_name = "URL")]
        from: String,
        /// By default, the newest
        #[arg(long)]
        name: Option<String>,
        /// Only this table
        #[arg(long, value_name = "KEYSPACE.TABLE", value_parser = quote_table, conflicts_with = "keyspaces")]
        table: Option<String>,
        /// The name that the table is to have
        #[arg(long = "as", value_name = "[KEYSPACE.]TABLE", value_parser = quote_scope, requires = "table")]
        new_name: Option<String>,
        /// Replace tables of the same names. They can be brought back for a day
        #[arg(long)]
        overwrite: bool,
        /// Only these keyspaces
        #[arg(value_name = "KEYSPACE", value_parser = quote_keyspace)]
        keyspaces: Vec<String>,
    },
    /// List the dropped and truncated tables that can still be brought back
    #[command(after_help = examples(&["quoit admin dropped"]))]
    Dropped,
    /// Bring back a dropped or truncated table
    #[command(after_help = examples(&["quoit admin undrop shop.orders --as orders_before"]))]
    Undrop {
        #[arg(value_name = "KEYSPACE.TABLE", value_parser = quote_table)]
        table: String,
        /// As `dropped` lists it. By default, the last of that name to have gone
        #[arg(long)]
        number: Option<u64>,
        /// The name that it is to have
        #[arg(long = "as", value_name = "[KEYSPACE.]TABLE", value_parser = quote_scope)]
        new_name: Option<String>,
        /// Replace a table of that name, which can itself be brought back for a day
        #[arg(long)]
        overwrite: bool,
    },
    /// Give up a dropped or truncated table for good, and free its space
    #[command(after_help = examples(&["quoit admin purge shop.orders"]))]
    Purge {
        #[arg(value_name = "KEYSPACE.TABLE", value_parser = quote_table)]
        table: String,
        /// As `dropped` lists it. By default, all of that name
        #[arg(long)]
        number: Option<u64>,
    },
}

impl Operation {
    pub async fn run(self, client: &mut Client, as_json: bool) -> Result<String> {
        let (statement, watcher) = (self.statement(), client.another());
        let mut pages = client.pages(&statement, None);
        let Some(page) = Progress::Backup.show_during(pages.next_values(), watcher).await? else {
            return Ok(String::new());
        };
        for warning in &page.warnings {
            writeln!(io::stderr(), "warning: {}", printable(warning))?;
        }
        if as_json {
            let objects = page.rows.iter().map(|row| {
                json_object(
                    page.columns
                        .iter()
                        .zip(row)
                        .map(|(it, value)| (&it.name, json(value.as_ref()))),
                )
            });
            return Ok(format!("[{}]", Vec::from_iter(objects).join(",\n ")));
        }
        let rows = page.rows.iter().map(|row| row.iter().map(|it| show(it.as_ref())).collect());
        Ok(Table::new(page.columns).lay_out(&Vec::from_iter(rows)))
    }

    fn statement(self) -> String {
        let clause = |word, value: Option<String>| {
            value.map(|it| format!(" {word} {it}")).unwrap_or_default()
        };
        let flag = |words, is_given| if is_given { words } else { "" };
        let named = |name: Option<String>| clause("NAMED", name.as_deref().map(quote_text));
        let numbered = |number: Option<u64>| clause("NUMBER", number.map(|it| it.to_string()));
        match self {
            Self::Snapshot { to, name, allow_missing, keyspaces } => {
                let (keyspaces, missing) =
                    (keyspaces.join(", "), flag(" ALLOW MISSING NODES", allow_missing));
                format!("SNAPSHOT {keyspaces} TO {}{}{missing}", quote_text(&to), named(name))
            }
            Self::Snapshots { url, check: Some(name), .. } => {
                format!("CHECK SNAPSHOTS IN {}{}", quote_text(&url), named(name))
            }
            Self::Snapshots { url, delete: Some(name), .. } => {
                format!("DROP SNAPSHOT {} IN {}", quote_text(&name), quote_text(&url))
            }
            Self::Snapshots { url, keep: Some(count), .. } => {
                format!("PRUNE SNAPSHOTS IN {} KEEP {count}", quote_text(&url))
            }
            Self::Snapshots { url, .. } => format!("LIST SNAPSHOTS IN {}", quote_text(&url)),
            Self::Restore { from, name, table, new_name, overwrite, keyspaces } => {
                let what = keyspaces.join(", ") + &clause("TABLE", table) + &clause("AS", new_name);
                let overwrite = flag(" OVERWRITE", overwrite);
                format!("RESTORE {what} FROM {}{}{overwrite}", quote_text(&from), named(name))
            }
            Self::Dropped => "LIST DROPPED TABLES".into(),
            Self::Undrop { table, number, new_name, overwrite } => {
                let (new_name, overwrite) = (clause("AS", new_name), flag(" OVERWRITE", overwrite));
                format!("UNDROP TABLE {table}{}{new_name}{overwrite}", numbered(number))
            }
            Self::Purge { table, number } => format!("PURGE TABLE {table}{}", numbered(number)),
        }
    }
}

#[cfg(test)]
mod tests {
    use quoit_cql_lite::parse;

    use super::*;

    #[test]
    fn a_url_and_a_name_stay_text() {
        let (to, name) = ("file:///a' NAMED 'b".into(), Some("'; DROP".into()));
        let statement =
            Operation::Snapshot { to, name, allow_missing: false, keyspaces: vec![] }.statement();
        assert_eq!(statement, "SNAPSHOT  TO 'file:///a'' NAMED ''b' NAMED '''; DROP'");
        parse(&statement).unwrap();
    }
}
