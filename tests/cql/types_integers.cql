-- Integers: their limits, and their order as clustering columns, both ways.

-- tinyint
CREATE TABLE tinyint_asc (k int, c tinyint, PRIMARY KEY (k, c));
INSERT INTO tinyint_asc (k, c) VALUES (0, 0);
INSERT INTO tinyint_asc (k, c) VALUES (0, 127);
FLUSH {keyspace}.tinyint_asc;
INSERT INTO tinyint_asc (k, c) VALUES (0, -128);
INSERT INTO tinyint_asc (k, c) VALUES (0, -1);
INSERT INTO tinyint_asc (k, c) VALUES (0, 1);
SELECT c FROM tinyint_asc WHERE k = 0;
-->     c
--> ------
-->  -128
-->    -1
-->     0
-->     1
-->   127
CREATE TABLE tinyint_desc (k int, c tinyint, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO tinyint_desc (k, c) VALUES (0, 0);
INSERT INTO tinyint_desc (k, c) VALUES (0, 127);
FLUSH {keyspace}.tinyint_desc;
INSERT INTO tinyint_desc (k, c) VALUES (0, -128);
INSERT INTO tinyint_desc (k, c) VALUES (0, -1);
INSERT INTO tinyint_desc (k, c) VALUES (0, 1);
SELECT c FROM tinyint_desc WHERE k = 0;
-->     c
--> ------
-->   127
-->     1
-->     0
-->    -1
-->  -128
SELECT c FROM tinyint_desc WHERE k = 0 AND c >= 0 ORDER BY c ASC;
-->    c
--> -----
-->    0
-->    1
-->  127
INSERT INTO tinyint_asc (k, c) VALUES (0, 128);
--> error: Invalid
INSERT INTO tinyint_asc (k, c) VALUES (0, -129);
--> error: Invalid
INSERT INTO tinyint_asc (k, c) VALUES (0, 1.5);
--> error: Invalid
INSERT INTO tinyint_asc (k, c) VALUES (0, '1');
--> error: Invalid

-- smallint
CREATE TABLE smallint_asc (k int, c smallint, PRIMARY KEY (k, c));
INSERT INTO smallint_asc (k, c) VALUES (0, 0);
INSERT INTO smallint_asc (k, c) VALUES (0, 32767);
FLUSH {keyspace}.smallint_asc;
INSERT INTO smallint_asc (k, c) VALUES (0, -32768);
INSERT INTO smallint_asc (k, c) VALUES (0, -1);
INSERT INTO smallint_asc (k, c) VALUES (0, 256);
SELECT c FROM smallint_asc WHERE k = 0;
-->       c
--> --------
-->  -32768
-->      -1
-->       0
-->     256
-->   32767
CREATE TABLE smallint_desc (k int, c smallint, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO smallint_desc (k, c) VALUES (0, 0);
INSERT INTO smallint_desc (k, c) VALUES (0, 32767);
FLUSH {keyspace}.smallint_desc;
INSERT INTO smallint_desc (k, c) VALUES (0, -32768);
INSERT INTO smallint_desc (k, c) VALUES (0, -1);
INSERT INTO smallint_desc (k, c) VALUES (0, 256);
SELECT c FROM smallint_desc WHERE k = 0;
-->       c
--> --------
-->   32767
-->     256
-->       0
-->      -1
-->  -32768
SELECT c FROM smallint_desc WHERE k = 0 AND c >= 0 ORDER BY c ASC;
-->      c
--> -------
-->      0
-->    256
-->  32767
INSERT INTO smallint_asc (k, c) VALUES (0, 32768);
--> error: Invalid
INSERT INTO smallint_asc (k, c) VALUES (0, -32769);
--> error: Invalid

-- int
CREATE TABLE int_asc (k int, c int, PRIMARY KEY (k, c));
INSERT INTO int_asc (k, c) VALUES (0, 0);
INSERT INTO int_asc (k, c) VALUES (0, 2147483647);
FLUSH {keyspace}.int_asc;
INSERT INTO int_asc (k, c) VALUES (0, -2147483648);
INSERT INTO int_asc (k, c) VALUES (0, -1);
INSERT INTO int_asc (k, c) VALUES (0, 256);
SELECT c FROM int_asc WHERE k = 0;
-->            c
--> -------------
-->  -2147483648
-->           -1
-->            0
-->          256
-->   2147483647
CREATE TABLE int_desc (k int, c int, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO int_desc (k, c) VALUES (0, 0);
INSERT INTO int_desc (k, c) VALUES (0, 2147483647);
FLUSH {keyspace}.int_desc;
INSERT INTO int_desc (k, c) VALUES (0, -2147483648);
INSERT INTO int_desc (k, c) VALUES (0, -1);
INSERT INTO int_desc (k, c) VALUES (0, 256);
SELECT c FROM int_desc WHERE k = 0;
-->            c
--> -------------
-->   2147483647
-->          256
-->            0
-->           -1
-->  -2147483648
SELECT c FROM int_desc WHERE k = 0 AND c >= 0 ORDER BY c ASC;
-->           c
--> ------------
-->           0
-->         256
-->  2147483647
INSERT INTO int_asc (k, c) VALUES (0, 2147483648);
--> error: Invalid
INSERT INTO int_asc (k, c) VALUES (0, -2147483649);
--> error: Invalid
INSERT INTO int_asc (k, c) VALUES (0, 1.0);
--> error: Invalid
INSERT INTO int_asc (k, c) VALUES (0, true);
--> error: Invalid
INSERT INTO int_asc (k, c) VALUES (0, 0x00000001);
--> error: Invalid

-- bigint
CREATE TABLE bigint_asc (k int, c bigint, PRIMARY KEY (k, c));
INSERT INTO bigint_asc (k, c) VALUES (0, 0);
INSERT INTO bigint_asc (k, c) VALUES (0, 9223372036854775807);
FLUSH {keyspace}.bigint_asc;
INSERT INTO bigint_asc (k, c) VALUES (0, -9223372036854775808);
INSERT INTO bigint_asc (k, c) VALUES (0, -1);
INSERT INTO bigint_asc (k, c) VALUES (0, 4294967296);
SELECT c FROM bigint_asc WHERE k = 0;
-->                     c
--> ----------------------
-->  -9223372036854775808
-->                    -1
-->                     0
-->            4294967296
-->   9223372036854775807
CREATE TABLE bigint_desc (k int, c bigint, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO bigint_desc (k, c) VALUES (0, 0);
INSERT INTO bigint_desc (k, c) VALUES (0, 9223372036854775807);
FLUSH {keyspace}.bigint_desc;
INSERT INTO bigint_desc (k, c) VALUES (0, -9223372036854775808);
INSERT INTO bigint_desc (k, c) VALUES (0, -1);
INSERT INTO bigint_desc (k, c) VALUES (0, 4294967296);
SELECT c FROM bigint_desc WHERE k = 0;
-->                     c
--> ----------------------
-->   9223372036854775807
-->            4294967296
-->                     0
-->                    -1
-->  -9223372036854775808
SELECT c FROM bigint_desc WHERE k = 0 AND c >= 0 ORDER BY c ASC;
-->                    c
--> ---------------------
-->                    0
-->           4294967296
-->  9223372036854775807
INSERT INTO bigint_asc (k, c) VALUES (0, 9223372036854775808);
--> error: Invalid
INSERT INTO bigint_asc (k, c) VALUES (0, 1e3);
--> error: Invalid

-- varint
CREATE TABLE varint_asc (k int, c varint, PRIMARY KEY (k, c));
INSERT INTO varint_asc (k, c) VALUES (0, 0);
INSERT INTO varint_asc (k, c) VALUES (0, 128);
INSERT INTO varint_asc (k, c) VALUES (0, 127);
INSERT INTO varint_asc (k, c) VALUES (0, -128);
FLUSH {keyspace}.varint_asc;
INSERT INTO varint_asc (k, c) VALUES (0, -129);
INSERT INTO varint_asc (k, c) VALUES (0, -1);
INSERT INTO varint_asc (k, c) VALUES (0, 123456789012345678901234567890);
INSERT INTO varint_asc (k, c) VALUES (0, -123456789012345678901234567890);
SELECT c FROM varint_asc WHERE k = 0;
-->                                c
--> ---------------------------------
-->  -123456789012345678901234567890
-->                             -129
-->                             -128
-->                               -1
-->                                0
-->                              127
-->                              128
-->   123456789012345678901234567890
CREATE TABLE varint_desc (k int, c varint, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO varint_desc (k, c) VALUES (0, 0);
INSERT INTO varint_desc (k, c) VALUES (0, 128);
INSERT INTO varint_desc (k, c) VALUES (0, 127);
INSERT INTO varint_desc (k, c) VALUES (0, -128);
FLUSH {keyspace}.varint_desc;
INSERT INTO varint_desc (k, c) VALUES (0, -129);
INSERT INTO varint_desc (k, c) VALUES (0, -1);
INSERT INTO varint_desc (k, c) VALUES (0, 123456789012345678901234567890);
INSERT INTO varint_desc (k, c) VALUES (0, -123456789012345678901234567890);
SELECT c FROM varint_desc WHERE k = 0;
-->                                c
--> ---------------------------------
-->   123456789012345678901234567890
-->                              128
-->                              127
-->                                0
-->                               -1
-->                             -128
-->                             -129
-->  -123456789012345678901234567890
SELECT c FROM varint_desc WHERE k = 0 AND c >= 0 ORDER BY c ASC;
-->                               c
--> --------------------------------
-->                               0
-->                             127
-->                             128
-->  123456789012345678901234567890
INSERT INTO varint_asc (k, c) VALUES (0, 1.5);
--> error: Invalid
