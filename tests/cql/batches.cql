CREATE TABLE t (k int, c int, v int, l list<int>, s int STATIC, PRIMARY KEY (k, c));
CREATE TABLE other (k int PRIMARY KEY, v int);
BEGIN BATCH APPLY BATCH;

-- The statements share a timestamp, so a delete wins, and then the greater value.
BEGIN BATCH
  UPDATE t SET v = 2, l = l + [1] WHERE k = 1 AND c = 1;
  UPDATE t SET v = 1, l = l + [2] WHERE k = 1 AND c = 1;
  DELETE FROM t WHERE k = 1 AND c > 1;
  INSERT INTO t (k, c, v) VALUES (1, 2, 0)
  UPDATE t SET s = 9 WHERE k = 1
APPLY BATCH;
SELECT * FROM t;
-->  k | c | s | l      | v
--> ---+---+---+--------+---
-->  1 | 1 | 9 | [1, 2] | 2

-- A list is read as it was before the batch.
BEGIN BATCH
  UPDATE t SET l = [0] + l WHERE k = 1 AND c = 1;
  UPDATE t SET l[0] = 7 WHERE k = 1 AND c = 1;
APPLY BATCH;
SELECT l FROM t;
-->  l
--> -----------
-->  [0, 7, 2]

BEGIN UNLOGGED BATCH USING TIMESTAMP 5
  INSERT INTO t (k, c, v) VALUES (2, 1, 1);
  UPDATE other SET v = 1 WHERE k IN (2, 3);
APPLY BATCH;
BEGIN BATCH
  DELETE FROM t USING TIMESTAMP 6 WHERE k = 2;
  INSERT INTO t JSON '{"k": 2, "c": 2, "v": 2}' USING TIMESTAMP 7;
APPLY BATCH;
SELECT c, writetime(v) FROM t WHERE k = 2;
-->  c | writetime(v)
--> ---+--------------
-->  2 |            7
SELECT k, writetime(v) FROM other;
-->  k | writetime(v)
--> ---+--------------
-->  2 |            5
-->  3 |            5

-- One bad statement, and none is applied.
BEGIN UNLOGGED BATCH
  INSERT INTO other (k, v) VALUES (4, 4);
  DELETE l[9] FROM t WHERE k = 1 AND c = 1;
APPLY BATCH;
--> error: Invalid
SELECT * FROM other WHERE k = 4;
--> (0 rows)

BEGIN BATCH USING TTL 5 INSERT INTO other (k) VALUES (5); APPLY BATCH;
--> error: Invalid
BEGIN BATCH USING TIMESTAMP 5 INSERT INTO other (k) VALUES (5) USING TIMESTAMP 6; APPLY BATCH;
--> error: Invalid
BEGIN COUNTER BATCH INSERT INTO other (k) VALUES (5); APPLY BATCH;
--> error: Invalid
BEGIN BATCH SELECT * FROM other; APPLY BATCH;
--> error: SyntaxError
