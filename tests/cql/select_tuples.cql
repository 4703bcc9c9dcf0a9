-- Several columns compare as words in a dictionary do, whichever way each is kept.
CREATE TABLE t (k int, a int, b text, c int, v int, PRIMARY KEY (k, a, b, c))
  WITH CLUSTERING ORDER BY (a ASC, b DESC, c ASC);
UPDATE t SET v = 0 WHERE k = 1 AND a IN (10, 20) AND b IN ('x', 'y') AND c IN (1, 2);
FLUSH {keyspace};
UPDATE t SET v = 7 WHERE k = 2 AND (a, b, c) IN ((20, 'x', 2), (10, 'y', 1));

SELECT a, b, c FROM t WHERE k = 1 AND (a, b, c) > (10, 'x', 1) AND (a, b) < (20, 'y');
-->   a | b | c
--> ----+---+---
-->  10 | y | 1
-->  10 | y | 2
-->  10 | x | 2
-->  20 | x | 1
-->  20 | x | 2
SELECT a, b, c FROM t WHERE k = 1 AND (a, b, c) >= (10, 'y', 2) AND a < 20;
-->   a | b | c
--> ----+---+---
-->  10 | y | 2
SELECT a, b, c FROM t WHERE k = 1 AND (a, b, c) <= (20, 'x', 1) ORDER BY a DESC LIMIT 4;
-->   a | b | c
--> ----+---+---
-->  20 | x | 1
-->  10 | x | 2
-->  10 | x | 1
-->  10 | y | 2
SELECT a, b, c FROM t WHERE k = 1 AND a IN (20, 10) AND (b, c) > ('x', 1) AND (b, c) < ('y', 2);
-->   a | b | c
--> ----+---+---
-->  10 | y | 1
-->  10 | x | 2
-->  20 | y | 1
-->  20 | x | 2
SELECT a, b, c FROM t WHERE k = 1 AND (a, b) IN ((20, 'x'), (10, 'y'), (20, 'x')) AND c > 1;
-->   a | b | c
--> ----+---+---
-->  10 | y | 2
-->  20 | x | 2
SELECT a, b, c FROM t WHERE k = 1 AND (a, b) = (20, 'y') ORDER BY c DESC;
-->   a | b | c
--> ----+---+---
-->  20 | y | 2
-->  20 | y | 1
SELECT a, b, c FROM t WHERE k = 1 AND (a, b) IN ();
--> (0 rows)
SELECT a, b, c FROM t WHERE k = 1 AND (a, b) > (20, 'x') AND (a, b) < (10, 'y');
--> (0 rows)

-- A scan takes the same slices of every partition.
SELECT * FROM t WHERE (a, b, c) > (20, 'x', 1);
--> error: Invalid
SELECT * FROM t WHERE (a, b, c) > (20, 'x', 1) ALLOW FILTERING;
-->  k |  a | b | c | v
--> ---+----+---+---+---
-->  1 | 20 | y | 1 | 0
-->  1 | 20 | y | 2 | 0
-->  1 | 20 | x | 2 | 0
-->  2 | 20 | x | 2 | 7
SELECT * FROM t WHERE (b, c) = ('y', 1) ALLOW FILTERING;
-->  k |  a | b | c | v
--> ---+----+---+---+---
-->  1 | 10 | y | 1 | 0
-->  1 | 20 | y | 1 | 0
-->  2 | 10 | y | 1 | 7

DELETE FROM t WHERE k = 1 AND (a, b, c) > (10, 'x', 1) AND (a, b, c) <= (20, 'y', 1);
SELECT a, b, c FROM t WHERE k = 1;
-->   a | b | c
--> ----+---+---
-->  10 | x | 1
-->  20 | y | 2

SELECT * FROM t WHERE k = 1 AND (b, c) > ('x', 1) ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND (b, c) IN (('x', 1), ('y', 1)) ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND (a, c) = (10, 1);
--> error: Invalid
SELECT * FROM t WHERE (k, a) = (1, 10);
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND (a, b) > (10);
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND (a, b) > (10, null);
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND (a, b) > (10, 'x') AND b < 'y' ALLOW FILTERING;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND (a, b) > (10, 'x') AND a > 5;
--> error: Invalid
SELECT * FROM t WHERE k = 1 AND (a, b) = (10, 'x') AND b = 'x';
--> error: Invalid
SELECT * FROM t WHERE token(k) IN (1, 2);
--> error: SyntaxError
SELECT * FROM t WHERE k = 1 AND (b) > ('x') ALLOW FILTERING;
--> error: Invalid

-- A range of tokens wraps around the ring only where the partitions are named.
SELECT DISTINCT k FROM t WHERE token(k) >= token(2) AND token(k) < token(1);
--> (0 rows)
SELECT DISTINCT k FROM t WHERE token(k) >= token(2) AND token(k) < token(1) AND k IN (1, 2);
-->  k
--> ---
-->  2
SELECT DISTINCT k FROM t WHERE token(k) < -9223372036854775808 AND k = 1;
--> (0 rows)

-- With nothing to read, there is nothing to sort across pages.
SELECT a FROM t WHERE k IN () ORDER BY a;
--> (0 rows)
