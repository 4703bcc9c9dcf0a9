CREATE TABLE t (k int PRIMARY KEY, f family<int>, old family<int>)
  WITH FAMILY f = {'max_versions': 3} AND FAMILY old = {'max_age': '30d'};
UPDATE t USING TIMESTAMP 1 SET f['a'] = 1 WHERE k = 1;
UPDATE t USING TIMESTAMP 2 SET f['a'] = 2 WHERE k = 1;
FLUSH {keyspace};
UPDATE t USING TIMESTAMP 3 SET f['a'] = 3 WHERE k = 1;
UPDATE t USING TIMESTAMP 4 SET f['a'] = 4 WHERE k = 1;

-- Versions are counted from the newest, whatever time is asked for.
SELECT versions(f['a']) AS kept, versions(f['a'], null, 3) AS early FROM t;
-->  kept                     | early
--> --------------------------+----------
-->  [(4, 4), (3, 3), (2, 2)] | [(2, 2)]
SELECT versions(f['a'], null, 2) AS trimmed FROM t;
-->  trimmed
--> ---------
-->  null

-- Age counts from the timestamp.
UPDATE t USING TIMESTAMP 1600000000000000 SET old = {'past': 1, 'present': 1} WHERE k IN (1, 2);
UPDATE t SET old['present'] = 2 WHERE k = 1;
SELECT k, old, collection_count(versions(old['present'])) AS depth FROM t;
-->  k | old            | depth
--> ---+----------------+-------
-->  1 | {'present': 2} |     1
SELECT k FROM t;
-->  k
--> ---
-->  1

-- Tightening hides at once, and loosening brings nothing back.
ALTER TABLE t WITH FAMILY f = {'max_versions': 2};
SELECT versions(f['a']) AS kept FROM t;
-->  kept
--> ------------------
-->  [(4, 4), (3, 3)]
ALTER TABLE t WITH FAMILY f = {'max_versions': 4} AND FAMILY old = {};
SELECT k, versions(f['a']) AS kept, old FROM t;
-->  k | kept             | old
--> ---+------------------+----------------
-->  1 | [(4, 4), (3, 3)] | {'present': 2}
UPDATE t USING TIMESTAMP 5 SET f['a'] = 5 WHERE k = 1;
UPDATE t USING TIMESTAMP 6 SET f['a'] = 6 WHERE k = 1;
UPDATE t USING TIMESTAMP 7 SET f['a'] = 7, old['late'] = 7 WHERE k = 1;
SELECT versions(f['a']) AS kept, old FROM t;
-->  kept                             | old
--> ----------------------------------+---------------------------
-->  [(7, 7), (6, 6), (5, 5), (4, 4)] | {'late': 7, 'present': 2}

-- Regrouping changes no answer, before or after the files follow.
FLUSH {keyspace};
ALTER TABLE t WITH FAMILY f = {'max_versions': 4, 'locality_group': 'hot', 'compression': 'none'}
  AND FAMILY old = {'locality_group': 'cold', 'compression': 12};
DELETE f['a'] FROM t USING TIMESTAMP 4 WHERE k = 1;
FLUSH {keyspace};
SELECT versions(f['a']) AS kept, old FROM t;
-->  kept                     | old
--> --------------------------+---------------------------
-->  [(7, 7), (6, 6), (5, 5)] | {'late': 7, 'present': 2}
COMPACT {keyspace};
SELECT versions(f['a']) AS kept, old FROM t;
-->  kept                     | old
--> --------------------------+---------------------------
-->  [(7, 7), (6, 6), (5, 5)] | {'late': 7, 'present': 2}
ALTER TABLE t WITH FAMILY f = {'max_versions': 4};
DELETE FROM t USING TIMESTAMP 5 WHERE k = 1;
FLUSH {keyspace};
SELECT versions(f['a']) AS kept FROM t;
-->  kept
--> ------------------
-->  [(7, 7), (6, 6)]

-- A family that is dropped and added again starts empty, and rows that had nothing else are gone.
UPDATE t SET f['a'] = 1 WHERE k = 3;
ALTER TABLE t DROP f;
SELECT k FROM t;
-->  k
--> ---
-->  1
ALTER TABLE t ADD f family<int>;
UPDATE t USING TIMESTAMP 6 SET f['b'] = 1 WHERE k = 1;
SELECT k, versions(f) FROM t;
-->  k | versions(f)
--> ---+-----------------
-->  1 | {'b': [(6, 1)]}

-- A table gets its first family, and loses its last.
CREATE TABLE plain (k int PRIMARY KEY, s set<int>);
INSERT INTO plain (k, s) VALUES (1, {1});
FLUSH {keyspace};
ALTER TABLE plain ADD f family<frozen<list<int>>>;
UPDATE plain USING TIMESTAMP 1 SET f['a'] = [1, 2] WHERE k IN (1, 2);
SELECT k, s, versions(f) FROM plain;
-->  k | s    | versions(f)
--> ---+------+----------------------
-->  1 | {1}  | {'a': [(1, [1, 2])]}
-->  2 | null | {'a': [(1, [1, 2])]}
ALTER TABLE plain DROP f;
SELECT * FROM plain;
-->  k | s
--> ---+-----
-->  1 | {1}

-- Drivers see a map.
SELECT type FROM system_schema.columns WHERE keyspace_name = '{keyspace}' AND table_name = 't' AND column_name = 'f';
-->  type
--> ----------------
-->  map<text, int>
