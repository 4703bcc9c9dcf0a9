-- Conditions in tables with static columns.
CREATE TABLE t (k int, c int, s int STATIC, r int STATIC, l list<int> STATIC, v int, PRIMARY KEY (k, c));

-- Partition 1 has only rows, 2 only static values, 3 both, and 4 nothing.
INSERT INTO t (k, c, v) VALUES (1, 1, 11);
INSERT INTO t (k, c, v) VALUES (1, 2, 12);
INSERT INTO t (k, s) VALUES (2, 2) IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
INSERT INTO t (k, c, s, v) VALUES (3, 1, 3, 31) IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true

UPDATE t SET s = 0 WHERE k = 1 IF s = 9;
-->  [applied] |    s
--> -----------+------
-->  false     | null
UPDATE t SET s = 0 WHERE k = 2 IF s = 9;
-->  [applied] | s
--> -----------+---
-->  false     | 2
UPDATE t SET s = 0 WHERE k = 2 IF r = 9;
-->  [applied] |    r
--> -----------+------
-->  false     | null
UPDATE t SET s = 0 WHERE k = 3 IF s = 9;
-->  [applied] | s
--> -----------+---
-->  false     | 3
UPDATE t SET s = 0 WHERE k = 4 IF s = 9;
-->  [applied]
--> -----------
-->  false
UPDATE t SET s = 0 WHERE k = 1 IF EXISTS;
-->  [applied] | k | c | l    |    r |    s |    v
--> -----------+---+---+------+------+------+------
-->  false     | 1 | 1 | null | null | null | null
UPDATE t SET s = 0 WHERE k = 4 IF EXISTS;
-->  [applied]
--> -----------
-->  false
DELETE s FROM t WHERE k = 1 IF EXISTS;
-->  [applied] | k | c | l    |    r |    s |    v
--> -----------+---+---+------+------+------+------
-->  false     | 1 | 1 | null | null | null | null
UPDATE t SET s = 2 WHERE k = 2 IF EXISTS;
-->  [applied]
--> -----------
-->  true
INSERT INTO t (k, r) VALUES (2, 0) IF NOT EXISTS;
-->  [applied] | k |    c | l    |    r | s |    v
--> -----------+---+------+------+------+---+------
-->  false     | 2 | null | null | null | 2 | null
INSERT INTO t (k, r) VALUES (3, 0) IF NOT EXISTS;
-->  [applied] | k | c | l    |    r | s |    v
--> -----------+---+---+------+------+---+------
-->  false     | 3 | 1 | null | null | 3 | null
INSERT INTO t (k, c, r) VALUES (3, 1, 0) IF NOT EXISTS;
-->  [applied] | k | c | l    |    r | s |  v
--> -----------+---+---+------+------+---+----
-->  false     | 3 | 1 | null | null | 3 | 31

-- The row is missing, and its partition is not.
UPDATE t SET v = 0 WHERE k = 1 AND c = 9 IF s = 9;
-->  [applied] |    s
--> -----------+------
-->  false     | null
UPDATE t SET v = 0 WHERE k = 2 AND c = 9 IF s = 9;
-->  [applied] | s
--> -----------+---
-->  false     | 2
UPDATE t SET v = 0 WHERE k = 2 AND c = 9 IF r = 9;
-->  [applied]
--> -----------
-->  false
UPDATE t SET v = 0 WHERE k = 3 AND c = 9 IF v = 9;
-->  [applied]
--> -----------
-->  false
UPDATE t SET v = 0 WHERE k = 3 AND c = 9 IF v = 9 AND s = 3;
-->  [applied] |    v | s
--> -----------+------+---
-->  false     | null | 3
UPDATE t SET v = 0 WHERE k = 3 AND c = 9 IF v = 9 AND r = 3;
-->  [applied]
--> -----------
-->  false
UPDATE t SET v = 0, s = 0 WHERE k = 3 AND c = 9 IF v = 9;
-->  [applied] |    v
--> -----------+------
-->  false     | null
UPDATE t SET v = 0, r = 0 WHERE k = 3 AND c = 9 IF v = 9;
-->  [applied] |    v
--> -----------+------
-->  false     | null
UPDATE t SET s = 0 WHERE k = 3 AND c = 9 IF v = 9;
-->  [applied] |    v
--> -----------+------
-->  false     | null
UPDATE t SET v = 0 WHERE k = 3 AND c = 9 IF EXISTS;
-->  [applied]
--> -----------
-->  false
UPDATE t SET v = 0, s = 0 WHERE k = 3 AND c = 9 IF EXISTS;
-->  [applied] | k |    c | l    |    r | s |    v
--> -----------+---+------+------+------+---+------
-->  false     | 3 | null | null | null | 3 | null
DELETE FROM t WHERE k = 3 AND c = 9 IF EXISTS;
-->  [applied]
--> -----------
-->  false
DELETE FROM t WHERE k = 3 AND c = 9 IF s = 9;
-->  [applied] | s
--> -----------+---
-->  false     | 3

-- The row is there.
INSERT INTO t (k, c, v) VALUES (3, 1, 0) IF NOT EXISTS;
-->  [applied] | k | c | l    |    r |    s |  v
--> -----------+---+---+------+------+------+----
-->  false     | 3 | 1 | null | null | null | 31
UPDATE t SET v = 0 WHERE k = 3 AND c = 1 IF s = 9;
-->  [applied] | s
--> -----------+---
-->  false     | 3
UPDATE t SET v = 0 WHERE k = 1 AND c = 2 IF s = 9;
-->  [applied] |    s
--> -----------+------
-->  false     | null
UPDATE t SET v = 0 WHERE k = 3 AND c = 1 IF v = 9 AND s = 3;
-->  [applied] |  v | s
--> -----------+----+---
-->  false     | 31 | 3
UPDATE t SET v = 0 WHERE k = 3 AND c = 1 IF s = 3 AND v = 9;
-->  [applied] |  v | s
--> -----------+----+---
-->  false     | 31 | 3
UPDATE t SET v = 32, s = 4 WHERE k = 3 AND c = 1 IF v = 31 AND s = 3;
-->  [applied]
--> -----------
-->  true
UPDATE t SET r = 5 WHERE k = 3 AND c = 1 IF v = 32;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 21 WHERE k = 2 AND c = 1 IF s = 2;
-->  [applied]
--> -----------
-->  true
INSERT INTO t (k, c, s) VALUES (2, 2, 20) IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
INSERT INTO t (k, l) VALUES (1, [1, 2]) IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
UPDATE t SET l[0] = 7 WHERE k = 1 AND c = 1 IF v = 11;
-->  [applied]
--> -----------
-->  true
INSERT INTO t JSON '{"k": 3, "c": 1}' IF NOT EXISTS;
-->  [applied] | k | c | l    | r | s |  v
--> -----------+---+---+------+---+---+----
-->  false     | 3 | 1 | null | 5 | 4 | 32
SELECT * FROM t WHERE k IN (1, 2, 3, 4);
-->  k | c | l      |    r |    s |    v
--> ---+---+--------+------+------+------
-->  1 | 1 | [7, 2] | null | null |   11
-->  1 | 2 | [7, 2] | null | null |   12
-->  2 | 1 | null   | null |   20 |   21
-->  2 | 2 | null   | null |   20 | null
-->  3 | 1 | null   |    5 |    4 |   32

-- The first row that lives is shown, however many are deleted before it.
DELETE FROM t WHERE k = 1 AND c = 1;
INSERT INTO t (k, s) VALUES (1, 0) IF NOT EXISTS;
-->  [applied] | k | c | l      |    r |    s |    v
--> -----------+---+---+--------+------+------+------
-->  false     | 1 | 2 | [7, 2] | null | null | null

DELETE FROM t WHERE k = 3 IF s = 9;
--> error: Invalid
DELETE FROM t WHERE k = 3 IF s = 4;
--> error: Invalid
DELETE FROM t WHERE k = 2 IF EXISTS;
--> error: Invalid
DELETE FROM t WHERE k = 2 AND c > 1 IF s = 20;
--> error: Invalid
DELETE s FROM t WHERE k = 2 IF v = 21;
--> error: Invalid
SELECT * FROM t WHERE k IN (2, 3);
-->  k | c | l    |    r |  s |    v
--> ---+---+------+------+----+------
-->  2 | 1 | null | null | 20 |   21
-->  2 | 2 | null | null | 20 | null
-->  3 | 1 | null |    5 |  4 |   32
