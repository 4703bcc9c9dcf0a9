-- Messages and refusals that are Quoit's own.
CREATE TABLE t (k int PRIMARY KEY, v int);
SELECT *
  FORM t;
--> error: SyntaxError: line 2:2 expected
SELECT nothing FROM t;
--> error: Invalid: nothing
FLUSH {keyspace}.nothing;
--> error: Invalid: nothing
COMPACT script_nothing;
--> error: Invalid: script_nothing

-- A timestamp in nanoseconds could never be overwritten.
INSERT INTO t (k, v) VALUES (1, 1) USING TIMESTAMP 1700000000000000000;
--> error: Invalid: timestamp
SELECT * FROM t;
--> (0 rows)
