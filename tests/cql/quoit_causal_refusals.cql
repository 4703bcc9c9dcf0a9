CREATE TABLE t (k int, c int, v int, PRIMARY KEY (k, c)) WITH conflict_resolution = 'causal';
CREATE TABLE twin (k int, c int, v int, PRIMARY KEY (k, c)) WITH conflict_resolution = 'causal';
CREATE TABLE plain (k int PRIMARY KEY, v int);
UPDATE t SET v = 1 WHERE k = 1 AND c IN (1, 2);
UPDATE twin SET v = 1 WHERE k = 1 AND c = 1;
SELECT context() FROM t;
-->  context()
--> ------------
-->  :own
-->  :neighbour
SELECT context() FROM twin;
-->  context()
--> -----------
-->  :twin

-- Contexts that are damaged or foreign
UPDATE t USING CONTEXT 0x01020304 SET v = 2 WHERE k = 1 AND c = 1;
--> error: Invalid: damaged
UPDATE t USING CONTEXT :neighbour SET v = 2 WHERE k = 1 AND c = 1;
--> error: Invalid: another row
UPDATE t USING CONTEXT :twin SET v = 2 WHERE k = 1 AND c = 1;
--> error: Invalid: another table
DELETE FROM t USING CONTEXT :neighbour WHERE k = 1 AND c = 1;
--> error: Invalid: another row
INSERT INTO t (k, c, v) VALUES (1, 3, 2) USING CONTEXT :own;
--> error: Invalid: another row
BEGIN UNLOGGED BATCH
  UPDATE t USING CONTEXT :own SET v = 2 WHERE k = 1 AND c = 1;
  UPDATE t USING CONTEXT :own SET v = 2 WHERE k = 1 AND c = 2;
APPLY BATCH;
--> error: Invalid: another row
TRUNCATE twin;
UPDATE twin USING CONTEXT :twin SET v = 2 WHERE k = 1 AND c = 1;
--> error: Invalid: truncated
UPDATE plain USING CONTEXT :own SET v = 2 WHERE k = 1;
--> error: Invalid: causal

-- Writes
UPDATE t USING CONTEXT :own SET v = 2 WHERE k = 1 AND c IN (1, 2);
--> error: Invalid
DELETE FROM t WHERE k = 1 AND c = 1;
--> error: Invalid: CONTEXT
DELETE v FROM t WHERE k = 1 AND c = 1;
--> error: Invalid: CONTEXT
DELETE FROM t USING CONTEXT null WHERE k = 1 AND c = 1;
--> error: Invalid: CONTEXT
UPDATE t SET v = null WHERE k = 1 AND c = 1;
--> error: Invalid: CONTEXT
DELETE FROM t USING CONTEXT :own WHERE k = 1 AND c > 0;
--> error: Invalid
DELETE FROM t USING CONTEXT :own WHERE k = 1;
--> error: Invalid
UPDATE t USING TTL 10 SET v = 2 WHERE k = 1 AND c = 1;
--> error: Invalid: TTL
UPDATE t USING TIMESTAMP 10 SET v = 2 WHERE k = 1 AND c = 1;
--> error: Invalid: TIMESTAMP
BEGIN UNLOGGED BATCH USING TIMESTAMP 10 UPDATE t SET v = 2 WHERE k = 1 AND c = 1; APPLY BATCH;
--> error: Invalid: TIMESTAMP
UPDATE t SET v = 2 WHERE k = 1 AND c = 1 IF v = 1;
--> error: Invalid: causal
INSERT INTO t (k, c, v) VALUES (1, 3, 2) IF NOT EXISTS;
--> error: Invalid: causal
BEGIN BATCH
  UPDATE t SET v = 2 WHERE k = 1 AND c = 1;
  UPDATE t SET v = 2 WHERE k = 2 AND c = 1;
APPLY BATCH;
--> error: Invalid: causal

-- None of that has changed anything.
SELECT k, c, siblings(v) FROM t;
-->  k | c | siblings(v)
--> ---+---+-------------
-->  1 | 1 | [1]
-->  1 | 2 | [1]

-- Reads
SELECT siblings(v) FROM plain;
--> error: Invalid: causal
SELECT context() FROM plain;
--> error: Invalid: causal
SELECT siblings(k) FROM t;
--> error: Invalid
SELECT count(*), context() FROM t;
--> error: Invalid: is of one row
SELECT context() FROM t GROUP BY k;
--> error: Invalid: is of one row
SELECT DISTINCT k, context() FROM t;
--> error: Invalid: is of one row

-- Definitions
CREATE TABLE bad (k int PRIMARY KEY, v set<int>) WITH conflict_resolution = 'causal';
--> error: Invalid: frozen
CREATE TABLE bad (k int, c int, s int STATIC, PRIMARY KEY (k, c)) WITH conflict_resolution = 'causal';
--> error: Invalid: static
CREATE TABLE bad (k int PRIMARY KEY, n counter) WITH conflict_resolution = 'causal';
--> error: Invalid: counter
CREATE TABLE bad (k int PRIMARY KEY, f family<int>) WITH conflict_resolution = 'causal';
--> error: Invalid: famil
CREATE TABLE bad (k int PRIMARY KEY) WITH conflict_resolution = 'causal' AND default_time_to_live = 5;
--> error: Invalid: default_time_to_live
CREATE TABLE bad (k int PRIMARY KEY) WITH conflict_resolution = 'causal' AND sync = 'periodic';
--> error: Invalid: sync
ALTER TABLE t ADD l list<int>;
--> error: Invalid: frozen
ALTER TABLE t WITH default_time_to_live = 5;
--> error: Invalid: default_time_to_live
ALTER TABLE plain WITH conflict_resolution = 'causal';
--> error: Invalid: conflict_resolution
CREATE INDEX ON t (v);
--> error: Invalid: causal

-- A context that did not read a column can remove nothing from it. One that read it empty may try.
CREATE TABLE wide (k int PRIMARY KEY, a int, b int, c int) WITH conflict_resolution = 'causal';
UPDATE wide SET a = 1, b = 1 WHERE k = 1;
SELECT a, c, context() FROM wide;
-->  a |    c | context()
--> ---+------+-----------
-->  1 | null | :narrow
DELETE b FROM wide USING CONTEXT :narrow WHERE k = 1;
--> error: Invalid: did not read b
UPDATE wide USING CONTEXT :narrow SET a = 2, b = null WHERE k = 1;
--> error: Invalid: did not read b
DELETE c FROM wide USING CONTEXT :narrow WHERE k = 1;
DELETE FROM wide USING CONTEXT :narrow WHERE k = 1;
SELECT a, b FROM wide;
-->     a | b
--> ------+---
-->  null | 1
