//! Grafts pieces of statements onto one another. Between them, the samples use the whole grammar.

use rand::prelude::*;

use super::{DEFINITIONS, plan_in, schema};

const ACCEPTED: &[&str] = &[
    "SELECT DISTINCT p, s AS a FROM k.t WHERE token(p) > -5 LIMIT ? -- why",
    "SELECT count(*), ttl(v) FROM t WHERE p IN (1, ?) AND c = :c AND (d >= 1) ORDER BY d DESC",
    "SELECT * FROM t /* all */ WHERE v < 3 ALLOW FILTERING",
    "SELECT JSON p, max(v) + 1, avg(CAST(v AS double)) FROM t GROUP BY p, c PER PARTITION LIMIT 2",
    "SELECT * FROM t WHERE p = 1 AND (c, d) IN ((1, 2), ?, (?, 3))",
    "SELECT * FROM t WHERE p = 1 AND (c, d) > (1, 2) AND (c) <= ?",
    "SELECT m['a'], m[?..'c'], s[..2], s[1..3], h.zip, (home){zip: k}.zip, (k) FROM n",
    "SELECT [k, 1], {k}, {k: l}, (k, l), -k * (k % 2), (tuple<int, text>)(1, ?) FROM n",
    "SELECT writetime(m['a']), maxwritetime(h), ttl(s[1..]), toJson(v), map_keys(m) FROM n",
    "SELECT collection_sum(l), floor(now(), 1h), abs(k), system.blob_as_int(0x) FROM n",
    "SELECT * FROM n WHERE l CONTAINS 1 AND m CONTAINS KEY ? AND m['a'] = (1, 'b') ALLOW FILTERING",
    "INSERT INTO y (k, du, f, b) VALUES ('a''b', -P1Y2D, -Infinity, 0xCAFE) USING TTL 5 AND TIMESTAMP ?",
    "INSERT INTO n (k, l, s, m, h, v) VALUES (1 + 2 * 3, [1, ?], {}, {'a': (1, null)}, {zip: 1}, [0.5e1, 2])",
    "INSERT INTO n JSON '{\"k\": 1}' DEFAULT UNSET USING TTL 1",
    "UPDATE y SET du = 1h30m, f = 1.5e-3, u = 13814000-1dd2-11b2-8080-808080808080 WHERE k = ?",
    "UPDATE y SET du = P0001-02-03T04:05:06, \"At\" = toTimestamp(now()) - 2d WHERE k IN ?",
    "UPDATE y SET \"At\" = '2024-02-29 13:30 Europe/Paris' WHERE k = 'a' + CAST(1 AS text)",
    "UPDATE n SET l = [1] + l, s = s - {1}, m += fromJson(?), h.zip = (int)? WHERE k = 1",
    "UPDATE n SET l[0] = 1, m[?] = ?, s = (frozen<set<int>>){1, 2} WHERE k = 1",
    "DELETE l[1], m['a'], h.zip FROM n WHERE k = 1",
    "DELETE FROM t USING TIMESTAMP 1 WHERE p = 1 AND c > (int)?",
    "BEGIN UNLOGGED BATCH USING TIMESTAMP ? DELETE FROM n WHERE k = ?; INSERT INTO y (k) VALUES (?) APPLY BATCH",
    "INSERT INTO y (k) VALUES (?) IF NOT EXISTS USING TTL ?",
    "UPDATE t SET s = 1 WHERE p = 1 AND c = 2 AND d = 3 IF v != ? AND s IN (1, null) AND v IN ?",
    "DELETE s FROM n WHERE k = 1 IF l[0] >= 1 AND m[?] = null AND h.zip < 2 AND m CONTAINS KEY 'a'",
    "BEGIN BATCH DELETE FROM n WHERE k = 1 IF EXISTS UPDATE n SET l = [] WHERE k = 1 IF s CONTAINS ? APPLY BATCH",
    "BEGIN COUNTER BATCH UPDATE hits SET n = n + ?, s -= 1 WHERE p = 1 AND c IN (1, 2); DELETE s FROM hits WHERE p = 2 APPLY BATCH",
    "SELECT sum(n), max(-n * 2), CAST(s AS text), abs(n), ttl(n), counter_as_blob(n) FROM hits",
    "SELECT siblings(items), toJson(siblings(note)), context() AS seen FROM cart WHERE p = 1",
    "SELECT *, context() FROM cart",
    "UPDATE cart USING CONTEXT 0x01 SET items = {'a'}, note = null WHERE p = 1 AND c = 1",
    "DELETE FROM cart USING CONTEXT ? WHERE p = 1 AND c = 1",
    "SELECT versions(contents['a'], 1, ?, 3), versions(anchor['a'..?], 2), anchor[?] FROM web",
    "SELECT versions(page(anchor, null, 9)), page(contents, ?, ?)['x'] FROM web WHERE anchor CONTAINS KEY 'a' ALLOW FILTERING",
    "UPDATE web SET anchor['a'] = 'b', anchor -= {'c'}, contents = {'x': 0x} WHERE site = 'a'",
    "SELECT * FROM found WHERE c = 1 AND n > 2 AND m CONTAINS KEY 3 AND m[1] = 2 ALLOW FILTERING",
    "ALTER TABLE web ADD more family<frozen<list<int>>>",
    "ALTER TABLE web WITH FAMILY anchor = {} AND FAMILY contents = {'compression': 'none'} AND comment = ''",
    "CREATE INDEX e ON n (entries(m))",
    "DROP INDEX IF EXISTS k.by_c",
    "DESCRIBE INDEX by_c",
    "ALTER TABLE n ADD IF NOT EXISTS (a frozen<map<int, list<k.home>>>, b vector<text, 2>)",
    "ALTER TABLE IF EXISTS n DROP (l, s)",
    "ALTER TABLE t RENAME c TO e AND d TO f",
    "ALTER TABLE t WITH default_time_to_live = 5 AND caching = {'keys': 'ALL'}",
    "ALTER TYPE home ADD floor tuple<int, set<text>>",
    "ALTER TYPE home RENAME zip TO code",
    "ALTER KEYSPACE k WITH durable_writes = false",
    "DROP TYPE IF EXISTS k.home",
    "DESC ONLY KEYSPACE k WITH INTERNALS",
    "DESCRIBE TYPE home",
    "INSPECT SELECT v, writetime(v) FROM t WHERE p = ?",
    "DECOMMISSION NODE 'a'",
    "REMOVE NODE 13814000-1dd2-11b2-8080-808080808080 FORCE",
    "ALTER NODE 'a' WITH weight = 1.5",
    "ALTER CLUSTER WITH remove_dead_after = 1h",
    "CANCEL MOVE",
    "RECOVER WITHOUT 'a', 'b'",
    "FLUSH k.t",
    "VERIFY k",
    "CREATE ROLE IF NOT EXISTS 'a' WITH PASSWORD = 'b' AND LOGIN = true AND ACCESS FROM ALL CIDRS",
    "ALTER ROLE a WITH HASHED PASSWORD = '$2a$10$aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa'",
    "ALTER USER IF EXISTS a WITH PASSWORD 'b' SUPERUSER",
    "DROP ROLE \"A\"",
    "GRANT a TO 'b'",
    "GRANT SELECT, MODIFY PERMISSION ON FAMILY k.web.anchor TO a",
    "GRANT ALL PERMISSIONS ON ALL TABLES IN KEYSPACE k TO a",
    "REVOKE DESCRIBE ON ROLE b FROM a",
    "LIST ALL ON TABLE t OF a NORECURSIVE",
    "LIST ROLES OF a",
    "RESTORE MISSING ROLES FROM 'file:///a' NAMED 'b'",
];

/// Single characters break tokens, and whole words get further into the planner.
fn pieces(text: &str, as_words: bool) -> Vec<&str> {
    text.split_inclusive(|c: char| !as_words || !c.is_alphanumeric()).collect()
}

pub(super) fn mutated(samples: &[&str], as_words: bool, rng: &mut StdRng) -> String {
    let [mut text, donor] = [(); 2].map(|()| pieces(samples.choose(rng).unwrap(), as_words));
    let mut span = |length: usize| {
        let start = rng.random_range(0..length);
        start..length.min(start + rng.random_range(0..6))
    };
    let (cut, graft) = (span(text.len()), span(donor.len()));
    text.splice(cut, donor[graft].iter().copied().chain(rng.random_bool(0.05).then_some("µ")));
    text.concat()
}

#[test]
fn mutated_statements_never_panic() {
    let (schema, mut rng) = (schema(), StdRng::seed_from_u64(1));
    for text in ACCEPTED {
        plan_in(&schema, text).expect(text);
    }
    let (samples, mut planned) = ([ACCEPTED, &DEFINITIONS].concat(), 0);
    for round in 0..40_000 {
        match plan_in(&schema, &mutated(&samples, round % 3 > 0, &mut rng)) {
            Ok(_) => planned += 1,
            Err(error) => assert!(!error.to_string().contains("expected ,"), "{error}"),
        }
    }
    assert!(planned > 1000, "{planned}");
}
