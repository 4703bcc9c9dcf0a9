CREATE TABLE t (k int PRIMARY KEY, v int, f family<int>, g family<int>)
  WITH FAMILY g = {'locality_group': 'apart'};

-- A version keeps its row, though a write with a later timestamp expires first.
UPDATE t USING TTL 700 SET f['long'] = 1 WHERE k = 1;
UPDATE t USING TTL 4 SET f['short'] = 1 WHERE k = 1;
UPDATE t SET g['a'] = 1 WHERE k = 2;
UPDATE t USING TTL 1 SET g['a'] = 2 WHERE k = 2;
SLEEP 4;
SELECT count(*) FROM t WHERE k = 1;
-->  count
--> -------
-->      1

-- For a condition, a row is gone with its last version, whether that expired or was deleted.
UPDATE t SET f['a'] = 1 WHERE k = 3;
DELETE f['a'] FROM t WHERE k = 3;
UPDATE t SET v = 1 WHERE k = 2 IF EXISTS;
-->  [applied]
--> -----------
-->  false
INSERT INTO t (k, f) VALUES (3, {'z': 1}) IF NOT EXISTS;
-->  [applied]
--> -----------
-->  true

-- It stays while any is left.
UPDATE t SET g = {'a': 1, 'b': 2, 'c': 3} WHERE k = 4;
FLUSH {keyspace};
DELETE g['a'] FROM t WHERE k = 4;
INSERT INTO t (k, v) VALUES (4, 1) IF NOT EXISTS;
-->  [applied] | k |    v
--> -----------+---+------
-->  false     | 4 | null

-- Nor does a query that selects none of its families see a row that has lost its last version.
CREATE TABLE wide (k int, c int, f family<int>, g family<int>, PRIMARY KEY (k, c))
  WITH FAMILY g = {'locality_group': 'apart'};
UPDATE wide SET f['a'] = 1 WHERE k = 1 AND c IN (1, 2, 3);
UPDATE wide SET g['a'] = 1 WHERE k IN (1, 2) AND c = 3;
UPDATE wide SET g['a'] = 1 WHERE k = 3 AND c = 1;
DELETE f['a'] FROM wide WHERE k = 1 AND c IN (1, 3);
DELETE g['a'] FROM wide WHERE k = 2 AND c = 3;
SELECT count(*) FROM wide;
-->  count
--> -------
-->      3
SELECT DISTINCT k FROM wide;
-->  k
--> ---
-->  1
-->  3
SELECT c, f['b'] FROM wide WHERE k IN (1, 2) LIMIT 1;
-->  c | f['b']
--> ---+--------
-->  2 |   null
SELECT c FROM wide WHERE k = 1 ORDER BY c DESC;
-->  c
--> ---
-->  3
-->  2
SELECT count(*) FROM t WHERE k = 2;
-->  count
--> -------
-->      0
