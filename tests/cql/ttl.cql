-- Cells and rows expire one by one.
CREATE TABLE t (k int, c int, s int STATIC, a int, b int, PRIMARY KEY (k, c));
CREATE TABLE brief (k int PRIMARY KEY, v int) WITH default_time_to_live = 1;

-- The whole row goes.
INSERT INTO t (k, c, a) VALUES (1, 1, 1) USING TTL 1;
-- The cell goes, and what it overwrote does not come back.
INSERT INTO t (k, c, a, b) VALUES (1, 2, 1, 2);
FLUSH {keyspace};
UPDATE t USING TTL 1 SET a = 9 WHERE k = 1 AND c = 2;
-- A cell that lives keeps the row.
INSERT INTO t (k, c, a) VALUES (1, 3, 1) USING TTL 1;
UPDATE t SET b = 3 WHERE k = 1 AND c = 3;
-- Writing again without a TTL, or with 0, lifts it.
INSERT INTO t (k, c, a) VALUES (1, 4, 1) USING TTL 1;
INSERT INTO t (k, c, a) VALUES (1, 4, 4) USING TTL 0;
-- An inserted row outlives its only cell.
INSERT INTO t (k, c) VALUES (1, 5);
UPDATE t USING TTL 1 SET a = 5 WHERE k = 1 AND c = 5;
-- A TTL counts from now, not from the timestamp.
INSERT INTO t (k, c, a) VALUES (1, 6, 6) USING TTL 100000 AND TIMESTAMP 1;
UPDATE t USING TTL 1 SET s = 1 WHERE k IN (1, 2);
INSERT INTO brief (k, v) VALUES (1, 1);
INSERT INTO brief (k, v) VALUES (2, 2) USING TTL 0;
INSERT INTO brief (k, v) VALUES (3, 3) USING TTL 100000;
SLEEP 2;
SELECT * FROM t;
-->  k | c |    s |    a |    b
--> ---+---+------+------+------
-->  1 | 2 | null | null |    2
-->  1 | 3 | null | null |    3
-->  1 | 4 | null |    4 | null
-->  1 | 5 | null | null | null
-->  1 | 6 | null |    6 | null
SELECT * FROM t WHERE k = 1 LIMIT 1;
-->  k | c |    s |    a | b
--> ---+---+------+------+---
-->  1 | 2 | null | null | 2
SELECT count(*) FROM t;
-->  count
--> -------
-->      5
SELECT ttl(a), ttl(b) FROM t WHERE k = 1 AND c IN (2, 4);
-->  ttl(a) | ttl(b)
--> --------+--------
-->    null |   null
-->    null |   null
SELECT * FROM brief;
-->  k | v
--> ---+---
-->  2 | 2
-->  3 | 3
FLUSH {keyspace};
COMPACT {keyspace};
SELECT * FROM t;
-->  k | c |    s |    a |    b
--> ---+---+------+------+------
-->  1 | 2 | null | null |    2
-->  1 | 3 | null | null |    3
-->  1 | 4 | null |    4 | null
-->  1 | 5 | null | null | null
-->  1 | 6 | null |    6 | null

INSERT INTO t (k, c) VALUES (1, 1) USING TTL -1;
--> error: Invalid
INSERT INTO t (k, c) VALUES (1, 1) USING TTL 630720001;
--> error: Invalid
DELETE FROM t USING TTL 1 WHERE k = 1;
--> error: SyntaxError
SELECT ttl(c) FROM t;
--> error: Invalid
