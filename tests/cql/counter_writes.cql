-- Changing counters, one at a time and in batches.
CREATE TABLE t (k int, c decimal, a counter, b counter, s counter STATIC, PRIMARY KEY (k, c));
CREATE TABLE u (k int PRIMARY KEY, a counter);
CREATE TABLE plain (k int PRIMARY KEY, v int);
UPDATE t SET a = a + 5 WHERE k = 1 AND c = 1.0;
FLUSH {keyspace};
UPDATE t SET a -= 2, s += 1 WHERE k = 1 AND c = 1.0;
UPDATE t SET b = b + 0 WHERE k = 1 AND c = 2.50;
UPDATE t SET s = s - -3 WHERE k = 1;
SELECT * FROM t WHERE k = 1;
-->  k |    c | s |    a |    b
--> ---+------+---+------+------
-->  1 |  1.0 | 4 |    3 | null
-->  1 | 2.50 | 4 | null |    0

-- A static counter changes once for each row that is named.
UPDATE t SET a = a + 1, s = s + 1 WHERE k IN (2, 3) AND c IN (1, 2);
UPDATE t SET a = a + 1, s = s + 1 WHERE k = 2 AND c IN ();
SELECT * FROM t WHERE k IN (2, 3);
-->  k | c | s | a |    b
--> ---+---+---+---+------
-->  2 | 1 | 2 | 1 | null
-->  2 | 2 | 2 | 1 | null
-->  3 | 1 | 2 | 1 | null
-->  3 | 2 | 2 | 1 | null
UPDATE u SET a = a + 1, a = a + 2 WHERE k IN (1, 1);
SELECT * FROM u;
-->  k | a
--> ---+---
-->  1 | 3

-- A total wraps around.
UPDATE u SET a = a + 9223372036854775807 WHERE k = 2;
UPDATE u SET a = a + 2 WHERE k = 2;
SELECT a FROM u WHERE k = 2;
-->                     a
--> ----------------------
-->  -9223372036854775807
UPDATE u SET a = a - -9223372036854775808 WHERE k = 2;
--> error: Invalid
UPDATE u SET a = a + null WHERE k = 2;
--> error: Invalid
UPDATE u SET a = a + blobAsBigint(0x) WHERE k = 2;
--> error: Invalid

DELETE a FROM t WHERE k = 1 AND c = 1;
DELETE FROM t WHERE k = 2 AND c > 1;
DELETE s FROM t WHERE k = 2;
DELETE FROM t WHERE k = 3;
SELECT * FROM t WHERE k IN (1, 2, 3);
-->  k |    c |    s |    a |    b
--> ---+------+------+------+------
-->  1 | 2.50 |    4 | null |    0
-->  2 |    1 | null |    1 | null

BEGIN COUNTER BATCH
    UPDATE t SET a = a + 1 WHERE k = 4 AND c = 1;
    UPDATE t SET a = a + 2, b = b - 1 WHERE k = 4 AND c = 1;
    UPDATE t SET a = a + 4 WHERE k = 5 AND c = 1;
    UPDATE u SET a = a + 8 WHERE k = 4;
    DELETE FROM u WHERE k = 2;
APPLY BATCH;
BEGIN UNLOGGED BATCH UPDATE u SET a = a + 1 WHERE k = 4; APPLY BATCH;

-- In one batch, a delete beats an increment.
BEGIN COUNTER BATCH
    DELETE FROM t WHERE k = 5 AND c = 1;
    UPDATE t SET a = a + 1 WHERE k = 5 AND c IN (1, 2);
APPLY BATCH;
SELECT * FROM t WHERE k IN (4, 5);
-->  k | c |    s | a |    b
--> ---+---+------+---+------
-->  4 | 1 | null | 3 |   -1
-->  5 | 2 | null | 1 | null

BEGIN BATCH UPDATE u SET a = a + 1 WHERE k = 4; APPLY BATCH;
--> error: Invalid
BEGIN COUNTER BATCH INSERT INTO plain (k) VALUES (1); APPLY BATCH;
--> error: Invalid
BEGIN UNLOGGED BATCH UPDATE u SET a = a + 1 WHERE k = 4; INSERT INTO plain (k) VALUES (1); APPLY BATCH;
--> error: Invalid
BEGIN COUNTER BATCH UPDATE u SET a = a + 1 WHERE k = 4; UPDATE u SET a = a + null WHERE k = 5; APPLY BATCH;
--> error: Invalid
SELECT * FROM u WHERE k IN (2, 4, 5);
-->  k | a
--> ---+---
-->  4 | 9
