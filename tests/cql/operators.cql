CREATE TABLE t (k int PRIMARY KEY, ti tinyint, i int, b bigint, v varint, f float, d double, de decimal, x text, day date, at timestamp, nothing int);
INSERT INTO t (k, ti, i, b, v, f, d, de, x, day, at) VALUES (1, 100, 7, 9000000000, 100000000000000000000, 5.25, 0.5, 7.50, 'a', '2024-01-31', '2024-01-31 10:11:12.013');

-- The result is as wide as both sides. Integers wrap around.
SELECT ti + ti, ti + i, i * b, b * v, i / 2, - i % 4, i / f, b + f, v * d FROM t;
-->  ti + ti | ti + i |       i * b |                          b * v | i / 2 | -i % 4 |     i / f |         b + f |                  v * d
--> ---------+--------+-------------+--------------------------------+-------+--------+-----------+---------------+------------------------
-->      -56 |    107 | 63000000000 | 900000000000000000000000000000 |     3 |     -3 | 1.3333334 | 9000000005.25 | 50000000000000000000.0
SELECT i + 2 * 3, (i + 2) * 3, i - 2 - 3, i - -1, i + nothing, x + 'b' FROM t;
-->  i + 2 * 3 | (i + 2) * 3 | i - 2 - 3 | i - -1 | i + nothing | x + 'b'
--> -----------+-------------+-----------+--------+-------------+---------
-->         13 |          27 |         2 |      8 |        null | ab
SELECT de * i, de / 4, 1 / de, de % 2, de - 7.5 FROM t;
-->  de * i | de / 4 |                             1 / de | de % 2 | de - 7.5
--> --------+--------+------------------------------------+--------+----------
-->  52.500 |  1.875 | 0.13333333333333333333333333333333 |   1.50 |     0.00
SELECT d / 0 FROM t;
-->     d / 0
--> ----------
-->  Infinity
SELECT i / 0 FROM t;
--> error: FunctionFailure
SELECT de % 0 FROM t;
--> error: FunctionFailure
SELECT x * 2 FROM t;
--> error: Invalid
SELECT i -1 FROM t;
--> error: SyntaxError

-- In a value, literals take the column's type.
INSERT INTO t (k, ti, b, d, v) VALUES (1 + 1, 100 + 100, 2147483647 + 1, 1 / 2, 7 / 2);
SELECT ti, b, d, v FROM t WHERE k = 6 / 3;
-->   ti |          b |   d | v
--> -----+------------+-----+---
-->  -56 | 2147483648 | 0.5 | 3
UPDATE t SET i = 1 + 0.5 WHERE k = 2;
--> error: Invalid
DELETE FROM t WHERE k = 2;

-- Dates and durations
SELECT day + 1mo, day - 1y1d, at + 1mo1h, at - 13ms FROM t;
-->  day + 1mo  | day - 1y1d | at + 1mo1h               | at - 13ms
--> ------------+------------+--------------------------+--------------------------
-->  2024-02-29 | 2023-01-30 | 2024-02-29 11:11:12.013Z | 2024-01-31 10:11:12.000Z
SELECT day + 1h FROM t;
--> error: FunctionFailure
SELECT at + 1us FROM t;
--> error: FunctionFailure
SELECT 1d + at FROM t;
--> error: Invalid

-- CAST
SELECT CAST(b AS int), CAST(f AS int), CAST(de AS varint), CAST(i AS decimal), CAST(v AS double), CAST(i AS int) FROM t;
-->  cast(b as int) | cast(f as int) | cast(de as varint) | cast(i as decimal) | cast(v as double) | i
--> ----------------+----------------+--------------------+--------------------+-------------------+---
-->       410065408 |              5 |                  7 |                  7 |              1e20 | 7
SELECT CAST((float)0.1 AS decimal) AS a, CAST((double)1e30 AS smallint) AS b, CAST((double)1e7 AS text) AS c, CAST((decimal)12e-9 AS text) AS d FROM t;
-->    a |  b | c     | d
--> -----+----+-------+--------
-->  0.1 | -1 | 1.0E7 | 1.2E-8
SELECT CAST(at AS text), CAST(at AS date), CAST(day AS timestamp), CAST((inet)'::1' AS ascii) FROM t;
-->  cast(at as text)         | cast(at as date) | cast(day as timestamp)   | cast((inet)'::1' as ascii)
--> --------------------------+------------------+--------------------------+----------------------------
-->  2024-01-31T10:11:12.013Z | 2024-01-31       | 2024-01-31 00:00:00.000Z | 0:0:0:0:0:0:0:1
SELECT CAST(x AS int) FROM t;
--> error: Invalid

-- An abbreviation of a zone stands for its region. Around a change of the clocks, the earlier offset counts.
SELECT (timestamp)'2020-07-01 12:00 PST' AS a, (timestamp)'2020-07-01 Asia/Tokyo' AS b, (timestamp)'2020-07-01 24:00' AS c FROM t;
-->  a                        | b                        | c
--> --------------------------+--------------------------+--------------------------
-->  2020-07-01 19:00:00.000Z | 2020-06-30 15:00:00.000Z | 2020-07-02 00:00:00.000Z
SELECT (timestamp)'2020-03-29 02:30 Europe/Paris' AS skipped, (timestamp)'2020-10-25 02:30 Europe/Paris' AS repeated FROM t;
-->  skipped                  | repeated
--> --------------------------+--------------------------
-->  2020-03-29 01:30:00.000Z | 2020-10-25 00:30:00.000Z
SELECT (timestamp)'2020-07-01 12:00 Middle/Earth' FROM t;
--> error: Invalid
