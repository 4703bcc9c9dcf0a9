CREATE TABLE t (k int, c int, v text, w text, PRIMARY KEY (k, c)) WITH conflict_resolution = 'causal';
INSERT INTO t (k, c, v, w) VALUES (1, 1, 'v', 'w');
INSERT INTO t (k, c, v, w) VALUES (1, 2, 'v', 'w');
INSERT INTO t (k, c, v, w) VALUES (1, 3, 'v', 'w');
INSERT INTO t (k, c, v, w) VALUES (1, 4, 'v', 'w');
SELECT c, context() FROM t;
-->  c | context()
--> ---+-----------
-->  1 | :one
-->  2 | :two
-->  3 | :three
-->  4 | :four
FLUSH {keyspace};

-- A write survives a concurrent delete, whichever comes first.
UPDATE t USING CONTEXT :one SET v = 'before' WHERE k = 1 AND c = 1;
DELETE FROM t USING CONTEXT :one WHERE k = 1 AND c = 1;
DELETE FROM t USING CONTEXT :two WHERE k = 1 AND c = 2;
UPDATE t USING CONTEXT :two SET v = 'after' WHERE k = 1 AND c = 2;
DELETE FROM t USING CONTEXT :three WHERE k = 1 AND c = 3;
-- The row of an INSERT outlasts its columns.
DELETE v FROM t USING CONTEXT :four WHERE k = 1 AND c = 4;
UPDATE t USING CONTEXT :four SET w = null WHERE k = 1 AND c = 4;
SELECT c, siblings(v), siblings(w) FROM t;
-->  c | siblings(v) | siblings(w)
--> ---+-------------+-------------
-->  1 | ['before']  | null
-->  2 | ['after']   | null
-->  4 | null        | null

-- Deleted rows count toward no limit.
SELECT c FROM t WHERE k = 1 AND c > 2 LIMIT 1;
-->  c
--> ---
-->  4

-- A delete that is sent again spares what was written since.
INSERT INTO t (k, c, v) VALUES (1, 3, 'again');
DELETE FROM t USING CONTEXT :three WHERE k = 1 AND c = 3;
FLUSH {keyspace};
COMPACT {keyspace};
SELECT siblings(v), siblings(w) FROM t WHERE k = 1 AND c = 3;
-->  siblings(v) | siblings(w)
--> -------------+-------------
-->  ['again']   | null

-- Deleting a row spares the columns that were not read.
INSERT INTO t (k, c, v, w) VALUES (2, 1, 'read', 'unread');
SELECT v, context() FROM t WHERE k = 2;
-->  v    | context()
--> ------+-----------
-->  read | :part
DELETE FROM t USING CONTEXT :part WHERE k = 2 AND c = 1;
SELECT v, w, context() FROM t WHERE k = 2;
-->  v    | w      | context()
--> ------+--------+-----------
-->  null | unread | :rest
DELETE FROM t USING CONTEXT :rest WHERE k = 2 AND c = 1;
SELECT count(*) FROM t WHERE k = 2;
-->  count
--> -------
-->      0
