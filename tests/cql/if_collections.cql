-- Conditions on collections and user types, whole or in part.
CREATE TYPE point (x int, y text);
CREATE TABLE t (k int PRIMARY KEY, v int, l list<int>, s set<text>, m map<text, int>, p point,
    fl frozen<list<int>>, fm frozen<map<text, int>>, fp frozen<point>, pair tuple<int, int>);
INSERT INTO t (k, l, s, m, p, fl, fm, fp, pair)
    VALUES (1, [3, -1], {'b', 'a'}, {'a': 1, 'b': 2}, {x: 1}, [3, -1], {'a': 1}, {x: 1}, (1, null));
INSERT INTO t (k, fl) VALUES (2, []);

UPDATE t SET v = 1 WHERE k = 1 IF l = [3, -1] AND s = {'b', 'a'} AND m = {'b': 2, 'a': 1} AND fl = [3, -1];
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF l > [3] AND l < [3, 0] AND l < [4] AND s >= {'a'} AND m < {'a': 2} AND fl > [3, -2];
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF l IN (null, [3], [3, -1]) AND s != {'a'} AND m != null;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF l = [-1, 3];
-->  [applied] | l
--> -----------+---------
-->  false     | [3, -1]
UPDATE t SET v = 1 WHERE k = 1 IF s = null;
-->  [applied] | s
--> -----------+------------
-->  false     | {'a', 'b'}
UPDATE t SET v = 1 WHERE k = 1 IF l > null;
--> error: Invalid

-- Unless it is frozen, an empty collection is null.
UPDATE t SET v = 1 WHERE k = 2 IF l = [] AND l = null AND s = {} AND m = {} AND m IN ({});
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 2 IF l != [];
-->  [applied] | l
--> -----------+------
-->  false     | null
UPDATE t SET v = 1 WHERE k = 2 IF l < [1] AND s <= {'a'} AND m != {'a': 1};
-->  [applied] | l    | s    | m
--> -----------+------+------+------
-->  false     | null | null | null
UPDATE t SET v = 1 WHERE k = 2 IF l > [1];
-->  [applied] | l
--> -----------+------
-->  false     | null
UPDATE t SET v = 1 WHERE k = 2 IF l >= [];
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 IF l > [];
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 IF s > {};
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 IF m > {};
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 2 IF fl = null;
-->  [applied] | fl
--> -----------+----
-->  false     | []
UPDATE t SET v = 1 WHERE k = 2 IF fl = [] AND fm = null;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 2 IF fm < {'a': 1};
-->  [applied] | fm
--> -----------+------
-->  false     | null
UPDATE t SET v = 1 WHERE k = 3 IF l < [1];
-->  [applied]
--> -----------
-->  false

UPDATE t SET v = 1 WHERE k = 1 IF l[1] = -1 AND l[0] > 2 AND l[2] = null AND fl[1] IN (0, -1) AND fl[9] != 1;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF m['b'] = 2 AND m['c'] = null AND fm['a'] <= 1 AND fm['b'] = null;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF m['a'] = 1 AND m['b'] = 1 AND l[0] = 3;
-->  [applied] | m                | l
--> -----------+------------------+---------
-->  false     | {'a': 1, 'b': 2} | [3, -1]
UPDATE t SET v = 1 WHERE k = 2 IF m['a'] = null AND l[0] = null AND fl[0] = null AND fm['a'] != 1;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF l[-1] = 1;
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 IF l[null] = 1;
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 IF m[null] = 1;
--> error: Invalid
UPDATE t SET v = 1 WHERE k = 1 IF m['a'] > null;
--> error: Invalid

UPDATE t SET v = 1 WHERE k = 1 IF l CONTAINS -1 AND s CONTAINS 'a' AND m CONTAINS 2 AND m CONTAINS KEY 'b';
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF fl CONTAINS 3 AND fm CONTAINS 1 AND fm CONTAINS KEY 'a';
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF m CONTAINS KEY 'c';
-->  [applied] | m
--> -----------+------------------
-->  false     | {'a': 1, 'b': 2}
UPDATE t SET v = 1 WHERE k = 2 IF s CONTAINS 'a';
-->  [applied] | s
--> -----------+------
-->  false     | null
UPDATE t SET v = 1 WHERE k = 2 IF fm CONTAINS 1;
-->  [applied] | fm
--> -----------+------
-->  false     | null
UPDATE t SET v = 1 WHERE k = 1 IF l CONTAINS null;
--> error: Invalid

UPDATE t SET v = 1 WHERE k = 1 IF p = {x: 1} AND p = {x: 1, y: null} AND fp = {x: 1} AND p < {x: 1, y: 'a'};
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF p.x = 1 AND p.y = null AND fp.x > 0 AND fp.y != 'a';
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF p.y = 'a' AND fp.x = 1;
-->  [applied] | p               | fp
--> -----------+-----------------+-----------------
-->  false     | {x: 1, y: null} | {x: 1, y: null}
UPDATE t SET v = 1 WHERE k = 2 IF p = null AND p.x = null AND fp.x = null;
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 2 IF p = {x: null};
-->  [applied] | p
--> -----------+------
-->  false     | null
UPDATE t SET v = 1 WHERE k = 2 IF p < {x: 1};
-->  [applied] | p
--> -----------+------
-->  false     | null
UPDATE t SET v = 1 WHERE k = 1 IF pair = (1, null) AND pair < (1, 0);
-->  [applied]
--> -----------
-->  true
UPDATE t SET v = 1 WHERE k = 1 IF pair = (1);
-->  [applied]
--> -----------
-->  true
ALTER TYPE point ADD z int;
UPDATE t SET v = 1 WHERE k = 1 IF fp = {x: 1} AND p = {x: 1} AND p.z = null;
-->  [applied]
--> -----------
-->  true

-- Changes to a list see it as the condition does.
UPDATE t SET l = l + [4, 5], l = [1] + l, l = l + [6] WHERE k = 1 IF l[0] = 3;
-->  [applied]
--> -----------
-->  true
UPDATE t SET l[1] = 30, l = l - [4] WHERE k = 1 IF EXISTS;
-->  [applied]
--> -----------
-->  true
DELETE l[0] FROM t WHERE k = 1 IF v = 1;
-->  [applied]
--> -----------
-->  true
UPDATE t SET l = [0] + l WHERE k = 1 IF v = 1;
-->  [applied]
--> -----------
-->  true
UPDATE t SET l = l + [7] WHERE k = 1 IF v = 1;
-->  [applied]
--> -----------
-->  true
SELECT l FROM t WHERE k = 1;
-->  l
--> ----------------------
-->  [0, 30, -1, 5, 6, 7]
UPDATE t SET l[9] = 1 WHERE k = 1 IF v = 0;
-->  [applied] | v
--> -----------+---
-->  false     | 1
UPDATE t SET l[9] = 1, v = 2 WHERE k = 1 IF v = 1;
--> error: Invalid
UPDATE t SET l = [8], s = {'c'}, m['a'] = null, p.y = 'b' WHERE k = 1 IF v = 1;
-->  [applied]
--> -----------
-->  true
UPDATE t SET l = [9], s = s + {'d'} WHERE k = 1 IF v = 1;
-->  [applied]
--> -----------
-->  true
SELECT l, s, m, p FROM t WHERE k = 1;
-->  l   | s          | m        | p
--> -----+------------+----------+-------------------------
-->  [9] | {'c', 'd'} | {'b': 2} | {x: 1, y: 'b', z: null}
