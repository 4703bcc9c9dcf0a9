-- ALLOW FILTERING on each kind of column, and the parts of collections.
CREATE TABLE t (
  a int, b int, c frozen<set<int>>, s set<text> STATIC, l list<int>, m map<text, int>,
  f frozen<map<int, text>>, d duration, PRIMARY KEY ((a, b), c)
);
INSERT INTO t (a, b, c, s, l, m, f, d)
  VALUES (1, 1, {1, 2}, {'red'}, [3, 3], {'x': 1, 'y': 2}, {1: 'one'}, 1h) USING TIMESTAMP 10;
INSERT INTO t (a, b, c, l, m) VALUES (1, 1, {2, 5}, [3, 4], {'x': 2}) USING TIMESTAMP 10;
FLUSH {keyspace};
INSERT INTO t (a, b, c, f, d) VALUES (1, 2, {1}, {2: 'one'}, 60m) USING TIMESTAMP 10;
INSERT INTO t (a, b, s) VALUES (2, 2, {'red', 'blue'}) USING TIMESTAMP 10;
UPDATE t USING TIMESTAMP 20 SET m['z'] = 3 WHERE a = 1 AND b = 1 AND c = {1, 2};

SELECT a, b, c FROM t WHERE b > 1 ALLOW FILTERING;
-->  a | b | c
--> ---+---+------
-->  2 | 2 | null
-->  1 | 2 | {1}
SELECT a, b, c FROM t WHERE a IN (1, 9) AND token(a, b) >= token(1, 2) ALLOW FILTERING;
-->  a | b | c
--> ---+---+--------
-->  1 | 2 | {1}
-->  1 | 1 | {1, 2}
-->  1 | 1 | {2, 5}
SELECT a, b, c FROM t WHERE c CONTAINS 1 ALLOW FILTERING;
-->  a | b | c
--> ---+---+--------
-->  1 | 2 | {1}
-->  1 | 1 | {1, 2}
SELECT a, b, c FROM t WHERE c > {1} AND c < {2} ALLOW FILTERING;
-->  a | b | c
--> ---+---+--------
-->  1 | 1 | {1, 2}
SELECT a, b, c FROM t WHERE s CONTAINS 'red' ALLOW FILTERING;
-->  a | b | c
--> ---+---+--------
-->  2 | 2 | null
-->  1 | 1 | {1, 2}
-->  1 | 1 | {2, 5}
SELECT DISTINCT a, b, s FROM t WHERE s CONTAINS 'red' AND s CONTAINS 'blue' ALLOW FILTERING;
-->  a | b | s
--> ---+---+-----------------
-->  2 | 2 | {'blue', 'red'}
SELECT c FROM t WHERE l CONTAINS 3 AND l CONTAINS 4 AND l CONTAINS 3 ALLOW FILTERING;
-->  c
--> --------
-->  {2, 5}
SELECT c FROM t WHERE m CONTAINS KEY 'x' AND m CONTAINS 2 ALLOW FILTERING;
-->  c
--> --------
-->  {1, 2}
-->  {2, 5}
SELECT c FROM t WHERE m['x'] = 2 ALLOW FILTERING;
-->  c
--> --------
-->  {2, 5}
SELECT c FROM t WHERE f CONTAINS 'one' AND f CONTAINS KEY 2 ALLOW FILTERING;
-->  c
--> -----
-->  {1}
SELECT c FROM t WHERE f IN ({1: 'one'}, {}) ALLOW FILTERING;
-->  c
--> --------
-->  {1, 2}
SELECT c FROM t WHERE d = 3600s ALLOW FILTERING;
-->  c
--> --------
-->  {1}
-->  {1, 2}

SELECT m['x'], m['y'..], c[..2], s['red'], f[1] FROM t WHERE a = 1 AND b = 1;
-->  m['x'] | m['y'..]         | c[..2] | s['red'] | f[1]
--> --------+------------------+--------+----------+------
-->       1 | {'y': 2, 'z': 3} | {1, 2} | red      | one
-->       2 | null             | {2}    | red      | null
SELECT writetime(m), maxwritetime(m), writetime(m['z']), writetime(m['y'..]) FROM t WHERE a = 1 AND b = 1;
-->  writetime(m) | maxwritetime(m) | writetime(m['z']) | writetime(m['y'..])
--> --------------+-----------------+-------------------+---------------------
-->  [10, 10, 20] |              20 |                20 | [10, 20]
-->  [10]         |              10 |              null | null
SELECT writetime(s), writetime(f), ttl(d), maxwritetime(d) FROM t;
-->  writetime(s) | writetime(f) | ttl(d) | maxwritetime(d)
--> --------------+--------------+--------+-----------------
-->  [10, 10]     |         null |   null |            null
-->  null         |           10 |   null |              10
-->  [10]         |           10 |   null |              10
-->  [10]         |         null |   null |            null
SELECT JSON * FROM t WHERE a = 1 AND b = 1 LIMIT 1;
-->  [json]
--> -----------------------------------------------------------------------------------------------------------------------
-->  {"a": 1, "b": 1, "c": [1, 2], "s": ["red"], "d": "1h", "f": {"1": "one"}, "l": [3, 3], "m": {"x": 1, "y": 2, "z": 3}}

SELECT * FROM t WHERE a = 1;
--> error: Invalid
SELECT * FROM t WHERE a = 1 AND b = 1 AND c CONTAINS 1;
--> error: Invalid
SELECT * FROM t WHERE l = [3] ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE l CONTAINS KEY 0 ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE l[0] = 3 ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE l CONTAINS null ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE m['x'] > 1 ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE f[1] = 'one' ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE f CONTAINS 'one' AND f = {} ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE a CONTAINS 1 ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE d > 1h ALLOW FILTERING;
--> error: Invalid
