-- Deletes of cells, rows, ranges and partitions, spread over memtables and files.
CREATE TABLE t (k int, a int, b int, v int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY (a ASC, b DESC);
INSERT INTO t (k, a, b, v) VALUES (1, 1, 1, 11);
INSERT INTO t (k, a, b, v) VALUES (1, 1, 2, 12);
INSERT INTO t (k, a, b, v) VALUES (1, 1, 3, 13);
INSERT INTO t (k, a, b, v) VALUES (1, 2, 1, 21);
INSERT INTO t (k, a, b, v) VALUES (1, 2, 2, 22);
INSERT INTO t (k, a, b, v) VALUES (1, 2, 3, 23);
INSERT INTO t (k, a, b, v) VALUES (1, 3, 1, 31);
INSERT INTO t (k, a, b, v) VALUES (1, 3, 2, 32);
INSERT INTO t (k, a, b, v) VALUES (1, 3, 3, 33);
FLUSH {keyspace};
DELETE v FROM t WHERE k = 1 AND a = 1 AND b = 1;
DELETE FROM t WHERE k = 1 AND a = 1 AND b = 2;
DELETE FROM t WHERE k = 1 AND a = 2 AND b > 1;
DELETE FROM t WHERE k = 1 AND a > 3 AND a < 1;
DELETE FROM t WHERE k = 1 AND a IN ();
SELECT * FROM t WHERE k = 1;
-->  k | a | b |    v
--> ---+---+---+------
-->  1 | 1 | 3 |   13
-->  1 | 1 | 1 | null
-->  1 | 2 | 1 |   21
-->  1 | 3 | 3 |   33
-->  1 | 3 | 2 |   32
-->  1 | 3 | 1 |   31
FLUSH {keyspace};
DELETE FROM t WHERE k = 1 AND a IN (1, 3) AND b IN (3, 4);
SELECT * FROM t WHERE k = 1 ORDER BY a DESC LIMIT 3;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 3 | 1 | 31
-->  1 | 3 | 2 | 32
-->  1 | 2 | 1 | 21
DELETE FROM t WHERE k = 1 AND a = 3;
SELECT * FROM t WHERE k = 1;
-->  k | a | b |    v
--> ---+---+---+------
-->  1 | 1 | 1 | null
-->  1 | 2 | 1 |   21
DELETE FROM t WHERE k = 1;
SELECT * FROM t WHERE k = 1;
--> (0 rows)
INSERT INTO t (k, a, b, v) VALUES (1, 2, 2, 99);
FLUSH {keyspace};
COMPACT {keyspace};
SELECT * FROM t WHERE k = 1;
-->  k | a | b |  v
--> ---+---+---+----
-->  1 | 2 | 2 | 99

-- A row that was inserted outlives its cells; one that was only updated does not.
INSERT INTO t (k, a, b, v) VALUES (2, 1, 1, 1);
UPDATE t SET v = 2 WHERE k = 2 AND a = 1 AND b IN (2, 3);
FLUSH {keyspace};
DELETE v FROM t WHERE k = 2 AND a = 1 AND b IN (1, 2);
UPDATE t SET v = null WHERE k = 2 AND a = 1 AND b = 3;
SELECT * FROM t WHERE k = 2;
-->  k | a | b |    v
--> ---+---+---+------
-->  2 | 1 | 1 | null

-- Overlapping ranges each keep their own timestamp.
CREATE TABLE r (k int, c int, v int, PRIMARY KEY (k, c));
DELETE FROM r USING TIMESTAMP 30 WHERE k = 1 AND c >= 4 AND c < 6;
FLUSH {keyspace};
DELETE FROM r USING TIMESTAMP 10 WHERE k = 1 AND c > 1 AND c <= 8;
FLUSH {keyspace};
DELETE FROM r USING TIMESTAMP 20 WHERE k = 1 AND c > 4 AND c <= 7;
INSERT INTO r (k, c, v) VALUES (1, 1, 10) USING TIMESTAMP 10;
INSERT INTO r (k, c, v) VALUES (1, 2, 10) USING TIMESTAMP 10;
INSERT INTO r (k, c, v) VALUES (1, 8, 10) USING TIMESTAMP 10;
INSERT INTO r (k, c, v) VALUES (1, 9, 10) USING TIMESTAMP 10;
SELECT * FROM r WHERE k = 1;
-->  k | c |  v
--> ---+---+----
-->  1 | 1 | 10
-->  1 | 9 | 10
INSERT INTO r (k, c, v) VALUES (1, 3, 20) USING TIMESTAMP 20;
INSERT INTO r (k, c, v) VALUES (1, 4, 20) USING TIMESTAMP 20;
INSERT INTO r (k, c, v) VALUES (1, 6, 20) USING TIMESTAMP 20;
INSERT INTO r (k, c, v) VALUES (1, 7, 20) USING TIMESTAMP 20;
INSERT INTO r (k, c, v) VALUES (1, 8, 20) USING TIMESTAMP 20;
SELECT * FROM r WHERE k = 1;
-->  k | c |  v
--> ---+---+----
-->  1 | 1 | 10
-->  1 | 3 | 20
-->  1 | 8 | 20
-->  1 | 9 | 10
INSERT INTO r (k, c, v) VALUES (1, 4, 25) USING TIMESTAMP 25;
INSERT INTO r (k, c, v) VALUES (1, 5, 25) USING TIMESTAMP 25;
INSERT INTO r (k, c, v) VALUES (1, 6, 25) USING TIMESTAMP 25;
SELECT * FROM r WHERE k = 1;
-->  k | c |  v
--> ---+---+----
-->  1 | 1 | 10
-->  1 | 3 | 20
-->  1 | 6 | 25
-->  1 | 8 | 20
-->  1 | 9 | 10
SELECT * FROM r WHERE k = 1 AND c >= 5 AND c <= 8 ORDER BY c DESC;
-->  k | c |  v
--> ---+---+----
-->  1 | 8 | 20
-->  1 | 6 | 25
SELECT * FROM r WHERE k = 1 AND c IN (2, 5, 6, 7);
-->  k | c |  v
--> ---+---+----
-->  1 | 6 | 25
DELETE FROM r USING TIMESTAMP 20 WHERE k = 1;
SELECT * FROM r;
-->  k | c |  v
--> ---+---+----
-->  1 | 6 | 25
FLUSH {keyspace};
COMPACT {keyspace};
SELECT * FROM r;
-->  k | c |  v
--> ---+---+----
-->  1 | 6 | 25
INSERT INTO r (k, c, v) VALUES (1, 5, 30) USING TIMESTAMP 30;
INSERT INTO r (k, c, v) VALUES (1, 4, 31) USING TIMESTAMP 31;
DELETE FROM r USING TIMESTAMP 25 WHERE k = 1 AND c > 5;
SELECT * FROM r;
-->  k | c |  v
--> ---+---+----
-->  1 | 4 | 31
SELECT count(*) FROM r;
-->  count
--> -------
-->      1

DELETE FROM t WHERE a = 1;
--> error: Invalid
DELETE FROM t WHERE k = 1 AND b = 1;
--> error: Invalid
DELETE FROM t WHERE k > 1;
--> error: Invalid
DELETE FROM t WHERE k = 1 AND v = 1;
--> error: Invalid
DELETE v FROM t WHERE k = 1 AND a = 1;
--> error: Invalid
DELETE a FROM t WHERE k = 1 AND a = 1 AND b = 1;
--> error: Invalid
DELETE FROM t WHERE token(k) > 0;
--> error: Invalid
DELETE FROM t;
--> error: SyntaxError
