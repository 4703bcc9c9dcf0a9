CREATE TABLE plain (k int PRIMARY KEY, v text);
CREATE TABLE t (k int PRIMARY KEY, v text, w int) WITH conflict_resolution = 'causal';

-- Two clients change what they both read. An ordinary table keeps one write, and a causal table both.
UPDATE plain SET v = 'first' WHERE k = 1;
UPDATE plain SET v = 'second' WHERE k = 1;
SELECT v FROM plain;
-->  v
--> --------
-->  second
INSERT INTO t (k, v, w) VALUES (1, 'start', 0);
SELECT v, context() FROM t WHERE k = 1;
-->  v     | context()
--> -------+-----------
-->  start | :start
UPDATE t USING CONTEXT :start SET v = 'first' WHERE k = 1;
FLUSH {keyspace};
UPDATE t USING CONTEXT :start SET v = 'second' WHERE k = 1;
SELECT siblings(v), siblings(w) FROM t;
-->  siblings(v)         | siblings(w)
--> ---------------------+-------------
-->  ['second', 'first'] | [0]

-- All but siblings() sees the newest.
SELECT * FROM t;
-->  k | v      | w
--> ---+--------+---
-->  1 | second | 0
--> warning: v has concurrent values
SELECT JSON v, siblings(v) AS every FROM t;
-->  [json]
--> -----------------------------------------------
-->  {"v": "second", "every": ["second", "first"]}
SELECT v + '!' AS loud, ttl(v), collection_count(siblings(v)) AS rivals FROM t;
-->  loud    | ttl(v) | rivals
--> ---------+--------+--------
-->  second! |   null |      2
SELECT min(v) AS least, count(*) FROM t;
-->  least  | count
--> --------+-------
-->  second |     1
--> warning: v has concurrent values
SELECT k FROM t WHERE v = 'second' ALLOW FILTERING;
-->  k
--> ---
-->  1
SELECT k FROM t WHERE v = 'first' ALLOW FILTERING;
--> (0 rows)

-- A context replaces nothing in a column that was not read, and an old one only what it saw.
UPDATE t USING CONTEXT :start SET v = 'third', w = 1 WHERE k = 1;
FLUSH {keyspace};
COMPACT {keyspace};
SELECT siblings(v), siblings(w), context() FROM t;
-->  siblings(v)                  | siblings(w) | context()
--> ------------------------------+-------------+-----------
-->  ['third', 'second', 'first'] | [1, 0]      | :all

-- A write leaves the columns that it does not name.
INSERT INTO t (k, v) VALUES (1, 'settled') USING CONTEXT :all;
SELECT siblings(v), siblings(w) FROM t;
-->  siblings(v) | siblings(w)
--> -------------+-------------
-->  ['settled'] | [1, 0]

-- Without a context a write has seen nothing, and a null in an INSERT writes nothing.
INSERT INTO t (k, v, w) VALUES (1, 'blind', null);
INSERT INTO t JSON '{"k": 1, "v": "json"}';
SELECT siblings(v), siblings(w) FROM t;
-->  siblings(v)                  | siblings(w)
--> ------------------------------+-------------
-->  ['json', 'blind', 'settled'] | [1, 0]

-- A context that stands alone covers every column.
SELECT context() FROM t;
-->  context()
--> -----------
-->  :all
INSERT INTO t (k, v, w) VALUES (1, '', null) USING CONTEXT :all;
SELECT siblings(v), siblings(w), w FROM t;
-->  siblings(v) | siblings(w) |    w
--> -------------+-------------+------
-->  ['']        | null        | null

-- Rows of a partition, in batches, backwards, and with keys that have several spellings
CREATE TABLE wide (k int, c decimal, v frozen<list<int>>, PRIMARY KEY (k, c)) WITH conflict_resolution = 'causal';
BEGIN BATCH
  UPDATE wide SET v = [1] WHERE k = 1 AND c = 1.50;
  UPDATE wide SET v = [2] WHERE k = 1 AND c = 2;
APPLY BATCH;
UPDATE wide SET v = [3] WHERE k = 1 AND c IN (2, 3);
SELECT c, siblings(v) FROM wide WHERE k = 1 ORDER BY c DESC;
-->     c | siblings(v)
--> ------+-------------
-->     3 | [[3]]
-->     2 | [[3], [2]]
-->  1.50 | [[1]]

-- Columns come and go.
ALTER TABLE wide ADD x int;
UPDATE wide SET x = 7 WHERE k = 1 AND c = 3;
ALTER TABLE wide DROP v;
SELECT c, siblings(x) FROM wide;
-->  c | siblings(x)
--> ---+-------------
-->  3 | [7]
