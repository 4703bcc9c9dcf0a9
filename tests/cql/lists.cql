-- Lists that are not frozen.
CREATE TABLE t (k int, c int, l list<int>, s list<text> STATIC, v int, PRIMARY KEY (k, c));

-- A row that has only elements exists, until the last of them goes.
UPDATE t SET l = l + [3, 4] WHERE k = 1 AND c = 1;
UPDATE t SET l = [1, 2] + l WHERE k = 1 AND c = 1;
FLUSH {keyspace};
UPDATE t SET l += [3], l = [0] + l, l = [-1] + l WHERE k = 1 AND c = 1;
UPDATE t SET l = l + [9] WHERE k = 1 AND c IN (2, 3);
SELECT c, l FROM t WHERE k = 1;
-->  c | l
--> ---+------------------------
-->  1 | [-1, 0, 1, 2, 3, 4, 3]
-->  2 | [9]
-->  3 | [9]
SELECT c, l FROM t WHERE k = 1 ORDER BY c DESC LIMIT 2;
-->  c | l
--> ---+-----
-->  3 | [9]
-->  2 | [9]
UPDATE t SET l -= [3, 9, 77] WHERE k = 1 AND c IN (1, 2, 4);
SELECT c, l FROM t WHERE k = 1;
-->  c | l
--> ---+------------------
-->  1 | [-1, 0, 1, 2, 4]
-->  3 | [9]

-- Each change sees the list as the statement's earlier ones left it.
UPDATE t SET l[0] = 10, l[1] = null, l[2] = 12 WHERE k = 1 AND c = 1;
SELECT l FROM t WHERE k = 1 AND c = 1;
-->  l
--> ----------------
-->  [10, 1, 12, 4]
DELETE l[0], l[1] FROM t WHERE k = 1 AND c = 1;
SELECT l FROM t WHERE k = 1 AND c = 1;
-->  l
--> --------
-->  [1, 4]
UPDATE t SET l[2] = 0 WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET l[-1] = 0 WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET l[null] = 0 WHERE k = 1 AND c = 1;
--> error: Invalid
DELETE l[0] FROM t WHERE k = 1 AND c = 2;
--> error: Invalid

-- An index that one row lacks refuses the whole statement.
UPDATE t SET l[0] = 99 WHERE k IN (1, 2) AND c = 1;
--> error: Invalid
UPDATE t SET l[1] = 99 WHERE k = 1 AND c IN (1, 3);
--> error: Invalid
SELECT c, l FROM t WHERE k = 1;
-->  c | l
--> ---+--------
-->  1 | [1, 4]
-->  3 | [9]

UPDATE t SET s = ['a', '', 'a'] WHERE k = 1;
UPDATE t SET s[1] = 'b', l[0] = 5 WHERE k = 1 AND c = 3;
UPDATE t SET s = s + ['alone'] WHERE k = 2;
COMPACT {keyspace};
SELECT * FROM t;
-->  k |    c | s               | l      |    v
--> ---+------+-----------------+--------+------
-->  1 |    1 | ['a', 'b', 'a'] | [1, 4] | null
-->  1 |    3 | ['a', 'b', 'a'] | [5]    | null
-->  2 | null | ['alone']       | null   | null
SELECT DISTINCT k, s FROM t;
-->  k | s
--> ---+-----------------
-->  1 | ['a', 'b', 'a']
-->  2 | ['alone']

UPDATE t SET l = [1] WHERE k = 4 AND c = 0;
UPDATE t SET l = l + [2, 3], l[2] = 4, l -= [1], l = [0] + l, l[1] = 5 WHERE k = 4 AND c = 0;
SELECT l FROM t WHERE k = 4;
-->  l
--> -----------
-->  [0, 5, 4]

-- Null and empty lists.
UPDATE t SET l = l + [], s = s - null WHERE k = 1 AND c = 1;
UPDATE t SET l = [] WHERE k = 1 AND c = 3;
INSERT INTO t (k, c, l) VALUES (1, 5, null);
SELECT c, l, s FROM t WHERE k = 1;
-->  c | l      | s
--> ---+--------+-----------------
-->  1 | [1, 4] | ['a', 'b', 'a']
-->  5 | null   | ['a', 'b', 'a']
UPDATE t SET l = l + [null] WHERE k = 1 AND c = 1;
--> error: Invalid

-- Appends keep the order in which they came, whatever their timestamps.
UPDATE t USING TIMESTAMP 20 SET l = l + [1] WHERE k = 3 AND c = 0;
UPDATE t USING TIMESTAMP 10 SET l = l + [2] WHERE k = 3 AND c = 0;
SELECT l, writetime(l) FROM t WHERE k = 3;
-->  l      | writetime(l)
--> --------+--------------
-->  [1, 2] | [20, 10]

UPDATE t SET l = [1], l = l + [2] WHERE k = 1 AND c = 1;
--> error: SyntaxError
UPDATE t SET l[0] = 1, l = [2] WHERE k = 1 AND c = 1;
--> error: SyntaxError
UPDATE t SET l = s + [2] WHERE k = 1 AND c = 1;
--> error: SyntaxError
UPDATE t SET l = [2] + s WHERE k = 1 AND c = 1;
--> error: SyntaxError
UPDATE t SET l = l + {2} WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET l = l + 2 WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET l.x = 2 WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET v = v + 1 WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET v = v -1 WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET v[0] = 1 WHERE k = 1 AND c = 1;
--> error: Invalid
UPDATE t SET c += 1 WHERE k = 1 AND c = 1;
--> error: Invalid

-- An index does not count the elements that went with a dropped column.
CREATE TABLE again (k int PRIMARY KEY, l list<int>);
UPDATE again USING TIMESTAMP 1 SET l = l + [1] WHERE k = 0;
ALTER TABLE again DROP l USING TIMESTAMP 5;
ALTER TABLE again ADD l list<int>;
UPDATE again SET l = l + [2] WHERE k = 0;
UPDATE again SET l[0] = 3 WHERE k = 0;
SELECT l FROM again;
-->  l
--> -----
-->  [3]
