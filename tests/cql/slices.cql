-- Slices of a partition, with clustering columns that run in opposite directions.
CREATE TABLE t (k int, a int, b int, v int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (a ASC, b DESC);
INSERT INTO t (k, a, b, v) VALUES (1, 1, 1, 11);
INSERT INTO t (k, a, b, v) VALUES (1, 1, 3, 13);
INSERT INTO t (k, a, b, v) VALUES (1, 2, 2, 22);
INSERT INTO t (k, a, b, v) VALUES (1, 3, 1, 31);
INSERT INTO t (k, a, b, v) VALUES (1, 3, 3, 33);
FLUSH {keyspace};
INSERT INTO t (k, a, b, v) VALUES (1, 1, 2, 12);
INSERT INTO t (k, a, b, v) VALUES (1, 2, 1, 21);
INSERT INTO t (k, a, b, v) VALUES (1, 2, 3, 23);
INSERT INTO t (k, a, b, v) VALUES (1, 3, 2, 32);
INSERT INTO t (k, a, b, v) VALUES (2, 1, 1, 211);
INSERT INTO t (k, a, b, v) VALUES (2, 3, 2, 232);
SELECT * FROM t WHERE k = 1;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 1 | 3 | 13
-->  1 | 1 | 2 | 12
-->  1 | 1 | 1 | 11
-->  1 | 2 | 3 | 23
-->  1 | 2 | 2 | 22
-->  1 | 2 | 1 | 21
-->  1 | 3 | 3 | 33
-->  1 | 3 | 2 | 32
-->  1 | 3 | 1 | 31
SELECT * FROM t WHERE k = 9;
--> (0 rows)
SELECT * FROM t WHERE k = 1 AND a = 2;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 3 | 23
-->  1 | 2 | 2 | 22
-->  1 | 2 | 1 | 21
SELECT * FROM t WHERE k = 1 AND a = 2 AND b = 3;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 3 | 23
SELECT * FROM t WHERE k = 1 AND a = 2 AND b = 4;
--> (0 rows)
SELECT * FROM t WHERE k = 1 AND a > 2;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 3 | 3 | 33
-->  1 | 3 | 2 | 32
-->  1 | 3 | 1 | 31
SELECT * FROM t WHERE k = 1 AND a <= 1;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 1 | 3 | 13
-->  1 | 1 | 2 | 12
-->  1 | 1 | 1 | 11
SELECT * FROM t WHERE k = 1 AND a > 1 AND a < 3;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 3 | 23
-->  1 | 2 | 2 | 22
-->  1 | 2 | 1 | 21
SELECT * FROM t WHERE k = 1 AND a >= 2 AND a <= 2;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 3 | 23
-->  1 | 2 | 2 | 22
-->  1 | 2 | 1 | 21
SELECT * FROM t WHERE k = 1 AND a > 2 AND a < 2;
--> (0 rows)
SELECT * FROM t WHERE k = 1 AND a >= 2 AND a < 2;
--> (0 rows)
SELECT * FROM t WHERE k = 1 AND a = 2 AND b > 1;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 3 | 23
-->  1 | 2 | 2 | 22
SELECT * FROM t WHERE k = 1 AND a = 2 AND b >= 1 AND b < 3;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 2 | 22
-->  1 | 2 | 1 | 21
SELECT * FROM t WHERE k = 1 ORDER BY a DESC;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 3 | 1 | 31
-->  1 | 3 | 2 | 32
-->  1 | 3 | 3 | 33
-->  1 | 2 | 1 | 21
-->  1 | 2 | 2 | 22
-->  1 | 2 | 3 | 23
-->  1 | 1 | 1 | 11
-->  1 | 1 | 2 | 12
-->  1 | 1 | 3 | 13
SELECT * FROM t WHERE k = 1 AND a < 3 ORDER BY a DESC, b ASC LIMIT 4;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 1 | 21
-->  1 | 2 | 2 | 22
-->  1 | 2 | 3 | 23
-->  1 | 1 | 1 | 11
SELECT * FROM t WHERE k = 1 AND a = 2 AND b <= 2 ORDER BY a DESC;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 1 | 21
-->  1 | 2 | 2 | 22
SELECT * FROM t WHERE k = 1 AND a = 2 ORDER BY b ASC;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 1 | 21
-->  1 | 2 | 2 | 22
-->  1 | 2 | 3 | 23
SELECT * FROM t WHERE k = 1 LIMIT 1;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 1 | 3 | 13
SELECT * FROM t WHERE k = 1 AND a > 2 LIMIT 100;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 3 | 3 | 33
-->  1 | 3 | 2 | 32
-->  1 | 3 | 1 | 31
SELECT * FROM t WHERE k = 1 AND a IN (3, 1, 3);
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 1 | 3 | 13
-->  1 | 1 | 2 | 12
-->  1 | 1 | 1 | 11
-->  1 | 3 | 3 | 33
-->  1 | 3 | 2 | 32
-->  1 | 3 | 1 | 31
SELECT * FROM t WHERE k = 1 AND a IN (3, 1) AND b IN (1, 3, 7);
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 1 | 3 | 13
-->  1 | 1 | 1 | 11
-->  1 | 3 | 3 | 33
-->  1 | 3 | 1 | 31
SELECT * FROM t WHERE k = 1 AND a IN (1, 3) AND b < 3 ORDER BY a DESC;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 3 | 1 | 31
-->  1 | 3 | 2 | 32
-->  1 | 1 | 1 | 11
-->  1 | 1 | 2 | 12
SELECT * FROM t WHERE k = 1 AND a IN ();
--> (0 rows)
SELECT * FROM t WHERE k IN ();
--> (0 rows)
SELECT * FROM t WHERE k IN (2, 9, 1, 2) AND a = 1;
-->  k | a | b |   v
--> ---+---+---+-----
-->  1 | 1 | 3 |  13
-->  1 | 1 | 2 |  12
-->  1 | 1 | 1 |  11
-->  2 | 1 | 1 | 211
SELECT * FROM t WHERE k IN (1, 2) AND a = 3 LIMIT 4;
-->  k | a | b |   v
--> ---+---+---+-----
-->  1 | 3 | 3 |  33
-->  1 | 3 | 2 |  32
-->  1 | 3 | 1 |  31
-->  2 | 3 | 2 | 232
SELECT * FROM t WHERE k IN (1, 2) AND a > 1 ORDER BY a DESC LIMIT 4; -- unpaged
-->  k | a | b |   v
--> ---+---+---+-----
-->  1 | 3 | 1 |  31
-->  1 | 3 | 2 |  32
-->  1 | 3 | 3 |  33
-->  2 | 3 | 2 | 232
SELECT v AS value, b, b FROM t WHERE b = 1 AND a = 1 AND k = 1;
-->  value | b | b
--> -------+---+---
-->     11 | 1 | 1
SELECT count(*) FROM t;
-->  count
--> -------
-->     11
SELECT count(*) FROM t WHERE k = 1 AND a >= 2;
-->  count
--> -------
-->      6
SELECT count(1) AS n FROM t WHERE k IN (1, 2) AND a = 3;
-->  n
--> ---
-->  4
SELECT count(*) FROM t WHERE k = 9;
-->  count
--> -------
-->      0
SELECT count(*) FROM t WHERE k = 1 LIMIT 2;
-->  count
--> -------
-->      9

-- What would need filtering or sorting is refused.
SELECT * FROM t WHERE a = 1;
--> error: Invalid
SELECT * FROM t WHERE k > 1;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND b = 1;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND a > 1 AND b = 1;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND v = 11;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND k = 2;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND a > 1 AND a > 2;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND a = 1 AND a > 0;
--> error: Invalid
SELECT * FROM t WHERE k = null;
--> error: Invalid
SELECT * FROM t ORDER BY a;
--> error: Invalid
SELECT * FROM t WHERE k = 1 ORDER BY b;
--> error: Invalid
SELECT * FROM t WHERE k = 1 ORDER BY v;
--> error: Invalid
SELECT * FROM t WHERE k = 1 ORDER BY a ASC, b ASC;
--> error: Invalid
SELECT * FROM t WHERE k = 1 LIMIT 0;
--> error: Invalid
SELECT * FROM t WHERE k = 1 LIMIT -1;
--> error: Invalid
