-- Scans run in token order.
CREATE TABLE t (k int, c int, PRIMARY KEY (k, c));
INSERT INTO t (k, c) VALUES (0, 0);
INSERT INTO t (k, c) VALUES (1, 0);
INSERT INTO t (k, c) VALUES (2, 0);
INSERT INTO t (k, c) VALUES (3, 0);
INSERT INTO t (k, c) VALUES (4, 0);
INSERT INTO t (k, c) VALUES (5, 0);
INSERT INTO t (k, c) VALUES (6, 0);
INSERT INTO t (k, c) VALUES (7, 0);
FLUSH {keyspace};
INSERT INTO t (k, c) VALUES (0, 1);
INSERT INTO t (k, c) VALUES (0, 2);
INSERT INTO t (k, c) VALUES (4, 1);
INSERT INTO t (k, c) VALUES (8, 0);
SELECT token(k), k, c FROM t;
-->       system.token(k) | k | c
--> ----------------------+---+---
-->  -7509452495886106294 | 5 | 0
-->  -4069959284402364209 | 1 | 0
-->  -3799847372828181882 | 8 | 0
-->  -3485513579396041028 | 0 | 0
-->  -3485513579396041028 | 0 | 1
-->  -3485513579396041028 | 0 | 2
-->  -3248873570005575792 | 2 | 0
-->  -2729420104000364805 | 4 | 0
-->  -2729420104000364805 | 4 | 1
-->   1634052884888577606 | 7 | 0
-->   2705480034054113608 | 6 | 0
-->   9010454139840013625 | 3 | 0
SELECT * FROM t LIMIT 5;
-->  k | c
--> ---+---
-->  5 | 0
-->  1 | 0
-->  8 | 0
-->  0 | 0
-->  0 | 1
SELECT * FROM t WHERE token(k) > 0;
-->  k | c
--> ---+---
-->  7 | 0
-->  6 | 0
-->  3 | 0
SELECT * FROM t WHERE token(k) > token(0) AND token(k) <= token(4);
-->  k | c
--> ---+---
-->  2 | 0
-->  4 | 0
-->  4 | 1
SELECT * FROM t WHERE token(k) >= token(0) AND token(k) < token(4);
-->  k | c
--> ---+---
-->  0 | 0
-->  0 | 1
-->  0 | 2
-->  2 | 0
SELECT * FROM t WHERE token(k) = token(0);
-->  k | c
--> ---+---
-->  0 | 0
-->  0 | 1
-->  0 | 2
SELECT * FROM t WHERE token(k) >= -3485513579396041028 AND token(k) <= -3485513579396041028;
-->  k | c
--> ---+---
-->  0 | 0
-->  0 | 1
-->  0 | 2
SELECT * FROM t WHERE token(k) > token(4) AND token(k) < token(0);
--> (0 rows)
SELECT * FROM t WHERE token(k) > 9223372036854775807;
--> (0 rows)
SELECT count(*) FROM t WHERE token(k) > -9223372036854775808 AND token(k) <= 9223372036854775807;
-->  count
--> -------
-->     12
SELECT count(*) FROM t WHERE token(k) <= 0;
-->  count
--> -------
-->      9
SELECT * FROM t WHERE token(c) > 0;
--> error: Invalid
SELECT * FROM t WHERE token(k) > 'a';
--> error: Invalid

-- Composite partition keys
CREATE TABLE pairs (a text, b text, c int, v int, PRIMARY KEY ((a, b), c));
INSERT INTO pairs (a, b, c, v) VALUES ('ab', 'c', 0, 1);
INSERT INTO pairs (a, b, c, v) VALUES ('a', 'bc', 0, 2);
INSERT INTO pairs (a, b, c, v) VALUES ('', 'abc', 0, 3);
FLUSH {keyspace};
INSERT INTO pairs (a, b, c, v) VALUES ('', '', 0, 4);
INSERT INTO pairs (a, b, c, v) VALUES ('a', 'c', 1, 5);
SELECT token(a, b), a, b, c, v FROM pairs;
-->    system.token(a, b) | a  | b   | c | v
--> ----------------------+----+-----+---+---
-->  -6784853153769394889 | a  | c   | 1 | 5
-->  -3322137777577922905 | ab | c   | 0 | 1
-->  -1461468050663314383 | a  | bc  | 0 | 2
-->   6691289108897248203 |    | abc | 0 | 3
-->   9027482631457916009 |    |     | 0 | 4
SELECT * FROM pairs WHERE b = 'bc' AND a = 'a';
-->  a | b  | c | v
--> ---+----+---+---
-->  a | bc | 0 | 2
SELECT * FROM pairs WHERE a IN ('ab', 'a') AND b IN ('c', 'bc');
-->  a  | b  | c | v
--> ----+----+---+---
-->  a  | bc | 0 | 2
-->  a  | c  | 1 | 5
-->  ab | c  | 0 | 1
SELECT * FROM pairs WHERE token(a, b) > token('a', 'bc');
-->  a | b   | c | v
--> ---+-----+---+---
-->    | abc | 0 | 3
-->    |     | 0 | 4
DELETE FROM pairs WHERE a = 'a' AND b IN ('c', 'bc');
SELECT * FROM pairs;
-->  a  | b   | c | v
--> ----+-----+---+---
-->  ab | c   | 0 | 1
-->     | abc | 0 | 3
-->     |     | 0 | 4
SELECT * FROM pairs WHERE a = 'a';
--> error: Invalid
SELECT * FROM pairs WHERE token(b, a) > 0;
--> error: Invalid
SELECT * FROM pairs WHERE token(a) > 0;
--> error: Invalid
INSERT INTO pairs (a, c, v) VALUES ('a', 0, 0);
--> error: Invalid
