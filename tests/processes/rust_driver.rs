//! What `checks/test_languages.py` asks of the other drivers, asked of the Rust one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::TryStreamExt;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::response::PagingState;
use scylla::statement::Statement;
use scylla::value::CqlValue::{self, *};
use scylla::value::{
    Counter as Count, CqlDate, CqlDecimal, CqlDuration, CqlTime, CqlTimestamp, CqlVarint, Row,
};

use crate::cluster::{Cluster, create_keyspace, rows};
use crate::support::{ADMIN_PASSWORD, PATIENCE};

const SCHEMA: &str = include_str!("../../checks/drivers/schema.cql");
const INSERT_NUMBER: &str = "INSERT INTO numbers (p, c) VALUES (?, ?)";

#[tokio::test]
async fn types_paging_and_a_restart() {
    let mut cluster = Cluster::secured(3);
    cluster.start_all().await;
    let driver = connect(&cluster).await.unwrap();
    driver.query_unpaged(create_keyspace(3), ()).await.unwrap();
    driver.use_keyspace("test", false).await.unwrap();
    for cql in SCHEMA.trim_end().split_terminator(';') {
        driver.query_unpaged(cql, ()).await.unwrap();
    }
    round_trip(&driver).await;
    page(&driver).await;
    kinds_of_table(&driver).await;

    let insert = driver.prepare(INSERT_NUMBER).await.unwrap();
    let select = driver.prepare("SELECT c FROM numbers WHERE p = ?").await.unwrap();
    let local = driver.prepare("SELECT host_id FROM system.local").await.unwrap();
    let mut key = 0;
    let mut be_served_by = async |nodes: usize| {
        let (mut answered, least) = (HashSet::new(), key + 20);
        while answered.len() < nodes || key < least {
            key += 1;
            driver.execute_unpaged(&insert, (key, -key)).await.unwrap();
            let found = driver.execute_unpaged(&select, (key,)).await.unwrap();
            assert_eq!(rows::<(i32,)>(found), [(-key,)]);
            for _ in 0..3 {
                let node = driver.execute_unpaged(&local, ()).await.unwrap();
                answered.extend(rows::<(uuid::Uuid,)>(node));
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, be_served_by(3)).await.unwrap();
    cluster.kill(&[0]);
    cluster.settle().await;
    tokio::time::timeout(PATIENCE, be_served_by(2)).await.unwrap();
    cluster.start(&[0]).await;
    tokio::time::timeout(PATIENCE, be_served_by(3)).await.unwrap();
}

async fn connect(cluster: &Cluster) -> anyhow::Result<Session> {
    let mut roots = RootCertStore::empty();
    for authority in CertificateDer::pem_file_iter(cluster.path("ca.crt"))? {
        roots.add(authority?)?;
    }
    let tls = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder =
        SessionBuilder::new().user("admin", ADMIN_PASSWORD).tls_context(Some(Arc::new(tls)));
    Ok(builder.known_node_addr(cluster.address(0)).build().await?)
}

async fn round_trip(driver: &Session) {
    for (column, value) in values() {
        let insert = format!("INSERT INTO every_type (id, {column}) VALUES (1, ?)");
        driver.query_unpaged(insert, (&value,)).await.unwrap();
        let select = format!("SELECT {column} FROM every_type WHERE id IN (0, 1)");
        let found = rows::<Row>(driver.query_unpaged(select, ()).await.unwrap());
        let found = Vec::from_iter(found.into_iter().flat_map(|row| row.columns));
        assert_eq!(found, [Some(value.clone()), Some(value)], "{column}");
    }
}

async fn page(driver: &Session) {
    let insert = driver.prepare(INSERT_NUMBER).await.unwrap();
    for number in 0..100 {
        driver.execute_unpaged(&insert, (0, number)).await.unwrap();
    }
    let select = Statement::new("SELECT c FROM numbers WHERE p = 0").with_page_size(7);
    let first = driver.query_single_page(select.clone(), (), PagingState::start()).await.unwrap();
    assert_eq!(rows::<(i32,)>(first.0).len(), 7);
    let all = driver.query_iter(select, ()).await.unwrap().rows_stream::<(i32,)>().unwrap();
    let all: Vec<_> = all.map_ok(|(number,)| number).try_collect().await.unwrap();
    assert_eq!(all, Vec::from_iter(0..100));
}

async fn kinds_of_table(driver: &Session) {
    let run = async |cql| driver.query_unpaged(cql, ()).await.unwrap();
    let read_cart = "SELECT siblings(items), context() FROM carts WHERE id = 'ann'";
    let cart = async || rows::<(Vec<Vec<String>>, Vec<u8>)>(run(read_cart).await).remove(0);
    let (siblings, context) = cart().await;
    assert_eq!(siblings, [["eggs"], ["milk"]]);
    let merge = "UPDATE carts USING CONTEXT ? SET items = ? WHERE id = 'ann'";
    driver.query_unpaged(merge, (context, siblings.concat())).await.unwrap();
    assert_eq!(cart().await.0, [["eggs", "milk"]]);

    let page = run("SELECT anchor, versions(anchor['home']) FROM web WHERE site = 'a'").await;
    let (anchors, history) = rows::<(HashMap<String, String>, Vec<(i64, String)>)>(page).remove(0);
    assert_eq!(anchors, [("home".into(), "new".into())].into());
    assert_eq!(history, [(2, "new".into()), (1, "old".into())]);

    let count = "UPDATE hits SET total = total + ? WHERE site = 'a'";
    driver.query_unpaged(count, (Count(5),)).await.unwrap();
    assert_eq!(
        rows::<(Count,)>(run("SELECT total FROM hits WHERE site = 'a'").await),
        [(Count(5),)]
    );

    let claim = "INSERT INTO users (name, city) VALUES ('ann', 'Oslo') IF NOT EXISTS";
    assert_eq!(rows::<(bool,)>(run(claim).await), [(true,)]);
    let again = rows::<(bool, String, String)>(run(claim).await);
    assert_eq!(again, [(false, "ann".into(), "Oslo".into())]);
}

fn values() -> Vec<(&'static str, CqlValue)> {
    let text = |text: &str| Text(text.into());
    let fields = vec![("street".into(), Some(text("Main"))), ("number".into(), Some(Int(7)))];
    let place = UserDefinedType { keyspace: "test".into(), name: "place".into(), fields };
    let decimal = CqlDecimal::from_signed_be_bytes_slice_and_exponent(&(-3140i16).to_be_bytes(), 3);
    let varint = bigdecimal::num_bigint::BigInt::from(-10i128.pow(30)).to_signed_bytes_be();
    vec![
        ("c_ascii", Ascii("plain".into())),
        ("c_bigint", BigInt(i64::MIN)),
        ("c_blob", Blob(vec![0, 255])),
        ("c_boolean", Boolean(true)),
        ("c_date", Date(CqlDate((1 << 31) - 1))),
        ("c_decimal", Decimal(decimal)),
        ("c_double", Double(0.1)),
        ("c_duration", CqlValue::Duration(CqlDuration { months: 14, days: 3, nanoseconds: 4 })),
        ("c_float", Float(1.5)),
        ("c_inet", Inet([192, 0, 2, 1].into())),
        ("c_int", Int(i32::MAX)),
        ("c_smallint", SmallInt(i16::MIN)),
        ("c_text", text("日本語 🪁")),
        ("c_time", Time(CqlTime(1_000_000_002))),
        ("c_timestamp", Timestamp(CqlTimestamp(1_357_017_300_125))),
        ("c_timeuuid", Timeuuid("ffffffff-0000-11ee-8000-000000000001".parse().unwrap())),
        ("c_tinyint", TinyInt(i8::MIN)),
        ("c_uuid", Uuid("00000000-0000-4000-8000-000000000002".parse().unwrap())),
        ("c_varint", Varint(CqlVarint::from_signed_bytes_be(varint))),
        ("c_list", List(vec![Int(3), Int(1), Int(3)])),
        ("c_set", Set(vec![text("a"), text("b")])),
        ("c_map", Map(vec![(text("a"), Int(1)), (text("b"), Int(2))])),
        ("c_tuple", Tuple(vec![Some(Int(1)), Some(text("one"))])),
        ("c_nested", Map(vec![(text("home"), List(vec![place.clone()]))])),
        ("c_place", place),
        ("c_vector", Vector(vec![Float(0.5), Float(-1.0), Float(2.0)])),
    ]
}
