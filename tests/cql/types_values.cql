-- Every scalar type in a regular column, and the tokens of each in a partition key.
CREATE TABLE t (k int PRIMARY KEY, a ascii, b bigint, c blob, d boolean, e date, f decimal, g double, h duration, i float, j inet, l int, m smallint, n varchar, o time, p timestamp, q timeuuid, r tinyint, s uuid, u varint);
INSERT INTO t (k, a, b, c, d, e, f, g, h, i, j) VALUES (1, 'a', -2, 0xcafe, true, '2024-02-29', 1.00, 2.5, 1y2mo3d4h5m6s7ms8us9ns, -0.25, '127.0.0.1');
INSERT INTO t (k, l, m, n, o, p, q, r, s, u) VALUES (1, 3, 4, 'é', '01:02:03.000000004', 1700000000123, 50554d6e-29bb-11e5-b345-feff819cdc9f, -5, 123e4567-e89b-42d3-a456-426614174000, 18446744073709551616);
INSERT INTO t (k) VALUES (2);
SELECT * FROM t;
-->  k | a    |    b | c      | d    | e          |    f |    g | h                      |     i | j         |    l |    m | n    | o                  | p                        | q                                    |    r | s                                    |                    u
--> ---+------+------+--------+------+------------+------+------+------------------------+-------+-----------+------+------+------+--------------------+--------------------------+--------------------------------------+------+--------------------------------------+----------------------
-->  1 | a    |   -2 | 0xcafe | true | 2024-02-29 | 1.00 |  2.5 | 1y2mo3d4h5m6s7ms8us9ns | -0.25 | 127.0.0.1 |    3 |    4 | é    | 01:02:03.000000004 | 2023-11-14 22:13:20.123Z | 50554d6e-29bb-11e5-b345-feff819cdc9f |   -5 | 123e4567-e89b-42d3-a456-426614174000 | 18446744073709551616
-->  2 | null | null | null   | null | null       | null | null | null                   |  null | null      | null | null | null | null               | null                     | null                                 | null | null                                 |                 null
FLUSH {keyspace};
SELECT * FROM t;
-->  k | a    |    b | c      | d    | e          |    f |    g | h                      |     i | j         |    l |    m | n    | o                  | p                        | q                                    |    r | s                                    |                    u
--> ---+------+------+--------+------+------------+------+------+------------------------+-------+-----------+------+------+------+--------------------+--------------------------+--------------------------------------+------+--------------------------------------+----------------------
-->  1 | a    |   -2 | 0xcafe | true | 2024-02-29 | 1.00 |  2.5 | 1y2mo3d4h5m6s7ms8us9ns | -0.25 | 127.0.0.1 |    3 |    4 | é    | 01:02:03.000000004 | 2023-11-14 22:13:20.123Z | 50554d6e-29bb-11e5-b345-feff819cdc9f |   -5 | 123e4567-e89b-42d3-a456-426614174000 | 18446744073709551616
-->  2 | null | null | null   | null | null       | null | null | null                   |  null | null      | null | null | null | null               | null                     | null                                 | null | null                                 |                 null

-- Empty is not null.
INSERT INTO t (k, a, c, n) VALUES (3, '', 0x, null);
SELECT a, c, n, k FROM t WHERE k = 3;
-->  a | c  | n    | k
--> ---+----+------+---
-->    | 0x | null | 3

-- Durations
UPDATE t SET h = -2w3h WHERE k = 4;
UPDATE t SET h = P1Y2M3DT4H5M6S WHERE k = 5;
UPDATE t SET h = P2W WHERE k = 6;
UPDATE t SET h = P0001-02-03T04:05:06 WHERE k = 7;
UPDATE t SET h = 90m WHERE k = 8;
UPDATE t SET h = 0s WHERE k = 9;
SELECT k, h FROM t WHERE k IN (4, 5, 6, 7, 8, 9);
-->  k | h
--> ---+---------------
-->  4 | -14d3h
-->  5 | 1y2mo3d4h5m6s
-->  6 | 14d
-->  7 | 1y2mo3d4h5m6s
-->  8 | 1h30m
-->  9 | 0s
UPDATE t SET h = 1.5 WHERE k = 4;
--> error: Invalid
CREATE TABLE bad (k duration PRIMARY KEY);
--> error: Invalid
CREATE TABLE bad (k int, c duration, PRIMARY KEY (k, c));
--> error: Invalid

-- Decimals that are equal are one row.
CREATE TABLE equal (k int, c decimal, v int, PRIMARY KEY (k, c));
INSERT INTO equal (k, c, v) VALUES (0, 1.0, 1);
FLUSH {keyspace};
INSERT INTO equal (k, c, v) VALUES (0, 1.00, 2);
SELECT v FROM equal WHERE k = 0;
-->  v
--> ---
-->  2
SELECT v FROM equal WHERE k = 0 AND c = 1;
-->  v
--> ---
-->  2

-- Murmur3 treats the last bytes of a key as signed.
CREATE TABLE bytes (k blob PRIMARY KEY);
INSERT INTO bytes (k) VALUES (0x00);
INSERT INTO bytes (k) VALUES (0xff);
INSERT INTO bytes (k) VALUES (0x80818283848586878889);
INSERT INTO bytes (k) VALUES (0x000102030405060708090a0b0c0d0e0f);
INSERT INTO bytes (k) VALUES (0x000102030405060708090a0b0c0d0e0ffe);
SELECT token(k), k FROM bytes;
-->       system.token(k) | k
--> ----------------------+--------------------------------------
-->  -7623170703309721106 | 0x80818283848586878889
-->  -7493141839893241020 | 0x000102030405060708090a0b0c0d0e0ffe
-->  -4442228696663692417 | 0xff
-->   4920504430128807728 | 0x000102030405060708090a0b0c0d0e0f
-->   5048724184180415669 | 0x00
INSERT INTO bytes (k) VALUES (0x);
--> error: Invalid
