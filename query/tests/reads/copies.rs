use std::sync::Arc;

use quoit_model::Consistency::One;
use quoit_query::{Client, Error, Parameters};

use crate::database::{Database, values};

#[tokio::test(start_paused = true)]
async fn a_threads_own_plan_follows_the_schema_as_the_shared_one_does() {
    let database = Database::with_table(1, "t (p int PRIMARY KEY, v int)").await;
    database.write(0, One, "INSERT INTO t (p, v) VALUES (1, 2)").await;
    let (engine, client) = (&database.engines[0], Client::local(quoit_query::Asker::Anyone));
    let prepare = || engine.prepare("SELECT * FROM k.t WHERE p = 1", client).unwrap();
    let shared = prepare();
    let run = async || {
        let prepared = engine.prepared(&shared.id)?;
        engine.execute(&prepared, &Parameters::new(One), client).await.map(|it| values(&it))
    };
    assert!((0..1000).any(|_| !Arc::ptr_eq(&engine.prepared(&shared.id).unwrap(), &shared)));
    assert_eq!(run().await.unwrap(), [["1", "2"]]);

    database.write(0, One, "TRUNCATE t").await;
    assert!(run().await.unwrap().is_empty());

    database.write(0, One, "ALTER TABLE t ADD w int").await;
    database.write(0, One, "INSERT INTO t (p, w) VALUES (1, 3)").await;
    assert!(matches!(run().await, Err(Error::Unprepared(_))));
    prepare();
    assert_eq!(run().await.unwrap(), [["1", "null", "3"]]);
}
