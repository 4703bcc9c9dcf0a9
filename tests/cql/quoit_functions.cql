CREATE TABLE t (k int PRIMARY KEY);
INSERT INTO t (k) VALUES (1);

-- Where Cassandra loses digits
SELECT (decimal)0 + (bigint)9007199254740993 AS a, CAST((decimal)1e20 AS varint) AS b, (timestamp)0 + 1mo1000h AS c FROM t;
-->                 a |                     b | c
--> ------------------+-----------------------+--------------------------
-->  9007199254740993 | 100000000000000000000 | 1970-03-14 16:00:00.000Z

-- A moment before 1970 has its own date.
SELECT to_date((timestamp)'1969-07-20 20:17Z') AS a, CAST((timestamp)'1969-07-20 20:17Z' AS date) AS b, to_date((timestamp)'1969-12-31 23:59:59.999Z') AS c, to_date((timestamp)'1969-12-31') AS d FROM t;
-->  a          | b          | c          | d
--> ------------+------------+------------+------------
-->  1969-07-20 | 1969-07-20 | 1969-12-31 | 1969-12-31

-- A floor is never after its moment.
SELECT floor((timestamp)'2024-03-15', 1mo, '2020-01-31') AS a, floor((timestamp)'2024-03-31', 1mo, '2020-01-31') AS b FROM t;
-->  a                        | b
--> --------------------------+--------------------------
-->  2024-02-29 00:00:00.000Z | 2024-03-31 00:00:00.000Z

-- Rounding does not stop at the largest integer of the same width.
SELECT to_json(round((float)1e10)) AS a, to_json(round((double)-1e20)) AS b, to_json(round((double)-0.3)) AS c, CAST(CAST((double)1e20 AS varint) AS text) AS d FROM t;
-->  a      | b       | c   | d
--> --------+---------+-----+-----------------------
-->  1.0E10 | -1.0E20 | 0.0 | 100000000000000000000

-- Short statements that ask for long numbers
SELECT CAST((decimal)1e2000000000 AS varint) FROM t;
--> error: Invalid: at most 65535 bytes
SELECT (decimal)1e2000000000 / 3 FROM t;
--> error: FunctionFailure: at most 65535 bytes
SELECT exp((decimal)1e30) FROM t;
--> error: Invalid: outside the range
SELECT (decimal)1e200000
  * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000
  * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000
  * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000
  * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000
  * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000 * (decimal)1e200000 FROM t;
--> error: Invalid: too much arithmetic

-- A number in JSON keeps every digit.
CREATE TABLE amounts (k int PRIMARY KEY, d decimal);
INSERT INTO amounts JSON '{"k": 1, "d": 1234567890.12345678901234}';
SELECT d FROM amounts;
-->                          d
--> ---------------------------
-->  1234567890.12345678901234
