-- Each way to write to a family, and to delete from one.
CREATE TABLE t (k int, c decimal, v int, l list<int>, f family<int>, PRIMARY KEY (k, c));
INSERT INTO t (k, c, f) VALUES (1, 1.0, {'a': 1, 'b': 1}) USING TIMESTAMP 10;
UPDATE t USING TIMESTAMP 20 SET f = {'b': 2, 'c': 2} WHERE k = 1 AND c = 1.0;
UPDATE t USING TIMESTAMP 30 SET f = f + {'d': 3}, f['b'] = 3, f[''] = 3 WHERE k = 1 AND c = 1.0;
UPDATE t SET f = {} WHERE k = 1 AND c = 1.0;
INSERT INTO t JSON '{"k": 1, "c": 1.0, "f": {"e": 4}}' USING TIMESTAMP 40;
INSERT INTO t JSON '{"k": 1, "c": 1.0, "v": 7}';
SELECT c, f, versions(f['b']) FROM t;
-->    c | f                                               | versions(f['b'])
--> -----+-------------------------------------------------+-----------------------------
-->  1.0 | {'': 3, 'a': 1, 'b': 3, 'c': 2, 'd': 3, 'e': 4} | [(30, 3), (20, 2), (10, 1)]

DELETE f['b'] FROM t USING TIMESTAMP 20 WHERE k = 1 AND c = 1;
UPDATE t SET f = f - {'a', 'z'}, f['c'] = null WHERE k = 1 AND c = 1;
SELECT f, versions(f['b']) FROM t;
-->  f                               | versions(f['b'])
--> ---------------------------------+------------------
-->  {'': 3, 'b': 3, 'd': 3, 'e': 4} | [(30, 3)]
DELETE f FROM t USING TIMESTAMP 30 WHERE k = 1 AND c = 1;
SELECT f FROM t;
-->  f
--> ----------
-->  {'e': 4}
UPDATE t SET f = null WHERE k = 1 AND c = 1;
SELECT f FROM t;
-->  f
--> ------
-->  null
UPDATE t SET f[null] = 1 WHERE k = 1 AND c = 1;
--> error: Invalid

-- A row that has only versions exists for a condition, whose result leaves the family out.
UPDATE t SET f['a'] = 1 WHERE k = 2 AND c = 2.50;
INSERT INTO t (k, c) VALUES (2, 2.5) IF NOT EXISTS;
-->  [applied] | k |    c | l    |    v
--> -----------+---+------+------+------
-->  false     | 2 | 2.50 | null | null
UPDATE t SET f['a'] = 2, l = [1, 2] WHERE k = 2 AND c = 2.50 IF EXISTS;
-->  [applied]
--> -----------
-->  true
UPDATE t SET l[0] = 3 WHERE k = 2 AND c = 2.50;
SELECT l, f FROM t WHERE k = 2;
-->  l      | f
--> --------+----------
-->  [3, 2] | {'a': 2}
DELETE f, l FROM t WHERE k = 2 AND c = 2.5;
DELETE FROM t WHERE k = 2 AND c = 2.5 IF EXISTS;
-->  [applied]
--> -----------
-->  false
