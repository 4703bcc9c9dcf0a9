CREATE TYPE point (x int, y int);
CREATE TABLE t (k int, c int, ti tinyint, d double, de decimal, at timestamp, l list<int>, m map<text, int>, s frozen<set<int>>, p point, PRIMARY KEY (k, c));
INSERT INTO t (k, c, ti, d, de, at, l, m, s, p) VALUES (1, 1, 100, -2.5, 7.50, '2024-03-15 10:11:12', [3, 1, 4], {'a': 1, 'b': 2, 'c': 3}, {2, 4}, {x: 1}) USING TIMESTAMP 10;
UPDATE t USING TIMESTAMP 20 SET m['b'] = 5, p.y = 2 WHERE k = 1 AND c = 1;
INSERT INTO t (k, c, ti, d, de) VALUES (2, 1, 100, 0.1, 1);
INSERT INTO t (k, c, ti, d, de) VALUES (2, 2, 101, 0.2, 2.25);
INSERT INTO t (k, c) VALUES (2, 3);

-- Math keeps the type of its argument.
SELECT abs(d), round(d), round(de), log(ti), log10(ti) FROM t WHERE k = 1;
-->  system.abs(d) | system.round(d) | system.round(de) | system.log(ti) | system.log10(ti)
--> ---------------+-----------------+------------------+----------------+------------------
-->            2.5 |            -2.0 |                8 |              4 |                2
SELECT exp(de), log(de), log10(de) FROM t WHERE k = 1;
-->                     system.exp(de) |                    system.log(de) |                   system.log10(de)
--> -----------------------------------+-----------------------------------+------------------------------------
-->  1808.0424144560632069038014827788 | 2.0149030205422647565787724486905 | 0.87506126339170004686755011380613

-- Time
SELECT floor(at, 15m) AS a, floor(at, 1y) AS b, floor(at, 1mo, '2020-01-10') AS c, floor(toDate(at), 7d) AS d, floor((time)'10:11:12', 1h) AS e FROM t WHERE k = 1;
-->  a                        | b                        | c                        | d          | e
--> --------------------------+--------------------------+--------------------------+------------+--------------------
-->  2024-03-15 10:00:00.000Z | 2024-01-01 00:00:00.000Z | 2024-03-10 00:00:00.000Z | 2024-03-14 | 10:00:00.000000000
SELECT floor(at, -1h) FROM t WHERE k = 1;
--> error: Invalid
SELECT floor(at, 1h, '2030-01-01') FROM t WHERE k = 1;
--> error: Invalid
SELECT toUnixTimestamp(at), to_timestamp(min_timeuuid(at)) FROM t WHERE k = 1;
-->  system.tounixtimestamp(at) | system.to_timestamp(system.min_timeuuid(at))
--> ----------------------------+----------------------------------------------
-->               1710497472000 | 2024-03-15 10:11:12.000Z

-- Parts of values
SELECT m['b'], m['z'], s[2], p.y FROM t WHERE k = 1;
-->  m['b'] | m['z'] | s[2] | p.y
--> --------+--------+------+-----
-->       5 |   null |    2 |   2
SELECT m['b'..], m['x'..'z'], s[..3], s[7..9] FROM t WHERE k = 1;
-->  m['b'..]         | m['x'..'z'] | s[..3] | s[7..9]
--> ------------------+-------------+--------+---------
-->  {'b': 5, 'c': 3} | null        | {2}    | {}
SELECT [c, 2], {c}, (c, l), (point){y: c} AS made FROM t WHERE k = 1;
-->  [c, 2] | {c} | (c, l)         | made
--> --------+-----+----------------+-----------------
-->  [1, 2] | {1} | (1, [3, 1, 4]) | {x: null, y: 1}
SELECT l[0] FROM t WHERE k = 1;
--> error: Invalid
SELECT p.z FROM t WHERE k = 1;
--> error: Invalid
SELECT writetime(m), writetime(m['b']), writetime(m['b'..]), maxwritetime(m), writetime(p), writetime(p.y), writetime(s) FROM t WHERE k = 1;
-->  writetime(m) | writetime(m['b']) | writetime(m['b'..]) | maxwritetime(m) | writetime(p) | writetime(p.y) | writetime(s)
--> --------------+-------------------+---------------------+-----------------+--------------+----------------+--------------
-->  [10, 20, 10] |                20 | [20, 10]            |              20 | [10, 20]     |             20 |           10

-- Collections
SELECT map_keys(m), map_values(m), collection_count(m) FROM t WHERE k = 1;
-->  system.map_keys(m) | system.map_values(m) | system.collection_count(m)
--> --------------------+----------------------+----------------------------
-->  {'a', 'b', 'c'}    | [1, 5, 3]            |                          3
SELECT collection_min(l) AS a, collection_max(s) AS b, collection_sum(l) AS c, collection_avg(l) AS d, collection_max(ttl(m)) AS e FROM t WHERE k = 1;
-->  a | b | c | d |    e
--> ---+---+---+---+------
-->  1 | 4 | 8 | 2 | null
SELECT collection_sum(m) FROM t WHERE k = 1;
--> error: Invalid

-- Aggregates pass over nulls. A sum wraps around, and an average does not.
SELECT count(ti), sum(ti), avg(ti), sum(d), avg(de), max(de) - min(de) FROM t WHERE k = 2;
-->  system.count(ti) | system.sum(ti) | system.avg(ti) |       system.sum(d) | system.avg(de) | system.max(de) - system.min(de)
--> ------------------+----------------+----------------+---------------------+----------------+---------------------------------
-->                 2 |            -55 |            100 | 0.30000000000000004 |           1.62 |                            1.25
SELECT count(*), sum(ti), avg(de), max(d) FROM t WHERE k = 3;
-->  count | system.sum(ti) | system.avg(de) | system.max(d)
--> -------+----------------+----------------+---------------
-->      0 |              0 |              0 |          null
SELECT max(min(ti)) FROM t;
--> error: Invalid
SELECT sum(l) FROM t;
--> error: Invalid
UPDATE t SET d = max(1.0) WHERE k = 1 AND c = 1;
--> error: Invalid
