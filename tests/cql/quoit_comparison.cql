-- The random comparison found these, and Cassandra's answers to them are wrong.
CREATE TABLE t (k int, c frozen<tuple<int, int>>, PRIMARY KEY (k, c));
INSERT INTO t (k, c) VALUES (0, (1, 1));
INSERT INTO t (k, c) VALUES (0, (1, 3));

-- A tuple's parts are not taken for columns, beside a bound on several columns.
SELECT c FROM t WHERE k = 0 AND (c) <= ((5, 5)) AND c > (1, 2);
-->  c
--> --------
-->  (1, 3)

-- A null in a list is null in JSON too.
CREATE TABLE u (k int PRIMARY KEY, d decimal, l list<int>);
INSERT INTO u (k, l) VALUES (0, [7]);
SELECT JSON [d], ttl(l) FROM u;
-->  [json]
--> -----------------------------------
-->  {"[d]": [null], "ttl(l)": [null]}

-- No row can match, so there is nothing to page. Cassandra refuses this if it reads a static column.
CREATE TABLE s (k int, c int, shared int STATIC, PRIMARY KEY (k, c));
SELECT * FROM s WHERE k IN (1, 2) AND c IN () ORDER BY c DESC;
--> (0 rows)
