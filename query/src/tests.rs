//! Statements against tables in memory.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU32};

use futures::executor::block_on;
use quoit_cql_lite::plan::{Action, Plan};
use quoit_cql_lite::{Context, parse, plan};
use quoit_model::data::{Actor, Author, Run, Update, merge_runs};
use quoit_model::key::KeyRange;
use quoit_model::schema::Schema;
use quoit_model::value::{Type, serialize_list};
use quoit_model::{Consistency, Generation, Origin};

use crate::binding::Bindings;
use crate::functions::Surroundings;
use crate::select::{self, Sight, Source};
use crate::write::{Changes, Updates};
use crate::{Error, Outcome, Parameters, Rows, Value};

/// One keyspace, with one table.
#[derive(Default)]
pub(crate) struct Database {
    pub schema: Schema,
    /// Whether it is read by a role that has only families.
    pub has_only_families: bool,
    data: Run,
    clock: Clock,
}

#[derive(Default)]
pub(crate) struct Clock {
    seconds: AtomicU32,
    promised: AtomicU32,
    ticks: AtomicI64,
}

impl Surroundings for Clock {
    fn unix_seconds(&self) -> u32 {
        self.seconds.load(Relaxed)
    }

    fn acceptance_time(&self) -> u32 {
        self.unix_seconds().max(self.promised.load(Relaxed))
    }

    fn next_timestamp(&self) -> (i64, Origin) {
        (self.ticks.fetch_add(1, Relaxed), Origin(1))
    }

    fn random(&self) -> [u8; 16] {
        [7; 16]
    }
}

impl Database {
    pub fn with(script: &str) -> Self {
        let mut database = Self::default();
        database.script("CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy'}");
        database.script(script);
        database
    }

    pub fn script(&mut self, script: &str) {
        for text in script.split(';') {
            self.run(text, &Parameters::new(Consistency::One)).expect(text);
        }
    }

    pub fn plan(&self, text: &str) -> Result<Plan, Error> {
        let system = &Schema::default();
        let context =
            Context { schema: &self.schema, system, keyspace: Some("k"), datacenters: &["a"] };
        Ok(plan(&parse(text)?, &context)?)
    }

    pub fn run(&mut self, text: &str, parameters: &Parameters) -> Result<Option<Rows>, Error> {
        let Plan { action, markers } = self.plan(text)?;
        let reserve = Default::default();
        let bindings = Bindings::new(&markers, parameters, &self.clock, &reserve)?;
        match action {
            Action::Define(definition) => {
                self.schema.apply(definition.change, &mut Generation(1)).unwrap()
            }
            Action::Write(write) if Updates::are_made_by(&write) => {
                let updates = Updates::new(&write, &bindings)?;
                for partition in &updates.keys.partitions {
                    let run = self.apply(updates.update(partition)?)?;
                    self.data = merge_runs([&self.data, &run], &KeyRange::all());
                }
            }
            Action::Write(write) => {
                let changes = Changes::new(&write, &bindings, None)?;
                for partition in &changes.keys.partitions {
                    self.data = merge_runs(
                        [&self.data, &changes.mutation(partition)?.run],
                        &KeyRange::all(),
                    );
                }
            }
            Action::Select(plan) => {
                let columns = Arc::new(crate::Columns::new("k", "t", plan.columns.clone()));
                let source = Source::Memory(vec![self.data.clone()]);
                let (budget, appetite) =
                    (select::Budget::new(1 << 20), select::Appetite::new(false));
                let room = select::Room::new(&budget, &appetite);
                let sight = if self.has_only_families { Sight::Families } else { Sight::Table };
                let run = select::run(&plan, &columns, &bindings, parameters, &source, room, sight);
                return Ok(rows_of(block_on(run)?));
            }
            other => panic!("{other:?}"),
        }
        Ok(None)
    }

    /// Does what a replica would.
    fn apply(&self, mut update: Update) -> Result<Run, Error> {
        let (actor, (timestamp, _)) = (Actor(1), self.clock.next_timestamp());
        let ranges = update.ranges_to_read(actor);
        let held = Vec::from_iter(ranges.iter().map(|range| merge_runs([&self.data], range)));
        let author =
            Author { actor, sequence: (timestamp as u64 + 1) << 16, timestamp, accepted_at: 0 };
        Ok(update.apply(&held, author).map_err(Error::invalid)?.run)
    }

    /// Reads every page.
    pub fn paged(&mut self, text: &str, page_size: Option<u32>) -> String {
        let (mut shown, mut state) = (Vec::new(), None);
        loop {
            let paging_state: Option<&[u8]> = state.as_deref();
            let parameters =
                Parameters { page_size, paging_state, ..Parameters::new(Consistency::One) };
            let rows = self.run(text, &parameters).expect(text).unwrap();
            assert!(page_size.is_none_or(|size| rows.count <= size));
            shown.extend(show(&rows));
            match rows.paging_state {
                None => return shown.join(" "),
                next => state = next,
            }
        }
    }

    #[track_caller]
    pub fn check(&mut self, text: &str, expected: &str) {
        for page_size in [None, Some(1), Some(2), Some(3)] {
            assert_eq!(self.paged(text, page_size), expected, "{text}, in pages of {page_size:?}");
        }
    }
}

fn rows_of(outcome: Outcome) -> Option<Rows> {
    match outcome {
        Outcome::Rows(rows) => Some(rows),
        Outcome::Warned(plain, _) => rows_of(*plain),
        _ => None,
    }
}

/// Each row as its values with commas, null as `-`.
pub(crate) fn show(rows: &Rows) -> Vec<String> {
    let mut rest = &rows.values[..];
    let mut value = |kind: &Type| {
        let length = i32::from_be_bytes(rest.split_off(..4).unwrap().try_into().unwrap());
        let Ok(length) = usize::try_from(length) else { return "-".to_owned() };
        let bytes = rest.split_off(..length).unwrap();
        match kind {
            Type::Int => i32::from_be_bytes(bytes.try_into().unwrap()).to_string(),
            Type::BigInt => i64::from_be_bytes(bytes.try_into().unwrap()).to_string(),
            _ => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
        }
    };
    let mut row =
        || rows.columns.specs.iter().map(|spec| value(&spec.kind)).collect::<Vec<_>>().join(",");
    (0..rows.count).map(|_| row()).collect()
}

/// By token, the partitions come in the order 1, 0, 2.
pub(crate) fn sample() -> Database {
    Database::with(
        "CREATE TABLE t (p int, c int, d int, s int STATIC, v int, PRIMARY KEY (p, c, d))
             WITH CLUSTERING ORDER BY (c ASC, d DESC);
         INSERT INTO t (p, s) VALUES (1, 7);
         UPDATE t SET s = 5, v = 9 WHERE p = 0 AND c IN (1, 3) AND d IN (1, 2);
         INSERT INTO t (p, c, d) VALUES (2, 2, 0)",
    )
}

#[test]
fn deletes_reach_cells_rows_ranges_and_partitions() {
    let mut database = sample();
    for (delete, left) in [
        ("DELETE v FROM t WHERE p = 0 AND c = 1 AND d = 1", "1,2,5 3,2,5 3,1,5"),
        ("DELETE FROM t WHERE p = 0 AND c = 3 AND d >= 2", "1,2,5 3,1,5"),
        ("DELETE FROM t WHERE p = 0 AND c = 1 AND d = 2", "3,1,5"),
        ("DELETE FROM t WHERE p = 0 AND c > 0", "-,-,5"),
        ("DELETE FROM t WHERE p = 0", ""),
    ] {
        database.script(delete);
        database.check("SELECT c, d, s FROM t WHERE p = 0", left);
    }
}

#[test]
fn cells_expire_and_keys_keep_their_spelling() {
    let mut database = Database::with(
        "CREATE TABLE t (p int, c decimal, v int, w int, PRIMARY KEY (p, c)) WITH default_time_to_live = 10;
         UPDATE t USING TTL 0 AND TIMESTAMP -5 SET w = 2 WHERE p = 1 AND c = 1.0;
         INSERT INTO t (p, c, v) VALUES (1, 1.00, 3)",
    );
    let text = "SELECT c, v, ttl(v), ttl(w), writetime(w) FROM t WHERE p = 1 AND c = 1";
    database.clock.seconds.store(4, Relaxed);
    database.check(text, "0000000264,3,6,-,-5");
    database.clock.seconds.store(10, Relaxed);
    database.check(text, "0000000264,-,-,-,-5");
}

#[test]
fn bound_values_are_checked() {
    let mut database = sample();
    let mut run = |text: &str, names: &[&str], values: &[Value]| {
        let parameters = Parameters { names, values, ..Parameters::new(Consistency::One) };
        database.run(text, &parameters).map(|rows| rows.as_ref().map(show))
    };
    let zero = Value::Bytes(&[0; 4]);
    let update = "UPDATE t SET s = :s WHERE p = :p";
    for values in
        [&[zero][..], &[zero, Value::Null], &[zero, Value::Unset], &[Value::Bytes(&[1]), zero]]
    {
        assert!(matches!(run(update, &[], values), Err(Error::Invalid(_))), "{values:?}");
    }
    for (value, left) in [(Value::Unset, "5"), (Value::Null, "-")] {
        run(update, &["p", "s"], &[zero, value]).unwrap();
        assert_eq!(run("SELECT DISTINCT s FROM t WHERE p = 0", &[], &[]).unwrap().unwrap(), [left]);
    }
    let list = serialize_list((0..2000i32).map(i32::to_be_bytes));
    let error =
        run("SELECT * FROM t WHERE p IN ? AND c IN ? AND d IN ?", &[], &[Value::Bytes(&list); 3]);
    assert!(error.unwrap_err().to_string().contains("multiply"));
}

#[test]
fn values_that_would_multiply_or_take_too_long_are_refused() {
    let mut database = Database::with("CREATE TABLE t (k blob, d decimal, PRIMARY KEY (k, d))");
    let large = vec![1; 1 << 20];
    let parameters = Parameters {
        values: &[Value::Bytes(&large)],
        names: &["a"],
        ..Parameters::new(Consistency::One)
    };
    for (restriction, cause) in [
        (format!("k IN ({}:a)", ":a,".repeat(40)), "add up"),
        ("k = 0x01 AND d > :a".into(), "a decimal may"),
    ] {
        let error = database
            .run(&format!("SELECT * FROM t WHERE {restriction}"), &parameters)
            .err()
            .unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_clock_that_was_set_back_dates_no_delete_before_what_its_node_has_promised() {
    for delete in ["DELETE FROM t WHERE p = 1", "UPDATE t SET v = null WHERE p = 1"] {
        let mut database = Database::with("CREATE TABLE t (p int PRIMARY KEY, v int)");
        database.clock.promised.store(500, Relaxed);
        database.script(delete);
        assert_eq!(database.data.first_accepted_delete(), Some(500), "{delete}");
    }
}

#[test]
fn a_row_that_is_too_large_is_named_and_can_be_deleted() {
    let mut database = Database::with(
        "CREATE TABLE t (p int, q text, c int, m map<int, blob>, PRIMARY KEY ((p, q), c))
             WITH CLUSTERING ORDER BY (c DESC);
         INSERT INTO t (p, q, c) VALUES (1, 'x', 2); INSERT INTO t (p, q, c) VALUES (1, 'x', 3)",
    );
    let (row, large) = ("p = 1 AND q = 'x' AND c = 2", vec![0; 12 << 20]);
    let plain = Parameters::new(Consistency::One);
    for key in 0..5 {
        let parameters = Parameters { values: &[Value::Bytes(&large)], ..plain };
        database.run(&format!("UPDATE t SET m[{key}] = ? WHERE {row}"), &parameters).unwrap();
    }
    database.script("ALTER TABLE t DROP m");
    let error = database.run("SELECT c FROM t", &plain).err().unwrap().to_string();
    assert!(error.ends_with(r#"primary key is {"p": 1, "q": "x", "c": 2}"#), "{error}");
    database.script(&format!("DELETE FROM t WHERE {row}"));
    assert_eq!(database.paged("SELECT c FROM t", None), "3");
}
