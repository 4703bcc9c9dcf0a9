-- Sets, maps and user types that are not frozen.
CREATE TYPE point (x int, y int);
CREATE TABLE t (k int PRIMARY KEY, s set<text>, m map<int, text>, p point, f frozen<set<int>>);

INSERT INTO t (k, s, m, p) VALUES (1, {'b', '', 'a'}, {2: 'two', -1: ''}, {y: 2});
FLUSH {keyspace};
UPDATE t SET s += {'c'}, s -= {'a', 'z'}, m = m + {3: 'three'}, m[2] = 'deux', p.x = 1 WHERE k = 1;
SELECT * FROM t;
-->  k | f    | m                               | p            | s
--> ---+------+---------------------------------+--------------+----------------
-->  1 | null | {-1: '', 2: 'deux', 3: 'three'} | {x: 1, y: 2} | {'', 'b', 'c'}
DELETE s[''], m[-1], p.y FROM t WHERE k = 1;
UPDATE t SET m = m - {3} WHERE k = 1;
SELECT * FROM t;
-->  k | f    | m           | p               | s
--> ---+------+-------------+-----------------+------------
-->  1 | null | {2: 'deux'} | {x: 1, y: null} | {'b', 'c'}
UPDATE t SET s = {'new'}, m[2] = null, p = {y: 5} WHERE k = 1;
COMPACT {keyspace};
SELECT * FROM t;
-->  k | f    | m    | p               | s
--> ---+------+------+-----------------+---------
-->  1 | null | null | {x: null, y: 5} | {'new'}
UPDATE t SET s = {}, p = {x: null} WHERE k = 1;
SELECT * FROM t;
-->  k | f    | m    | p    | s
--> ---+------+------+------+------
-->  1 | null | null | null | null

-- Replacing spares the elements of its own timestamp, and deleting does not.
UPDATE t USING TIMESTAMP 9 SET s = s + {'nine'} WHERE k = 2;
UPDATE t USING TIMESTAMP 10 SET s = s + {'ten'}, m[10] = 'ten' WHERE k = 2;
UPDATE t USING TIMESTAMP 11 SET s = s + {'eleven'} WHERE k = 2;
UPDATE t USING TIMESTAMP 10 SET s = {'set'}, m = null WHERE k = 2;
SELECT s, m FROM t WHERE k = 2;
-->  s                        | m
--> --------------------------+-------------
-->  {'eleven', 'set', 'ten'} | {10: 'ten'}
DELETE s, m FROM t USING TIMESTAMP 10 WHERE k = 2;
SELECT s, m FROM t WHERE k = 2;
-->  s          | m
--> ------------+------
-->  {'eleven'} | null
DELETE FROM t USING TIMESTAMP 11 WHERE k = 2;
SELECT s, m FROM t WHERE k = 2;
--> (0 rows)

-- In one statement, removing beats adding.
UPDATE t SET s = s + {'a', 'b'}, s = s - {'a'}, m[1] = 'x', m[1] = 'y' WHERE k = 3;
SELECT s, m FROM t WHERE k = 3;
-->  s     | m
--> -------+----------
-->  {'b'} | {1: 'y'}

-- Each element has its own TTL.
UPDATE t USING TTL 1 SET s = s + {'brief'}, m[1] = 'brief', p.x = 1 WHERE k IN (3, 4);
SLEEP 2;
SELECT * FROM t WHERE k IN (3, 4);
-->  k | f    | m    | p    | s
--> ---+------+------+------+-------
-->  3 | null | null | null | {'b'}

UPDATE t SET s['a'] = 'b' WHERE k = 1;
--> error: Invalid
UPDATE t SET s = {'a'} + s WHERE k = 1;
--> error: Invalid
UPDATE t SET m[null] = 'b' WHERE k = 1;
--> error: Invalid
DELETE s[null] FROM t WHERE k = 1;
--> error: Invalid
UPDATE t SET m = m - {1: 'a'} WHERE k = 1;
--> error: Invalid
UPDATE t SET m = m + {1} WHERE k = 1;
--> error: Invalid
UPDATE t SET p.z = 1 WHERE k = 1;
--> error: Invalid
UPDATE t SET p.x = 1, p.x = 2 WHERE k = 1;
--> error: SyntaxError
UPDATE t SET p = p + {x: 1} WHERE k = 1;
--> error: Invalid
UPDATE t SET f = f + {1} WHERE k = 1;
--> error: Invalid
DELETE f[1] FROM t WHERE k = 1;
--> error: Invalid

-- Equal decimals are one member, key or row, and read back as they were written.
CREATE TABLE d (k int, c decimal, s set<decimal>, m map<decimal, int>, PRIMARY KEY (k, c));
UPDATE d SET s = s + {1.00, 2.0}, m[3.50] = 1 WHERE k = 0 AND c = 7.00;
COMPACT {keyspace};
SELECT * FROM d;
-->  k |    c | m         | s
--> ---+------+-----------+-------------
-->  0 | 7.00 | {3.50: 1} | {1.00, 2.0}
UPDATE d SET s = s - {2}, m[3.500] = 2 WHERE k = 0 AND c = 7.00;
SELECT * FROM d;
-->  k |    c | m          | s
--> ---+------+------------+--------
-->  0 | 7.00 | {3.500: 2} | {1.00}

-- A dropped column keeps no row alive.
CREATE TABLE dropped (k int PRIMARY KEY, s set<int>, v int, w int);
UPDATE dropped SET s = {1} WHERE k = 1;
UPDATE dropped SET v = 1 WHERE k = 2;
INSERT INTO dropped (k, s) VALUES (3, {1});
ALTER TABLE dropped DROP (s, v);
ALTER TABLE dropped ADD s set<int>;
SELECT * FROM dropped;
-->  k | s    |    w
--> ---+------+------
-->  3 | null | null
