-- The highest timestamp wins, whatever the order of arrival.
CREATE TABLE t (k int PRIMARY KEY, v text, n int);
INSERT INTO t (k, v, n) VALUES (1, 'new', 1) USING TIMESTAMP 20;
FLUSH {keyspace};
INSERT INTO t (k, v, n) VALUES (1, 'old', 2) USING TIMESTAMP 10;
UPDATE t USING TIMESTAMP 30 SET n = 3 WHERE k = 1;
DELETE v FROM t USING TIMESTAMP 19 WHERE k = 1;
SELECT v, writetime(v), n, writetime(n) FROM t WHERE k = 1;
-->  v   | writetime(v) | n | writetime(n)
--> -----+--------------+---+--------------
-->  new |           20 | 3 |           30
DELETE FROM t USING TIMESTAMP 25 WHERE k = 1;
SELECT v, writetime(v), n, writetime(n) FROM t WHERE k = 1;
-->  v    | writetime(v) | n | writetime(n)
--> ------+--------------+---+--------------
-->  null |         null | 3 |           30

-- In a tie each cell goes to the greater bytes, so -1 beats 1, and two writes can mix.
INSERT INTO t (k, v, n) VALUES (2, 'b', 1) USING TIMESTAMP 10;
INSERT INTO t (k, v, n) VALUES (3, 'ab', -1) USING TIMESTAMP 10;
FLUSH {keyspace};
INSERT INTO t (k, v, n) VALUES (2, 'ab', -1) USING TIMESTAMP 10;
INSERT INTO t (k, v, n) VALUES (3, 'b', 1) USING TIMESTAMP 10;
SELECT * FROM t WHERE k IN (2, 3);
-->  k |  n | v
--> ---+----+---
-->  2 | -1 | b
-->  3 | -1 | b

-- A delete wins a tie, before or after the write.
DELETE FROM t USING TIMESTAMP 10 WHERE k = 4;
INSERT INTO t (k, v) VALUES (4, 'x') USING TIMESTAMP 10;
INSERT INTO t (k, v, n) VALUES (5, 'x', 1) USING TIMESTAMP 10;
FLUSH {keyspace};
UPDATE t USING TIMESTAMP 10 SET v = null WHERE k = 5;
SELECT * FROM t WHERE k IN (4, 5);
-->  k | n | v
--> ---+---+------
-->  5 | 1 | null

-- A cell that expires wins a tie with one that does not, whatever their values.
UPDATE t USING TIMESTAMP 10 AND TTL 100000 SET v = 'a' WHERE k = 6;
UPDATE t USING TIMESTAMP 10 SET v = 'z' WHERE k = 6;
SELECT v FROM t WHERE k = 6;
-->  v
--> ---
-->  a

-- Zero and negative timestamps are ordinary.
UPDATE t USING TIMESTAMP -5 SET v = 'minus five', n = 1 WHERE k = 7;
UPDATE t USING TIMESTAMP -9223372036854775807 SET v = 'least' WHERE k = 7;
UPDATE t USING TIMESTAMP 0 SET n = 0 WHERE k = 7;
FLUSH {keyspace};
COMPACT {keyspace};
SELECT k, v, writetime(v), n, writetime(n) FROM t;
-->  k | v          | writetime(v) |    n | writetime(n)
--> ---+------------+--------------+------+--------------
-->  5 | null       |         null |    1 |           10
-->  1 | null       |         null |    3 |           30
-->  2 | b          |           10 |   -1 |           10
-->  7 | minus five |           -5 |    0 |            0
-->  6 | a          |           10 | null |         null
-->  3 | b          |           10 |   -1 |           10

UPDATE t USING TIMESTAMP 'now' SET n = 0 WHERE k = 7;
--> error: SyntaxError
SELECT writetime(k) FROM t;
--> error: Invalid
