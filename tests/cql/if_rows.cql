-- Conditions on one row, and what a write that is not applied shows of it.
CREATE TABLE t (k int, c int, v int, w text, d decimal, z set<int>, PRIMARY KEY (k, c));
INSERT INTO t (k, c, v) VALUES (1, 1, 10) IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
INSERT INTO t (k, c, v) VALUES (1, 1, 11) IF NOT EXISTS;
-->  [applied] | k | c |    d |  v | w    | z
--> -----------+---+---+------+----+------+------
-->  false     | 1 | 1 | null | 10 | null | null
INSERT INTO t JSON '{"k": 1, "c": 1, "v": 12}' IF NOT EXISTS;
-->  [applied] | k | c |    d |  v | w    | z
--> -----------+---+---+------+----+------+------
-->  false     | 1 | 1 | null | 10 | null | null
INSERT INTO t JSON '{"k": 1, "c": 2, "z": [2, 1]}' IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
INSERT INTO t (k, c) VALUES (1, 2) IF NOT EXISTS;
-->  [applied] | k | c |    d |    v | w    | z
--> -----------+---+---+------+------+------+--------
-->  false     | 1 | 2 | null | null | null | {1, 2}
UPDATE t SET v = 1 WHERE k = 1 AND c = 3 IF EXISTS;
-->  [applied]
--> -----------
-->  false
DELETE FROM t WHERE k = 1 AND c = 3 IF EXISTS;
-->  [applied]
--> -----------
-->  false
UPDATE t SET w = 'a', d = 1.0 WHERE k = 1 AND c = 1 IF EXISTS;
-->  [applied]
--> -----------
-->  true

-- The columns shown are those of the conditions.
UPDATE t SET v = 0 WHERE k = 1 AND c = 1 IF w = 'b' AND v = 10 AND w != 'c' AND d = 1;
-->  [applied] | w |  v |   d
--> -----------+---+----+-----
-->  false     | a | 10 | 1.0
UPDATE t SET v = 20 WHERE k = 1 AND c = 1 IF v = 10 AND w = 'a' AND d = 1.000;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 21 WHERE k = 1 AND c = 1 IF v > 19 AND v >= 20 AND v < 21 AND v <= 20 AND v != -20;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 0 WHERE k = 1 AND c = 1 IF v > 21;
-->  [applied] |  v
--> -----------+----
-->  false     | 21
UPDATE t SET v = 0 WHERE k = 1 AND c = 1 IF v < -1;
-->  [applied] |  v
--> -----------+----
-->  false     | 21
UPDATE t SET v = 0 WHERE k = 1 AND c = 1 IF v IN (1, null);
-->  [applied] |  v
--> -----------+----
-->  false     | 21
UPDATE t SET v = 0 WHERE k = 1 AND c = 1 IF v IN ();
-->  [applied] |  v
--> -----------+----
-->  false     | 21
UPDATE t SET v = 22 WHERE k = 1 AND c = 1 IF v IN (1, null, 20 + 1);
-->  [applied]
--> -----------
-->  true

-- Null equals null, differs from all else, and has no order.
UPDATE t SET w = 'x' WHERE k = 1 AND c = 2 IF v != null;
-->  [applied] |    v
--> -----------+------
-->  false     | null
UPDATE t SET w = 'x' WHERE k = 1 AND c = 2 IF v < 5;
-->  [applied] |    v
--> -----------+------
-->  false     | null
UPDATE t SET w = 'x' WHERE k = 1 AND c = 2 IF v = null AND v != 5 AND v IN (4, null);
-->  [applied]
--> -----------
-->  true
UPDATE t SET w = 'x' WHERE k = 1 AND c = 2 IF v < null;
--> error: Invalid
UPDATE t SET w = '' WHERE k = 1 AND c = 2 IF w != null;
-->  [applied]
--> -----------
-->  true
UPDATE t SET w = 'y' WHERE k = 1 AND c = 2 IF w = null;
-->  [applied] | w
--> -----------+---
-->  false     |
UPDATE t SET v = blobAsInt(0x) WHERE k = 1 AND c = 2 IF w = '';
-->  [applied]
--> -----------
-->  true
UPDATE t SET w = 'y' WHERE k = 1 AND c = 2 IF v < -5 AND v != null;
-->  [applied]
--> -----------
-->  true

-- A row that is missing has nulls, and nothing to show.
UPDATE t SET v = 1 WHERE k = 2 AND c = 1 IF v = 0;
-->  [applied]
--> -----------
-->  false
UPDATE t SET v = 1 WHERE k = 2 AND c = 1 IF v = null;
-->  [applied]
--> -----------
-->  true
DELETE v FROM t WHERE k = 2 AND c = 1 IF v = 1;
-->  [applied]
--> -----------
-->  true
DELETE FROM t WHERE k = 2 AND c = 1 IF EXISTS;
-->  [applied]
--> -----------
-->  false
UPDATE t SET z = z + {1} WHERE k = 2 AND c = 1 IF v != 1;
-->  [applied]
--> -----------
-->  true
FLUSH {keyspace};
UPDATE t SET v = 2 WHERE k = 2 AND c = 1 IF v = 1;
-->  [applied] |    v
--> -----------+------
-->  false     | null
DELETE FROM t WHERE k = 2 AND c = 1 IF EXISTS;
-->  [applied]
--> -----------
-->  true
INSERT INTO t (k, c, v) VALUES (2, 1, 3) IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
SELECT k, c, v, w, z FROM t WHERE k = 2;
-->  k | c | v | w    | z
--> ---+---+---+------+------
-->  2 | 1 | 3 | null | null

-- What has expired is not there.
INSERT INTO t (k, c, v) VALUES (3, 1, 1) IF NOT EXISTS USING TTL 1;
-->  [applied]
--> -----------
-->  true
UPDATE t USING TTL 1 SET w = 'brief' WHERE k = 2 AND c = 1 IF v = 3;
-->  [applied]
--> -----------
-->  true
SLEEP 2;
INSERT INTO t (k, c, v) VALUES (3, 1, 3) IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 4 WHERE k = 2 AND c = 1 IF w = 'brief';
-->  [applied] | w
--> -----------+------
-->  false     | null

INSERT INTO t (k, c) VALUES (4, 1) IF NOT EXISTS USING TIMESTAMP 5;
--> error: Invalid
UPDATE t SET v = 1 WHERE k IN (1, 2) AND c = 1 IF EXISTS;
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 AND c IN (1, 2) IF EXISTS;
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 AND c IN () IF EXISTS;
--> error: Invalid
UPDATE t SET v = 1 WHERE k IN (1) AND c IN (1) IF v = 0;
-->  [applied] |  v
--> -----------+----
-->  false     | 22
DELETE FROM t WHERE k = 1 IF EXISTS;
--> error: Invalid
DELETE FROM t WHERE k = 1 AND c > 0 IF v = 1;
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 AND c = 1 IF c = 1;
--> error: Invalid

-- Keys come back as they were spelled.
CREATE TABLE keys (a int, b text, c decimal, d text, v int, PRIMARY KEY ((a, b), c, d))
    WITH CLUSTERING ORDER BY (c DESC, d ASC);
INSERT INTO keys (a, b, c, d) VALUES (1, 'x', 2.50, 'y') IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true
INSERT INTO keys (a, b, c, d) VALUES (1, 'x', 2.5, 'y') IF NOT EXISTS;
-->  [applied] | a | b |    c | d |    v
--> -----------+---+---+------+---+------
-->  false     | 1 | x | 2.50 | y | null
