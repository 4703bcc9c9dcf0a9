-- Each of these once differed from Cassandra in the random comparison.
CREATE TABLE t (k int, c int, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO t (k, c) VALUES (0, 1);
INSERT INTO t (k, c) VALUES (0, 2);

-- A cast that changes nothing leaves no trace in the name, unless its column descends.
SELECT CAST(k AS int), CAST(c AS int) FROM t WHERE k = 0;
-->  k | cast(c as int)
--> ---+----------------
-->  0 |              2
-->  0 |              1

-- An index sees the statement's own elements, even where a later deletion hides them.
CREATE TABLE lists (k int, c int, l list<int>, PRIMARY KEY (k, c));
DELETE FROM lists USING TIMESTAMP 20 WHERE k = 0 AND c > 0;
UPDATE lists USING TIMESTAMP 10 SET l = l + [1, 2], l[0] = null WHERE k = 0 AND c = 1;
SELECT * FROM lists;
--> (0 rows)

-- Of two shortest spellings that are equally near, the even one is shown.
SELECT to_json((float)411522.625) AS a, to_json((float)411522.875) AS b, to_json((float)-411523.125) AS c FROM t LIMIT 1;
-->  a         | b         | c
--> -----------+-----------+------------
-->  411522.62 | 411522.88 | -411523.12
