CREATE TABLE t (k int, c int, s int STATIC, f family<int>, g family<text>, m map<text, int>, v int, PRIMARY KEY (k, c))
  WITH FAMILY g = {'locality_group': 'apart', 'compression': 'none'};
UPDATE t USING TIMESTAMP 10 SET f = {'': 0, 'a': 1, 'b': 1}, g['x'] = 'old', m['m'] = 1, v = 1, s = 9 WHERE k = 1 AND c = 1;
FLUSH {keyspace};
UPDATE t USING TIMESTAMP 30 SET f = f + {'a': 3, 'ab': 3}, g['x'] = 'new' WHERE k = 1 AND c = 1;
FLUSH {keyspace};
UPDATE t USING TIMESTAMP 20 SET f['a'] = 2, f['é'] = 2 WHERE k = 1 AND c = 1;
UPDATE t USING TIMESTAMP 40 SET g['y'] = 'alone' WHERE k = 1 AND c = 2;
INSERT INTO t (k, c, f) VALUES (1, 3, {'b': 5}) USING TIMESTAMP 50;

-- The newest of each qualifier, in whatever order they came
SELECT * FROM t;
-->  k | c | s | f                                        | g              | m        |    v
--> ---+---+---+------------------------------------------+----------------+----------+------
-->  1 | 1 | 9 | {'': 0, 'a': 3, 'ab': 3, 'b': 1, 'é': 2} | {'x': 'new'}   | {'m': 1} |    1
-->  1 | 2 | 9 | null                                     | {'y': 'alone'} | null     | null
-->  1 | 3 | 9 | {'b': 5}                                 | null           | null     | null
SELECT f['a'] AS a, f[''] AS empty, f['aa'] AS absent, g['x'] AS x FROM t WHERE k = 1 AND c = 1;
-->  a | empty | absent | x
--> ---+-------+--------+-----
-->  3 |     0 |   null | new
SELECT f['a'..'b'] AS inner, f[..'a'] AS low, f['b'..] AS high, f['b'..'a'] AS backwards FROM t WHERE k = 1 AND c = 1;
-->  inner                     | low             | high             | backwards
--> ---------------------------+-----------------+------------------+-----------
-->  {'a': 3, 'ab': 3, 'b': 1} | {'': 0, 'a': 3} | {'b': 1, 'é': 2} | null

-- A row exists by a family that is not read.
SELECT c FROM t;
-->  c
--> ---
-->  1
-->  2
-->  3
SELECT c, f['b'] AS b, m FROM t WHERE k = 1 ORDER BY c DESC;
-->  c |    b | m
--> ---+------+----------
-->  3 |    5 | null
-->  2 | null | null
-->  1 |    1 | {'m': 1}
SELECT c, f FROM t WHERE k = 1 AND c > 1 LIMIT 1;
-->  c | f
--> ---+------
-->  2 | null
SELECT DISTINCT k, s FROM t;
-->  k | s
--> ---+---
-->  1 | 9

-- Versions
SELECT versions(f['a']) AS every, versions(f['a'], 2) AS two, versions(f['z']) AS absent FROM t WHERE k = 1 AND c = 1;
-->  every                       | two                | absent
--> -----------------------------+--------------------+--------
-->  [(30, 3), (20, 2), (10, 1)] | [(30, 3), (20, 2)] | null
SELECT versions(f['a'], 10, 30) AS span, versions(f['a'], 11, null) AS since, versions(f['a'], null, 30, 1) AS before FROM t WHERE k = 1 AND c = 1;
-->  span               | since              | before
--> --------------------+--------------------+-----------
-->  [(20, 2), (10, 1)] | [(30, 3), (20, 2)] | [(20, 2)]
SELECT versions(f['a'], 21, 30) AS gap, versions(f['a'], 30, 10) AS backwards FROM t WHERE k = 1 AND c = 1;
-->  gap  | backwards
--> ------+-----------
-->  null | null
SELECT versions(f['a'..'ab'], 2) AS range, versions(f, 15, 25) AS slice FROM t WHERE k = 1 AND c = 1;
-->  range                                      | slice
--> --------------------------------------------+----------------------------------
-->  {'a': [(30, 3), (20, 2)], 'ab': [(30, 3)]} | {'a': [(20, 2)], 'é': [(20, 2)]}
SELECT c, versions(g) FROM t WHERE k = 1 ORDER BY c DESC;
-->  c | versions(g)
--> ---+-----------------------------------
-->  3 | null
-->  2 | {'y': [(40, 'alone')]}
-->  1 | {'x': [(30, 'new'), (10, 'old')]}
-- Each selector gets its own part, however they overlap.
SELECT f['a'] AS newest, versions(f['a'], null, 15) AS oldest, page(f, null, 1) AS first FROM t WHERE k = 1 AND c = 1;
-->  newest | oldest    | first
--> --------+-----------+---------
-->       3 | [(10, 1)] | {'': 0}

-- Pages
SELECT page(f, null, 2) AS one, page(f, 'a', 2) AS two, page(f, 'b', 2) AS three, page(f, 'é', 2) AS four FROM t WHERE k = 1 AND c = 1;
-->  one             | two               | three    | four
--> -----------------+-------------------+----------+------
-->  {'': 0, 'a': 3} | {'ab': 3, 'b': 1} | {'é': 2} | null
SELECT c, page(f, '', 1) AS next FROM t;
-->  c | next
--> ---+----------
-->  1 | {'a': 3}
-->  2 | null
-->  3 | {'b': 5}
SELECT versions(page(f, '', 2), null, 25) AS early FROM t WHERE k = 1 AND c = 1;
-->  early
--> -------------------------------------------
-->  {'a': [(20, 2), (10, 1)], 'b': [(10, 1)]}

-- Functions, aggregates, JSON and filters see the newest values.
SELECT writetime(f['a']) AS one, writetime(f['a'..'b']) AS range, maxwritetime(f) AS latest, ttl(f['a']) AS left FROM t WHERE k = 1 AND c = 1;
-->  one | range        | latest | left
--> -----+--------------+--------+------
-->   30 | [30, 30, 10] |     30 | null
SELECT writetime(f['b']) AS b, versions(f['a'], null, 15) AS a FROM t WHERE k = 1 AND c = 1;
-->   b | a
--> ----+-----------
-->  10 | [(10, 1)]
SELECT collection_count(f) AS qualifiers, map_keys(g) AS names, collection_count(versions(f['a'])) AS depth FROM t WHERE k = 1 AND c = 1;
-->  qualifiers | names | depth
--> ------------+-------+-------
-->           5 | {'x'} |     3
SELECT sum(f['b']) AS total, count(g) AS some, versions(g['x'], 1) AS first FROM t GROUP BY k;
-->  total | some | first
--> -------+------+---------------
-->      6 |    2 | [(30, 'new')]
SELECT JSON g, versions(g['x']) AS history FROM t WHERE k = 1 AND c = 1;
-->  [json]
--> ------------------------------------------------------------
-->  {"g": {"x": "new"}, "history": [[30, "new"], [10, "old"]]}
SELECT c FROM t WHERE f['a'] = 3 ALLOW FILTERING;
-->  c
--> ---
-->  1
SELECT c, versions(f['a']) FROM t WHERE f['a'] = 2 ALLOW FILTERING;
--> (0 rows)
SELECT c FROM t WHERE f CONTAINS KEY 'b' ALLOW FILTERING;
-->  c
--> ---
-->  1
-->  3
SELECT c, f['a'] AS a FROM t WHERE f CONTAINS 5 ALLOW FILTERING;
-->  c |    a
--> ---+------
-->  3 | null
SELECT c FROM t WHERE g CONTAINS 'old' ALLOW FILTERING;
--> (0 rows)

-- Refusals
SELECT page(f, null, 0) FROM t;
--> error: Invalid: at least 1
SELECT page(f, null, null) FROM t;
--> error: Invalid: null
SELECT versions(f, -1) FROM t;
--> error: Invalid: at least 1
SELECT versions(m) FROM t;
--> error: Invalid: family
SELECT page(m, null, 1) FROM t;
--> error: Invalid: family
SELECT versions(f['a'], v) FROM t;
--> error: Invalid
UPDATE t SET v = 2 WHERE k = 1 AND c = 1 IF f['a'] = 3;
--> error: Invalid: family
CREATE INDEX ON t (f);
--> error: Invalid: family
CREATE TABLE bad (k family<int> PRIMARY KEY);
--> error: Invalid: family
CREATE TABLE bad (k int, c int, f family<int> STATIC, PRIMARY KEY (k, c));
--> error: Invalid: family
CREATE TABLE bad (k int PRIMARY KEY, l list<family<int>>);
--> error: Invalid: family
CREATE TYPE bad (f family<int>);
--> error: Invalid: family
