CREATE TABLE t (k int PRIMARY KEY);
INSERT INTO t (k) VALUES (1);

-- Where Cassandra loses digits
SELECT (decimal)0 + (bigint)9007199254740993 AS a, CAST((decimal)1e20 AS varint) AS b, (timestamp)0 + 1mo1000h AS c FROM t;
-->                 a |                     b | c
--> ------------------+-----------------------+--------------------------
-->  9007199254740993 | 100000000000000000000 | 1970-03-14 16:00:00.000Z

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
