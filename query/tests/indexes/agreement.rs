//! Two tables take the same random writes, and only one has indexes. Their answers must agree.
//!
//! Timestamps tie and arrive out of order, values expire, replicas miss writes, and stale postings
//! are cleaned away in between.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tokio::time::sleep;

use crate::database::{Database, SECOND};

const COLUMNS: &str = "(p int, q int, c int, d int, s int STATIC, v int, n bigint, l list<int>, \
    t set<int>, m map<int, int>, f frozen<list<int>>, PRIMARY KEY ((p, q), c, d)) \
    WITH CLUSTERING ORDER BY (c DESC, d ASC)";

/// Each index, and the filters that it serves. A `?` stands for a small number.
const INDEXES: [(&str, &[&str]); 11] = [
    ("(q) USING 'sai'", &["q = ?", "q > ?"]),
    ("(c)", &["c = ?"]),
    ("(d) USING 'sai'", &["d = ?", "d <= ?"]),
    ("(s) USING 'sai'", &["s = ?", "s >= ?"]),
    ("(v)", &["v = ?", "v = ?", "v = ? AND p = ? AND q = ?"]),
    ("(n) USING 'sai'", &["n = ?", "n < ?", "n > ? AND n <= ?", "n >= ? AND p = ? AND q = ?"]),
    ("(l)", &["l CONTAINS ?"]),
    ("(t)", &["t CONTAINS ?"]),
    ("(keys(m))", &["m CONTAINS KEY ?"]),
    ("(entries(m))", &["m[?] = ?"]),
    ("(full(f))", &["f = [?]"]),
];

const WRITES: [&str; 16] = [
    "INSERT INTO @ (p, q, c, d, v, n) VALUES (?, ?, ?, ?, ?, ?) USING # AND ~",
    "UPDATE @ USING # AND ~ SET v = ?, f = [?] WHERE $",
    "UPDATE @ USING # SET v = ?, n = ? WHERE $",
    "UPDATE @ USING # AND ~ SET n = ?, s = ? WHERE $",
    "UPDATE @ USING # AND ~ SET s = ? WHERE p = ? AND q = ?",
    "UPDATE @ USING # AND ~ SET l = l + [?, ?], t = t + {?} WHERE $",
    "UPDATE @ USING # AND ~ SET l = [?], t = {?, ?} WHERE $",
    "UPDATE @ USING # AND ~ SET m[?] = ? WHERE $",
    "UPDATE @ USING # SET m = {?: ?} WHERE $",
    "UPDATE @ USING # SET t = t - {?}, m = m - {?} WHERE $",
    "DELETE v, l FROM @ USING # WHERE $",
    "DELETE n, f FROM @ USING # WHERE $",
    "DELETE s FROM @ USING # WHERE p = ? AND q = ?",
    "DELETE FROM @ USING # WHERE $",
    "DELETE FROM @ USING # WHERE p = ? AND q = ? AND c > ?",
    "DELETE FROM @ USING # WHERE p = ? AND q = ?",
];

/// A `%` stands for the filter.
const READS: [&str; 9] = [
    "SELECT p, q, c, d, s, v FROM @ WHERE %",
    "SELECT p, q, c, d, n FROM @ WHERE %",
    "SELECT p, q, c, d FROM @ WHERE % LIMIT 3",
    "SELECT p, q, c, d, s FROM @ WHERE % PER PARTITION LIMIT 2",
    "SELECT count(*), sum(s), sum(v) FROM @ WHERE %",
    "SELECT p, q, c, count(*) FROM @ WHERE % GROUP BY p, q, c",
    "SELECT p, q, c, d FROM @ WHERE % AND token(p, q) > -?000000000000000000",
    "SELECT p, q, c, d FROM @ WHERE % AND m CONTAINS ?",
    "SELECT p, q, c, d, s FROM @ WHERE % AND l CONTAINS ?",
];

struct Trial {
    database: Database,
    random: SmallRng,
    step: i64,
}

impl Trial {
    fn fill_in(&mut self, template: &str) -> String {
        let Self { random, step, .. } = self;
        let template = template.replace('$', "p = ? AND q = ? AND c = ? AND d = ?");
        let letters = template.chars().map(|letter| match letter {
            '?' => random.random_range(0..3).to_string(),
            '#' => format!("TIMESTAMP {}", *step / 40 + random.random_range(0..4)),
            '~' => format!("TTL {}", [0, 0, 500, 1500].choose(random).unwrap()),
            letter => letter.to_string(),
        });
        letters.collect()
    }

    /// Has any node coordinate, while another may be down.
    fn shuffle(&mut self) {
        let size = self.database.cluster.nodes.len();
        let [through, down] = [(); 2].map(|()| self.random.random_range(0..size));
        self.database.through = through;
        self.database.cluster.mark_down(Some(down).filter(|&it| it != through).as_slice());
    }

    async fn write(&mut self) {
        let template = WRITES.choose(&mut self.random).unwrap();
        let text = self.fill_in(template);
        for table in ["t", "plain"] {
            self.database.run(&text.replace('@', table)).await;
        }
    }

    /// Returns whether anything was found.
    async fn compare(&mut self, seed: u64) -> bool {
        let filter = INDEXES.choose(&mut self.random).unwrap().1.choose(&mut self.random).unwrap();
        let template = READS.choose(&mut self.random).unwrap().replace('%', filter);
        let text = self.fill_in(&template) + " ALLOW FILTERING";
        let size = *[None, Some(1), Some(4)].choose(&mut self.random).unwrap();
        let found = self.database.try_read(&text.replace('@', "t"), size).await.expect(&text);
        let scanned = self.database.read(&text.replace('@', "plain")).await;
        assert_eq!(found, scanned, "seed {seed}, step {}: {text}, by {size:?}", self.step);
        found.len() > 2
    }

    async fn disturb(&mut self) {
        let database = &mut self.database;
        database.cluster.mark_down(&[]);
        match self.random.random_range(0..12) {
            0 => database.power_cycle().await,
            1 => {
                for index in &database.table().indexes {
                    database.compact(index.generation).await;
                }
            }
            2 | 3 => {
                let number = self.random.random_range(0..INDEXES.len());
                database.run(&format!("DROP INDEX i{number}")).await;
                database.run(&create(number)).await;
            }
            4 | 5 => {
                database.cluster.machines.iter().for_each(|it| it.shift_clock(200_000_000));
                database.raise_horizon().await;
            }
            _ => sleep(SECOND + SECOND / 10).await,
        }
    }
}

fn create(number: usize) -> String {
    format!("CREATE INDEX i{number} ON t {}", INDEXES[number].0)
}

#[tokio::test(start_paused = true)]
async fn an_index_agrees_with_a_scan() {
    for (seed, size, steps) in [(0, 1, 400), (1, 4, 100)] {
        let database = Database::start(size, seed).await;
        for table in ["t", "plain"] {
            database.run(&format!("CREATE TABLE {table} {COLUMNS}")).await;
        }
        for number in 0..INDEXES.len() {
            database.run(&create(number)).await;
        }
        let (mut trial, mut hits) =
            (Trial { database, random: SmallRng::seed_from_u64(seed), step: 0 }, 0);
        for step in 0..steps {
            trial.step = step;
            trial.shuffle();
            trial.write().await;
            trial.shuffle();
            hits += i64::from(trial.compare(seed).await);
            if step % 20 == 19 {
                trial.disturb().await;
            }
        }
        assert!(hits > steps / 8, "only {hits} lookups found rows");
    }
}

#[tokio::test(start_paused = true)]
async fn a_range_with_many_matches_agrees_with_a_scan() {
    let database = Database::start(1, 0).await;
    database.fill(70).await;
    let query = |filter| format!("SELECT p, c FROM t WHERE {filter} ALLOW FILTERING");
    let filters = ["v >= 0", "v > 3 AND v < 40", "v > 65", "v < 30 LIMIT 150"];
    let mut scans = Vec::new();
    for filter in filters {
        scans.push(database.read(&query(filter)).await);
    }
    database.run("CREATE INDEX ON t (v) USING 'sai'").await;
    for (filter, scanned) in filters.into_iter().zip(scans) {
        for size in [None, Some(999)] {
            let found = database.try_read(&query(filter), size).await.unwrap();
            assert!(found == scanned, "{filter}, by {size:?}");
        }
    }
}
