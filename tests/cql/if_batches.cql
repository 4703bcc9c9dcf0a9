-- A batch with conditions is applied if all of them hold.
CREATE TABLE t (k int, c int, s int STATIC, v int, w int, l list<int>, PRIMARY KEY (k, c))
    WITH CLUSTERING ORDER BY (c DESC);
CREATE TABLE other (k int PRIMARY KEY, v int);
BEGIN BATCH
    INSERT INTO t (k, c, v) VALUES (1, 1, 1) IF NOT EXISTS;
    INSERT INTO t (k, c, w) VALUES (1, 1, 1) IF NOT EXISTS;
    INSERT INTO t (k, c, v) VALUES (1, 2, 2);
    INSERT INTO t (k, c, v, l) VALUES (1, 3, 3, [1, 2, 3]);
APPLY BATCH;
-->  [applied]
--> -----------
-->  true

-- Each row that has a condition is shown, with its key, whether or not that failed.
BEGIN BATCH
    UPDATE t SET v = 0 WHERE k = 1 AND c = 1 IF w = 1;
    UPDATE t SET v = 0 WHERE k = 1 AND c = 2;
    UPDATE t SET v = 0 WHERE k = 1 AND c = 3 IF v = 9;
    UPDATE t SET v = 0 WHERE k = 1 AND c = 4 IF v = null;
APPLY BATCH;
-->  [applied] | k | c |    w | v
--> -----------+---+---+------+---
-->  false     | 1 | 3 | null | 3
-->  false     | 1 | 1 |    1 | 1
BEGIN UNLOGGED BATCH
    UPDATE t SET v = 0 WHERE k = 1 AND c = 1 IF v = 1;
    INSERT INTO t (k, c) VALUES (1, 2) IF NOT EXISTS;
APPLY BATCH;
-->  [applied] | k | c |    s | l    | v |    w
--> -----------+---+---+------+------+---+------
-->  false     | 1 | 2 | null | null | 2 | null
-->  false     | 1 | 1 | null | null | 1 |    1
BEGIN BATCH
    UPDATE t SET v = 0 WHERE k = 1 AND c = 1 IF v = 1;
    UPDATE t SET w = 0 WHERE k = 1 AND c = 1 IF v = 2;
APPLY BATCH;
-->  [applied] | k | c | v
--> -----------+---+---+---
-->  false     | 1 | 1 | 1
BEGIN BATCH
    UPDATE t SET v = 0 WHERE k = 1 AND c = 1;
    UPDATE t SET v = 0 WHERE k = 1 AND c = 9 IF v = 1;
APPLY BATCH;
-->  [applied]
--> -----------
-->  false

-- Static values.
BEGIN BATCH UPDATE t SET s = 1 WHERE k = 1 IF s = 9; APPLY BATCH;
-->  [applied] | k | c |    s
--> -----------+---+---+------
-->  false     | 1 | 3 | null
BEGIN BATCH UPDATE t SET s = 1 WHERE k = 1 IF s = null; APPLY BATCH;
-->  [applied]
--> -----------
-->  true
BEGIN BATCH
    UPDATE t SET s = 0 WHERE k = 1 IF s = 9;
    UPDATE t SET v = 0 WHERE k = 1 AND c = 1;
APPLY BATCH;
-->  [applied] | k | c | s
--> -----------+---+---+---
-->  false     | 1 | 3 | 1
BEGIN BATCH
    UPDATE t SET v = 0 WHERE k = 1 AND c = 2 IF v = 2;
    UPDATE t SET s = 0 WHERE k = 1 IF s = 9;
APPLY BATCH;
-->  [applied] | k | c | v | s
--> -----------+---+---+---+---
-->  false     | 1 | 2 | 2 | 1
BEGIN BATCH
    UPDATE t SET s = 0 WHERE k = 1 IF s = 1;
    UPDATE t SET v = 0 WHERE k = 1 AND c = 9 IF v = 1;
APPLY BATCH;
-->  [applied] | k |    c | s |    v
--> -----------+---+------+---+------
-->  false     | 1 | null | 1 | null
BEGIN BATCH
    UPDATE t SET s = 0 WHERE k = 1;
    UPDATE t SET v = 0 WHERE k = 1 AND c = 9 IF v = 1;
APPLY BATCH;
-->  [applied]
--> -----------
-->  false
BEGIN BATCH INSERT INTO t (k, s) VALUES (1, 0) IF NOT EXISTS; APPLY BATCH;
-->  [applied] | k | c | s | l    |    v |    w
--> -----------+---+---+---+------+------+------
-->  false     | 1 | 3 | 1 | null | null | null
BEGIN BATCH
    INSERT INTO t (k, s) VALUES (1, 0) IF NOT EXISTS;
    UPDATE t SET v = 0 WHERE k = 1 AND c = 1;
APPLY BATCH;
-->  [applied] | k | c | s | l         | v |    w
--> -----------+---+---+---+-----------+---+------
-->  false     | 1 | 3 | 1 | [1, 2, 3] | 3 | null
BEGIN BATCH
    UPDATE t SET v = 0 WHERE k = 1 AND c = 9 IF s = 1;
    INSERT INTO t (k, c) VALUES (1, 2) IF NOT EXISTS;
APPLY BATCH;
-->  [applied] | k | c | s | l    | v |    w
--> -----------+---+---+---+------+---+------
-->  false     | 1 | 2 | 1 | null | 2 | null

-- Statements without conditions may delete ranges, and change lists.
BEGIN BATCH
    UPDATE t SET s = 2 WHERE k = 1 IF s = 1;
    DELETE FROM t WHERE k = 1 AND c < 2;
    UPDATE t SET l = l + [4] WHERE k = 1 AND c = 2;
    UPDATE t SET l = l + [5], l = [3] + l WHERE k = 1 AND c = 2;
    UPDATE t SET l = [2] + l WHERE k = 1 AND c = 2;
APPLY BATCH;
-->  [applied]
--> -----------
-->  true
BEGIN BATCH
    UPDATE t SET l[1] = 20 WHERE k = 1 AND c = 3 IF v = 3;
    DELETE l[0] FROM t WHERE k = 1 AND c = 3;
APPLY BATCH;
-->  [applied]
--> -----------
-->  true
SELECT * FROM t;
-->  k | c | s | l            | v |    w
--> ---+---+---+--------------+---+------
-->  1 | 3 | 2 | [20, 3]      | 3 | null
-->  1 | 2 | 2 | [2, 3, 4, 5] | 2 | null

-- Deleting a row takes what the batch writes to it. Deleting a range or the partition does not.
BEGIN BATCH
    UPDATE t SET v = 4 WHERE k = 1 AND c = 3 IF v = 3;
    DELETE FROM t WHERE k = 1 AND c >= 3;
    UPDATE t SET w = 1 WHERE k = 1 AND c = 2;
    DELETE FROM t WHERE k = 1 AND c = 2;
APPLY BATCH;
-->  [applied]
--> -----------
-->  true
SELECT * FROM t;
-->  k | c | s | l    | v |    w
--> ---+---+---+------+---+------
-->  1 | 3 | 2 | null | 4 | null
BEGIN BATCH
    UPDATE t SET v = 5 WHERE k = 1 AND c = 3 IF v = 4;
    DELETE FROM t WHERE k = 1;
APPLY BATCH;
-->  [applied]
--> -----------
-->  true
SELECT * FROM t;
-->  k | c |    s | l    | v |    w
--> ---+---+------+------+---+------
-->  1 | 3 | null | null | 5 | null

BEGIN BATCH
    INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS;
    INSERT INTO t (k, c) VALUES (2, 1);
APPLY BATCH;
--> error: Invalid
BEGIN BATCH
    INSERT INTO other (k) VALUES (1);
    INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS;
APPLY BATCH;
--> error: Invalid
BEGIN BATCH
    INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS;
    UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF EXISTS;
APPLY BATCH;
--> error: Invalid
BEGIN BATCH
    UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF v = null;
    INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS;
APPLY BATCH;
--> error: Invalid
BEGIN BATCH
    INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS;
    UPDATE t SET v = 1 WHERE k = 1 AND c IN (2, 3);
APPLY BATCH;
--> error: Invalid
BEGIN BATCH USING TIMESTAMP 5 INSERT INTO t (k, c) VALUES (1, 1) IF NOT EXISTS; APPLY BATCH;
--> error: Invalid
SELECT * FROM t;
-->  k | c |    s | l    | v |    w
--> ---+---+------+------+---+------
-->  1 | 3 | null | null | 5 | null
