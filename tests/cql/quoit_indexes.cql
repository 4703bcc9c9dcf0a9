-- An index follows its type as that gains a field.
CREATE TYPE point (x int, y int);
CREATE TABLE t (k int PRIMARY KEY, u frozen<point>, n decimal, notes family<text>);
INSERT INTO t (k, u, n) VALUES (1, {x: 2, y: 1}, 1.0);
UPDATE t SET notes['a'] = 'note' WHERE k = 1;
CREATE INDEX ON t (u);
CREATE INDEX ON t (n) USING 'sai';
ALTER TYPE point ADD z int;
INSERT INTO t (k, u, n) VALUES (2, {x: 2, y: 1, z: 3}, 1.00);
SELECT k, notes FROM t WHERE u = {x: 2, y: 1};
-->  k | notes
--> ---+---------------
-->  1 | {'a': 'note'}
SELECT k FROM t WHERE u = {x: 2, y: 1, z: 3};
-->  k
--> ---
-->  2

-- Equal values are found however they are spelled, and long ones by their last digit.
INSERT INTO t (k, n) VALUES (3, 1.000000000000000000000000000000000000000000000000000000000000000000000001);
INSERT INTO t (k, n) VALUES (4, 1.000000000000000000000000000000000000000000000000000000000000000000000002);
SELECT k FROM t WHERE n = 1;
-->  k
--> ---
-->  1
-->  2
SELECT k FROM t WHERE n > 1.000000000000000000000000000000000000000000000000000000000000000000000001;
-->  k
--> ---
-->  4
SELECT index_name FROM system."IndexInfo" WHERE table_name = '{keyspace}';
-->  index_name
--> ------------
-->  t_n_idx
-->  t_u_idx
