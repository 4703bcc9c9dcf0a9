-- A static column has one value for a partition.
CREATE TABLE t (k int, c int, s text STATIC, v int, PRIMARY KEY (k, c));

-- With no rows, it shows as a row of its own, but not in a slice.
INSERT INTO t (k, s) VALUES (1, 'alone');
SELECT * FROM t WHERE k = 1;
-->  k |    c | s     |    v
--> ---+------+-------+------
-->  1 | null | alone | null
SELECT count(*) FROM t;
-->  count
--> -------
-->      1
SELECT * FROM t WHERE k = 1 AND c > 0;
--> (0 rows)
SELECT * FROM t WHERE k = 1 AND c = 1;
--> (0 rows)
FLUSH {keyspace};

INSERT INTO t (k, c, v) VALUES (1, 1, 10);
INSERT INTO t (k, c, s, v) VALUES (1, 2, 'shared', 20);
INSERT INTO t (k, c, v) VALUES (1, 3, 30);
UPDATE t SET s = 'two' WHERE k = 2;
UPDATE t SET s = 'five' WHERE k = 5;
INSERT INTO t (k, c, v) VALUES (3, 1, 40);
SELECT * FROM t;
-->  k |    c | s      |    v
--> ---+------+--------+------
-->  5 | null | five   | null
-->  1 |    1 | shared |   10
-->  1 |    2 | shared |   20
-->  1 |    3 | shared |   30
-->  2 | null | two    | null
-->  3 |    1 | null   |   40
SELECT * FROM t LIMIT 2;
-->  k |    c | s      |    v
--> ---+------+--------+------
-->  5 | null | five   | null
-->  1 |    1 | shared |   10
SELECT count(*) FROM t;
-->  count
--> -------
-->      6
SELECT * FROM t WHERE k = 1 AND c < 3 ORDER BY c DESC;
-->  k | c | s      |  v
--> ---+---+--------+----
-->  1 | 2 | shared | 20
-->  1 | 1 | shared | 10
SELECT * FROM t WHERE k IN (1, 2, 3);
-->  k |    c | s      |    v
--> ---+------+--------+------
-->  1 |    1 | shared |   10
-->  1 |    2 | shared |   20
-->  1 |    3 | shared |   30
-->  2 | null | two    | null
-->  3 |    1 | null   |   40
SELECT s FROM t WHERE k = 1;
-->  s
--> --------
-->  shared
-->  shared
-->  shared
SELECT k, v FROM t WHERE k = 2;
-->  k |    v
--> ---+------
-->  2 | null
FLUSH {keyspace};

-- Deleting rows leaves it; deleting it leaves the rows; deleting the partition takes both.
DELETE FROM t WHERE k = 1 AND c >= 1;
SELECT * FROM t WHERE k = 1;
-->  k |    c | s      |    v
--> ---+------+--------+------
-->  1 | null | shared | null
INSERT INTO t (k, c, v) VALUES (1, 4, 50);
DELETE s FROM t WHERE k = 1;
DELETE FROM t WHERE k = 2;
UPDATE t SET s = null WHERE k = 5;
SELECT * FROM t;
-->  k | c | s    |  v
--> ---+---+------+----
-->  1 | 4 | null | 50
-->  3 | 1 | null | 40
FLUSH {keyspace};
COMPACT {keyspace};
SELECT * FROM t;
-->  k | c | s    |  v
--> ---+---+------+----
-->  1 | 4 | null | 50
-->  3 | 1 | null | 40

INSERT INTO t (k, s, v) VALUES (1, 'a', 1);
--> error: Invalid
UPDATE t SET s = 'a' WHERE k = 1 AND c = 1;
--> error: Invalid
DELETE s FROM t WHERE k = 1 AND c = 1;
--> error: Invalid
SELECT s FROM t WHERE k = 1 AND c = 4;
--> error: Invalid
CREATE TABLE bad (k int PRIMARY KEY, s int STATIC);
--> error: Invalid
CREATE TABLE bad (k int, c int STATIC, PRIMARY KEY (k, c));
--> error: Invalid
