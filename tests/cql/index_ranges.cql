-- Ranges through SAI. Rows come in the order of their keys, not of their values.
CREATE TABLE t (p int, c int, n bigint, x double, at timestamp, name text, s int STATIC, PRIMARY KEY (p, c));
CREATE INDEX ON t (n) USING 'sai';
CREATE INDEX ON t (x) USING 'sai';
CREATE INDEX ON t (at) USING 'sai';
CREATE INDEX ON t (name) USING 'sai';
CREATE INDEX ON t (s) USING 'sai';
SLEEP 2;
INSERT INTO t (p, c, n, x, at, name, s) VALUES (1, 1, 300, -1.5, '2020-01-01+0000', 'ann', 1);
INSERT INTO t (p, c, n, x, at, name) VALUES (1, 2, -5, 0.25, '2021-01-01+0000', 'bob');
INSERT INTO t (p, c, n, x, at, name, s) VALUES (2, 1, 255, 1e10, '1960-01-01+0000', 'ann', 2);
INSERT INTO t (p, c, n, s) VALUES (3, 1, 9223372036854775807, 3);
INSERT INTO t (p, c, n) VALUES (4, 1, 256);
SELECT p, c, n FROM t WHERE n > 255;
-->  p | c |                   n
--> ---+---+---------------------
-->  1 | 1 |                 300
-->  4 | 1 |                 256
-->  3 | 1 | 9223372036854775807
SELECT p, c, n FROM t WHERE n >= -5 AND n < 300;
-->  p | c |   n
--> ---+---+-----
-->  1 | 2 |  -5
-->  2 | 1 | 255
-->  4 | 1 | 256
SELECT p, c, n FROM t WHERE n > 300 AND n < 0;
--> (0 rows)
SELECT p, c FROM t WHERE n = 256;
-->  p | c
--> ---+---
-->  4 | 1
SELECT p, c FROM t WHERE x <= 0.25;
-->  p | c
--> ---+---
-->  1 | 1
-->  1 | 2
SELECT p, c FROM t WHERE at < '2020-06-01+0000';
-->  p | c
--> ---+---
-->  1 | 1
-->  2 | 1
SELECT p, c FROM t WHERE s < 3;
-->  p | c
--> ---+---
-->  1 | 1
-->  1 | 2
-->  2 | 1
SELECT p, c FROM t WHERE name = 'ann' AND n > 255;
-->  p | c
--> ---+---
-->  1 | 1
SELECT p, c FROM t WHERE p = 1 AND n < 0;
-->  p | c
--> ---+---
-->  1 | 2
SELECT p, c FROM t WHERE n > -10 LIMIT 3;
-->  p | c
--> ---+---
-->  1 | 1
-->  1 | 2
-->  2 | 1

-- A row that moves within the range comes once, and one that leaves it not at all.
UPDATE t SET n = 400 WHERE p = 1 AND c = 1;
UPDATE t SET n = 0 WHERE p = 4 AND c = 1;
FLUSH {keyspace};
SELECT p, c, n FROM t WHERE n > 255;
-->  p | c |                   n
--> ---+---+---------------------
-->  1 | 1 |                 400
-->  3 | 1 | 9223372036854775807
