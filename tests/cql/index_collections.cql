-- Indexes on the parts of collections, and on whole frozen values.
CREATE TYPE point (x int, y int);
CREATE TABLE t (k int PRIMARY KEY, l list<text>, s set<decimal>, m map<text, int>,
  f frozen<set<int>>, u frozen<point>);
CREATE INDEX ON t (l);
CREATE INDEX ON t (s);
CREATE INDEX ON t (keys(m));
CREATE INDEX ON t (values(m));
CREATE INDEX ON t (entries(m));
CREATE INDEX ON t (full(f));
CREATE INDEX ON t (u);
SLEEP 2;
INSERT INTO t (k, l, s, m, f, u) VALUES (1, ['a', 'b', 'a'], {1.5, 2}, {'x': 1, 'y': 1}, {2, 1}, {x: 1, y: 2});
INSERT INTO t (k, l, s, m, f, u) VALUES (2, ['b'], {2}, {'x': 2}, {1}, {x: 2, y: 1});
INSERT INTO t (k, l, m, f) VALUES (3, ['c', 'a'], {'y': 2}, {});
SELECT k FROM t WHERE l CONTAINS 'a';
-->  k
--> ---
-->  1
-->  3
SELECT k FROM t WHERE s CONTAINS 2;
-->  k
--> ---
-->  1
-->  2
SELECT k FROM t WHERE m CONTAINS KEY 'x';
-->  k
--> ---
-->  1
-->  2
SELECT k FROM t WHERE m CONTAINS 1;
-->  k
--> ---
-->  1
SELECT k FROM t WHERE m['y'] = 2;
-->  k
--> ---
-->  3
SELECT k FROM t WHERE f = {1, 2};
-->  k
--> ---
-->  1
SELECT k FROM t WHERE u = {x: 2, y: 1};
-->  k
--> ---
-->  2
SELECT k FROM t WHERE l CONTAINS 'a' AND l CONTAINS 'b' ALLOW FILTERING;
-->  k
--> ---
-->  1

-- A value that a row has twice outlasts the loss of one.
DELETE l[2], m['y'] FROM t WHERE k = 1;
UPDATE t SET l = ['d'], m['y'] = 1 WHERE k = 3;
UPDATE t SET s = s - {2} WHERE k = 2;
FLUSH {keyspace};
SELECT k FROM t WHERE l CONTAINS 'a';
-->  k
--> ---
-->  1
SELECT k FROM t WHERE m CONTAINS 1;
-->  k
--> ---
-->  1
-->  3
SELECT k FROM t WHERE m['y'] = 2;
--> (0 rows)
SELECT k FROM t WHERE s CONTAINS 2;
-->  k
--> ---
-->  1
