CREATE TABLE t (k int, c int, s counter STATIC, m counter, n counter, PRIMARY KEY (k, c));
UPDATE t SET n = n + 5, m = m + 1, s = s + 2 WHERE k = 1 AND c = 1;
FLUSH {keyspace};
UPDATE t SET n = n - 7, s = s + 2 WHERE k = 1 AND c IN (1, 2);
UPDATE t SET m = m + 0 WHERE k = 1 AND c = 3;
UPDATE t SET s = s + 9 WHERE k = 2;
SELECT k, c, m, n FROM t WHERE k = 1 ORDER BY c DESC;
-->  k | c |    m |    n
--> ---+---+------+------
-->  1 | 3 |    0 | null
-->  1 | 2 | null |   -7
-->  1 | 1 |    1 |   -2
SELECT * FROM t WHERE k = 2;
-->  k |    c | s |    m |    n
--> ---+------+---+------+------
-->  2 | null | 9 | null | null
SELECT c FROM t WHERE k = 1;
-->  c
--> ---
-->  1
-->  2
-->  3
SELECT JSON m, n FROM t WHERE k = 1;
-->  [json]
--> ----------------------
-->  {"m": 1, "n": -2}
-->  {"m": null, "n": -7}
-->  {"m": 0, "n": null}

-- Functions and aggregates
SELECT n + 1 AS a, n * m AS b, abs(n) AS d, CAST(n AS text) AS e, CAST(n AS double) AS f FROM t WHERE k = 1 AND c = 1;
-->   a |  b | d | e  |    f
--> ----+----+---+----+------
-->  -1 | -2 | 2 | -2 | -2.0
SELECT counter_as_blob(n) AS a, to_json(n) AS b, ttl(n) AS c FROM t WHERE k = 1 AND c = 1;
-->  a                  | b  |    c
--> --------------------+----+------
-->  0xfffffffffffffffe | -2 | null
SELECT count(n) AS a, sum(n) AS b, avg(n) AS c, min(n) AS d, max(m) AS e FROM t;
-->  a |  b |  c |  d | e
--> ---+----+----+----+---
-->  2 | -9 | -4 | -7 | 1
SELECT k, sum(m) AS total FROM t GROUP BY k;
-->  k | total
--> ---+-------
-->  1 |     1
-->  2 |     0

-- Filters
SELECT c FROM t WHERE n = -2 ALLOW FILTERING;
-->  c
--> ---
-->  1
SELECT c FROM t WHERE n < 0 AND n >= -7 ALLOW FILTERING;
-->  c
--> ---
-->  1
-->  2
SELECT c FROM t WHERE m = 0 ALLOW FILTERING;
-->  c
--> ---
-->  3
SELECT k, c FROM t WHERE s = 9 ALLOW FILTERING;
-->  k |    c
--> ---+------
-->  2 | null
SELECT c FROM t WHERE n = -2;
--> error: Invalid
