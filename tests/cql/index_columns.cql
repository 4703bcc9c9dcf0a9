-- Indexes on regular, static and key columns.
CREATE TABLE t (p int, q int, c int, d text, s text STATIC, v text, w int, PRIMARY KEY ((p, q), c, d))
  WITH CLUSTERING ORDER BY (c DESC, d ASC);
INSERT INTO t (p, q, c, d, s, v, w) VALUES (1, 1, 1, 'a', 'north', 'red', 1);
INSERT INTO t (p, q, c, d, v, w) VALUES (1, 1, 2, 'b', 'red', 2);
INSERT INTO t (p, q, c, d, v, w) VALUES (1, 1, 3, 'a', 'blue', 3);
FLUSH {keyspace};
INSERT INTO t (p, q, c, d, s, v, w) VALUES (1, 2, 1, 'b', 'south', 'red', 4);
CREATE INDEX ON t (v);
CREATE INDEX ON t (s);
CREATE INDEX ON t (q);
CREATE INDEX ON t (d);
SLEEP 2;
INSERT INTO t (p, q, c, d, v, w) VALUES (2, 1, 5, 'a', 'red', 5);
INSERT INTO t (p, q, c, d, v) VALUES (2, 2, 5, 'c', '');
INSERT INTO t (p, q, s) VALUES (3, 1, 'north');
SELECT * FROM t WHERE v = 'red';
-->  p | q | c | d | s     | v   | w
--> ---+---+---+---+-------+-----+---
-->  2 | 1 | 5 | a | null  | red | 5
-->  1 | 2 | 1 | b | south | red | 4
-->  1 | 1 | 2 | b | north | red | 2
-->  1 | 1 | 1 | a | north | red | 1
SELECT p, q, c FROM t WHERE v = '';
-->  p | q | c
--> ---+---+---
-->  2 | 2 | 5
SELECT p, q, c FROM t WHERE v = 'green';
--> (0 rows)

-- A partition that has only static values is found by those, and by its key.
SELECT p, q, c, s FROM t WHERE s = 'north';
-->  p | q |    c | s
--> ---+---+------+-------
-->  1 | 1 |    3 | north
-->  1 | 1 |    2 | north
-->  1 | 1 |    1 | north
-->  3 | 1 | null | north
SELECT p, q, c, s FROM t WHERE q = 1;
-->  p | q |    c | s
--> ---+---+------+-------
-->  2 | 1 |    5 | null
-->  1 | 1 |    3 | north
-->  1 | 1 |    2 | north
-->  1 | 1 |    1 | north
-->  3 | 1 | null | north
SELECT p, q, c FROM t WHERE d = 'a';
-->  p | q | c
--> ---+---+---
-->  2 | 1 | 5
-->  1 | 1 | 3
-->  1 | 1 | 1

-- Limits, aggregates, keys and further filters all narrow a lookup.
SELECT w FROM t WHERE v = 'red' LIMIT 3;
-->  w
--> ---
-->  5
-->  4
-->  2
SELECT w FROM t WHERE v = 'red' PER PARTITION LIMIT 1;
-->  w
--> ---
-->  5
-->  4
-->  2
SELECT count(*), sum(w) FROM t WHERE v = 'red';
-->  count | system.sum(w)
--> -------+---------------
-->      4 |            12
SELECT p, q, max(w) FROM t WHERE v = 'red' GROUP BY p, q;
-->  p | q | system.max(w)
--> ---+---+---------------
-->  2 | 1 |             5
-->  1 | 2 |             4
-->  1 | 1 |             2
SELECT w FROM t WHERE v = 'red' AND p = 1 AND q = 1;
-->  w
--> ---
-->  2
-->  1
SELECT w FROM t WHERE v = 'red' AND p = 1 AND q = 1 AND c < 2;
-->  w
--> ---
-->  1
SELECT w FROM t WHERE v = 'red' AND token(p, q) > token(1, 1);
--> (0 rows)
SELECT w FROM t WHERE v = 'red' AND w > 1 ALLOW FILTERING;
-->  w
--> ---
-->  5
-->  4
-->  2
SELECT w FROM t WHERE v = 'red' AND s = 'north' ALLOW FILTERING;
-->  w
--> ---
-->  2
-->  1

-- A row is found by the value that it has now, whatever order the writes came in.
UPDATE t SET v = 'blue' WHERE p = 1 AND q = 1 AND c = 1 AND d = 'a';
UPDATE t USING TIMESTAMP 1 SET v = 'red' WHERE p = 1 AND q = 1 AND c = 3 AND d = 'a';
DELETE v FROM t WHERE p = 1 AND q = 2 AND c = 1 AND d = 'b';
DELETE FROM t WHERE p = 2 AND q = 1;
UPDATE t USING TTL 1 SET v = 'red' WHERE p = 4 AND q = 1 AND c = 1 AND d = 'a';
SLEEP 2;
SELECT w FROM t WHERE v = 'red';
-->  w
--> ---
-->  2
SELECT w FROM t WHERE v = 'blue';
-->  w
--> ---
-->  3
-->  1
COMPACT {keyspace};
SELECT p, q, c FROM t WHERE d = 'a';
-->  p | q | c
--> ---+---+---
-->  1 | 1 | 3
-->  1 | 1 | 1

-- Conditional writes and batches are indexed too.
UPDATE t SET v = 'green' WHERE p = 1 AND q = 1 AND c = 2 AND d = 'b' IF v = 'red';
-->  [applied]
--> -----------
-->  true
BEGIN BATCH
  UPDATE t SET v = 'green', w = 6 WHERE p = 5 AND q = 1 AND c = 1 AND d = 'a';
  UPDATE t SET v = 'green', w = 7 WHERE p = 6 AND q = 1 AND c = 1 AND d = 'a';
APPLY BATCH;
SELECT w FROM t WHERE v = 'green';
-->  w
--> ---
-->  6
-->  7
-->  2

TRUNCATE t;
INSERT INTO t (p, q, c, d, v, w) VALUES (7, 7, 7, 'a', 'green', 8);
SELECT w FROM t WHERE v = 'green';
-->  w
--> ---
-->  8
DROP INDEX t_v_idx;
SELECT w FROM t WHERE v = 'green';
--> error: Invalid
