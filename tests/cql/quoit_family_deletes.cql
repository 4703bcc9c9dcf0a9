CREATE TABLE t (k int, c int, f family<int>, g family<int>, PRIMARY KEY (k, c))
  WITH FAMILY g = {'locality_group': 'apart'};
UPDATE t USING TIMESTAMP 10 SET f = {'a': 1, 'ab': 1, 'b': 1, 'c': 1}, g['x'] = 1 WHERE k = 1 AND c IN (1, 2, 3, 4);
UPDATE t USING TIMESTAMP 20 SET f = {'a': 2, 'b': 2} WHERE k = 1 AND c = 1;
FLUSH {keyspace};
UPDATE t USING TIMESTAMP 30 SET f['a'] = 3 WHERE k = 1 AND c = 1;

-- A delete takes the version at its timestamp and all older, even those that come later.
DELETE f['a'] FROM t USING TIMESTAMP 20 WHERE k = 1 AND c = 1;
UPDATE t USING TIMESTAMP 15 SET f['a'] = 9 WHERE k = 1 AND c = 1;
UPDATE t USING TIMESTAMP 15 SET f = f - {'b'}, f['c'] = null WHERE k = 1 AND c = 1;
SELECT versions(f) FROM t WHERE k = 1 AND c = 1;
-->  versions(f)
--> ---------------------------------------------------
-->  {'a': [(30, 3)], 'ab': [(10, 1)], 'b': [(20, 2)]}
DELETE f FROM t USING TIMESTAMP 20 WHERE k = 1 AND c = 1;
UPDATE t USING TIMESTAMP 20 SET f = null WHERE k = 1 AND c = 2;
SELECT c, versions(f), g FROM t WHERE k = 1 AND c < 3;
-->  c | versions(f)      | g
--> ---+------------------+----------
-->  1 | {'a': [(30, 3)]} | {'x': 1}
-->  2 | null             | {'x': 1}

-- A page is filled past deleted qualifiers.
DELETE f['a'], f['ab'] FROM t USING TIMESTAMP 20 WHERE k = 1 AND c = 3;
SELECT page(f, null, 2) AS first FROM t WHERE k = 1 AND c = 3;
-->  first
--> ------------------
-->  {'b': 1, 'c': 1}

-- Deletes of rows, ranges and partitions reach every locality group.
DELETE FROM t USING TIMESTAMP 20 WHERE k = 1 AND c = 1;
DELETE FROM t USING TIMESTAMP 20 WHERE k = 1 AND c > 2;
FLUSH {keyspace};
SELECT c, g FROM t;
-->  c | g
--> ---+----------
-->  1 | null
-->  2 | {'x': 1}
COMPACT {keyspace};
SELECT * FROM t;
-->  k | c | f        | g
--> ---+---+----------+----------
-->  1 | 1 | {'a': 3} | null
-->  1 | 2 | null     | {'x': 1}
DELETE g FROM t USING TIMESTAMP 20 WHERE k = 1 AND c = 2;
SELECT c FROM t;
-->  c
--> ---
-->  1
DELETE FROM t USING TIMESTAMP 30 WHERE k = 1;
FLUSH {keyspace};
SELECT c, f['a'], g FROM t;
--> (0 rows)

-- A row goes with its last qualifier, whatever is selected.
UPDATE t SET f['a'] = 1 WHERE k = 2 AND c = 1;
DELETE f['a'] FROM t WHERE k = 2 AND c = 1;
SELECT c, f FROM t WHERE k = 2;
--> (0 rows)
SELECT c, f['a'] AS a FROM t WHERE k = 2;
--> (0 rows)

-- One timestamp has one value.
UPDATE t USING TIMESTAMP 5 SET f['a'] = 2 WHERE k = 3 AND c = 1;
UPDATE t USING TIMESTAMP 5 SET f['a'] = 1 WHERE k = 3 AND c = 1;
UPDATE t USING TIMESTAMP -5 SET f['a'] = 0 WHERE k = 3 AND c = 1;
SELECT versions(f['a']) AS a FROM t WHERE k = 3;
-->  a
--> -------------------
-->  [(5, 2), (-5, 0)]

-- An expiry takes the older versions with it.
UPDATE t USING TIMESTAMP 1 SET f = {'a': 1, 'b': 1} WHERE k = 4 AND c = 1;
UPDATE t USING TIMESTAMP 2 AND TTL 1 SET f = {'a': 2, 'b': 2} WHERE k = 4 AND c = 1;
UPDATE t USING TIMESTAMP 3 AND TTL 100000 SET f['b'] = 3 WHERE k = 4 AND c = 1;
SLEEP 2;
SELECT versions(f), ttl(f['b']) / 1000 AS left FROM t WHERE k = 4;
-->  versions(f)     | left
--> -----------------+------
-->  {'b': [(3, 3)]} |   99
FLUSH {keyspace};
COMPACT {keyspace};
SELECT f['a'] AS a, page(f, null, 1) AS first, versions(f, null, 2) AS early FROM t WHERE k = 4;
-->     a | first    | early
--> ------+----------+-------
-->  null | {'b': 3} | null
