use quoit_model::Consistency::{LocalSerial, Quorum, Serial};
use quoit_query::{Error, Parameters};

use crate::database::Database;

const TABLE: &str = "t (p int, c int, v int, is_end boolean, PRIMARY KEY (p, c))";

#[tokio::test(start_paused = true)]
async fn a_serial_read_names_one_partition() {
    let database = Database::with_table(3, TABLE).await;
    database.write(0, Quorum, "UPDATE t SET v = 7 WHERE p IN (0, 1) AND c = 0").await;
    for level in [Serial, LocalSerial] {
        assert_eq!(database.read(1, level, "SELECT v FROM t WHERE p IN (0, 0)").await, [["7"]]);
        assert!(database.read(1, level, "SELECT v FROM t WHERE p IN ()").await.is_empty());
        for text in ["SELECT v FROM t", "SELECT v FROM t WHERE p IN (0, 1)"] {
            let outcome = database.run(1, text, &Parameters::new(level)).await;
            assert!(matches!(outcome, Err(Error::Invalid(it)) if it.contains("one partition")));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_page_is_one_read_however_few_of_its_rows_count() {
    let database = Database::with_table(3, TABLE).await;
    let between = Vec::from_iter((1..200).map(|row| row.to_string())).join(", ");
    let ends = "UPDATE t SET v = 0, is_end = true WHERE p = 0 AND c IN (0, 200)";
    database.write(0, Quorum, ends).await;
    database
        .write(0, Quorum, &format!("UPDATE t SET v = 0 WHERE p = 0 AND c IN ({between})"))
        .await;

    let writes = async {
        for value in 1..=20 {
            let set =
                |row| format!("UPDATE t SET v = {value} WHERE p = 0 AND c = {row} IF EXISTS;");
            let batch = format!("BEGIN BATCH {} {} APPLY BATCH", set(0), set(200));
            database.write(0, Quorum, &batch).await;
        }
    };
    let reads = async {
        let text = "SELECT v FROM t WHERE p = 0 AND is_end = true LIMIT 2 ALLOW FILTERING";
        let mut seen = Vec::new();
        while seen.last().is_none_or(|value| value != "20") {
            let ends = database.read(1, Serial, text).await.concat();
            assert_eq!(ends[0], ends[1]);
            seen.push(ends[0].clone());
        }
        seen.dedup();
        assert!(seen.len() > 1, "no read came between the writes");
    };
    tokio::join!(writes, reads);
}

#[tokio::test(start_paused = true)]
async fn a_serial_read_does_not_see_a_row_that_has_lost_its_last_version() {
    let database =
        Database::with_table(3, "t (p int, c int, f family<int>, PRIMARY KEY (p, c))").await;
    database.write(0, Quorum, "UPDATE t SET f['a'] = 1 WHERE p = 0 AND c IN (0, 1)").await;
    database.write(0, Quorum, "DELETE f['a'] FROM t WHERE p = 0 AND c = 0").await;
    assert_eq!(database.read(1, Serial, "SELECT c FROM t WHERE p = 0").await, [["1"]]);
}
