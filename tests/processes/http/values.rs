//! What goes in by one door comes out the same by the other.

use serde_json::json;

use super::{Http, encode};
use crate::cluster::Cluster;
use crate::wire::{RESULT, Wire, query};

/// A type, and a value in CQL and in JSON.
const VALUES: &[(&str, &str, &str)] = &[
    ("ascii", "'a\"\\'", r#""a\"\\""#),
    ("bigint", "9223372036854775807", "9223372036854775807"),
    ("bigint", "-9223372036854775808", "-9223372036854775808"),
    ("blob", "0x00cafe", r#""0x00cafe""#),
    ("blob", "0x", r#""0x""#),
    ("boolean", "true", "true"),
    ("date", "'2024-02-29'", r#""2024-02-29""#),
    ("date", "0", r#""-5877641-06-23""#),
    ("decimal", "0.12345678901234567890123456780", "0.12345678901234567890123456780"),
    ("decimal", "1e400", "1E+400"),
    ("double", "NaN", r#""NaN""#),
    ("double", "-Infinity", r#""-Infinity""#),
    ("double", "-0.0", "-0.0"),
    ("double", "1.7976931348623157e308", "1.7976931348623157E308"),
    ("duration", "1y2mo3d4ns", r#""1y2mo3d4ns""#),
    ("float", "NaN", r#""NaN""#),
    ("float", "0.1", "0.1"),
    ("inet", "'2001:db8::1'", r#""2001:db8:0:0:0:0:0:1""#),
    ("int", "-2147483648", "-2147483648"),
    ("int", "blob_as_int(0x)", r#""""#),
    ("smallint", "32767", "32767"),
    ("text", "''", r#""""#),
    ("text", "'a/b%2F?#+ 🦀\n'", r#""a/b%2F?#+ 🦀\n""#),
    ("time", "'23:59:59.999999999'", r#""23:59:59.999999999""#),
    ("timestamp", "1709213454234", r#""2024-02-29 13:30:54.234Z""#),
    ("timestamp", "9223372036854775807", r#""+292278994-08-17 07:12:55.807Z""#),
    (
        "timeuuid",
        "13814000-1dd2-11b2-8080-808080808080",
        r#""13814000-1dd2-11b2-8080-808080808080""#,
    ),
    ("tinyint", "-128", "-128"),
    ("uuid", "00000000-0000-4000-8000-00000000cafe", r#""00000000-0000-4000-8000-00000000cafe""#),
    ("varint", "-123456789012345678901234567890", "-123456789012345678901234567890"),
    ("list<double>", "[NaN, 1.5, NaN]", r#"["NaN",1.5,"NaN"]"#),
    ("set<text>", "{'', 'a'}", r#"["","a"]"#),
    ("map<decimal, blob>", "{1.10: 0x01}", r#"{"1.10":"0x01"}"#),
    ("frozen<map<frozen<list<text>>, int>>", "{['a']: 1}", r#"{"[\"a\"]":1}"#),
    ("frozen<list<int>>", "[]", "[]"),
    ("tuple<bigint, text, float>", "(9007199254740993, null, 1)", "[9007199254740993,null,1.0]"),
    ("vector<float, 2>", "[0.5, Infinity]", r#"[0.5,"Infinity"]"#),
    ("frozen<place>", "{city: 'Oslo', \"Zip\": 150}", r#"{"city":"Oslo","\"Zip\"":150}"#),
    ("family<bigint>", "{'a/b': 9007199254740993}", r#"{"a/b":9007199254740993}"#),
];

async fn native(wire: &mut Wire, cql: &str) -> Vec<u8> {
    wire.send(&query(0, cql)).await;
    let reply = wire.receive().await.unwrap();
    assert_eq!(reply.opcode, RESULT, "{cql}: {}", String::from_utf8_lossy(&reply.body));
    reply.body
}

#[tokio::test]
async fn every_type_is_the_same_through_both_doors() {
    let cluster = Cluster::with_tables(1, 1, &[]).await;
    let (http, wire) = (Http::of(&cluster, 0), &mut Wire::open(cluster.address(0)).await);
    native(wire, "CREATE TYPE test.place (city text, \"Zip\" int)").await;
    for (index, (kind, literal, json)) in VALUES.iter().enumerate() {
        let (table, rows) =
            (format!("test.t{index}"), format!("/v1/keyspaces/test/tables/t{index}/rows"));
        native(wire, &format!("CREATE TABLE {table} (k int PRIMARY KEY, v {kind})")).await;
        native(wire, &format!("INSERT INTO {table} (k, v) VALUES (0, {literal})")).await;
        let read = http.send(&format!("GET {rows}/0"), &[], "").is(200).body;
        assert!(read.contains(&format!(r#""rows":[{{"k":0,"v":{json}}}]"#)), "{kind}: {read}");

        http.send(&format!("PUT {rows}/1"), &[], format!(r#"{{"v": {json}}}"#)).is(204);
        http.send(&format!("POST {rows}"), &[], format!(r#"[{{"k": 2, "v": {json}}}]"#)).is(200);
        let insert = format!("INSERT INTO {table} (k, v) VALUES (3, ?)");
        http.send("POST /v1/cql", &[], format!(r#"{{"query": "{insert}", "values": [{json}]}}"#))
            .is(200);
        let select = |key| format!("SELECT v FROM {table} WHERE k = {key}");
        let expected = native(wire, &select(0)).await;
        for key in 1..=3 {
            assert_eq!(native(wire, &select(key)).await, expected, "{kind} {json}, way {key}");
        }

        let is_unfrozen = ["list", "set", "map", "family"].iter().any(|it| kind.starts_with(it));
        if !is_unfrozen && *kind != "duration" {
            native(wire, &format!("CREATE TABLE {table}k (k int, c {kind}, PRIMARY KEY (k, c))"))
                .await;
            let key = encode(&serde_json::from_str(json).unwrap_or(json.to_string()));
            http.send(&format!("PUT {}/0/{key}", rows.replace("/rows", "k/rows")), &[], "{}")
                .is(204);
            let found = native(wire, &format!("SELECT c FROM {table}k WHERE k = 0")).await;
            // The value follows the columns' description, which ends with the count of rows.
            let value = |body: &[u8]| {
                let count = body.windows(4).skip(12).position(|it| it == [0, 0, 0, 1]).unwrap();
                body[12 + count..].to_vec()
            };
            assert_eq!(value(&found), value(&expected), "{kind} {json}, as a key");
        }
    }
}

#[tokio::test]
async fn a_counter_is_changed_by_a_statement_and_read_as_a_row() {
    let cluster = Cluster::with_tables(1, 1, &["t (k int PRIMARY KEY, n counter)"]).await;
    let http = Http::of(&cluster, 0);
    let add = json!({"query": "UPDATE test.t SET n = n + ? WHERE k = 1", "values": [i64::MAX]});
    http.send("POST /v1/cql", &[], add.to_string()).is(200);
    assert_eq!(http.rows("GET", "/1", "").json()["rows"], json!([{"k": 1, "n": i64::MAX}]));
    http.rows("PUT", "/1", r#"{"n": 1}"#).fails(400, "invalid");
    let read = cluster.client(0).await.rows::<(i64,)>("SELECT cast(n AS bigint) FROM test.t").await;
    assert_eq!(read.unwrap(), [(i64::MAX,)]);
}

#[tokio::test]
async fn what_looks_like_cql_or_html_stays_text() {
    let odd = r#"v" FROM t; --,:"#;
    let column = format!("\"{}\"", odd.replace('"', "\"\""));
    let table = format!("t (k text PRIMARY KEY, {column} text, f family<text>)");
    let cluster = Cluster::with_tables(1, 1, &[&table]).await;
    let (http, mut client) = (Http::of(&cluster, 0), cluster.client(0).await);
    http.rows("PUT", "/bystander", "{}").is(204);
    let texts = [
        "'; DROP TABLE test.t; --",
        "x' OR k > '",
        "?",
        "null",
        "<script>a()</script>",
        "%2F/",
        "..",
    ];
    for text in texts {
        let (key, row) =
            (format!("/{}", encode(text)), json!({"k": text, odd: text, "f": {text: text}}));
        http.rows("PUT", &key, &row.to_string()).is(204);
        let columns = encode(&format!("k,{column},f:'{}'", text.replace('\'', "''")));
        let reply = http.rows("GET", &format!("{key}?columns={columns}"), "");
        assert!(reply.head.contains("application/json") && reply.head.contains("nosniff"));
        assert_eq!(reply.json()["rows"], json!([row]));
        let select = format!("SELECT {column} FROM test.t WHERE k = $${text}$$");
        assert_eq!(client.rows::<(String,)>(&select).await.unwrap(), [(text.into(),)]);

        http.rows("GET", &format!("?columns={}", encode(text)), "").fails(400, "invalid");
        http.rows("PUT", &format!("{key}?ttl={}", encode(text)), "{}").fails(400, "invalid");
        http.rows("PUT", &key, &json!({text: 1}).to_string()).fails(400, "invalid");
        http.send(&format!("POST /v1/admin/flush?keyspace={}", encode(text)), &[], "")
            .fails(404, "no_keyspace");
        http.rows("DELETE", &key, "").is(204);
        assert_eq!(http.count(), 1);
    }
}

#[tokio::test]
async fn no_name_hides_a_value() {
    let table = r#"t (k int PRIMARY KEY, "json" map<text, int>, "distinct" family<int>)"#;
    let cluster = Cluster::with_tables(1, 1, &[table]).await;
    let http = Http::of(&cluster, 0);
    http.rows("PUT", "/1", r#"{"json": {"a": 1, "b": 2}, "distinct": {"a": 1}}"#).is(204);
    for name in ["json", "distinct"] {
        let page = http.rows("GET", &format!("/1?columns={name}:a"), "").is(200).json();
        assert_eq!(page["rows"], json!([{name: {"a": 1}}]));
    }
    let twins = json!({"query": "SELECT k, json[?], json[?] FROM test.t", "values": ["a", "b"]});
    let refusal = http.send("POST /v1/cql", &[], twins.to_string()).fails(400, "invalid");
    assert!(refusal["detail"].to_string().contains("with AS"), "{refusal}");
}
