-- Dates and times: their literals, and their order as clustering columns, both ways.

-- timestamp
CREATE TABLE timestamp_asc (k int, c timestamp, PRIMARY KEY (k, c));
INSERT INTO timestamp_asc (k, c) VALUES (0, 0);
INSERT INTO timestamp_asc (k, c) VALUES (0, -1);
INSERT INTO timestamp_asc (k, c) VALUES (0, '2024-02-29 12:34:56.789+0000');
INSERT INTO timestamp_asc (k, c) VALUES (0, '2024-02-29T12:34:56Z');
INSERT INTO timestamp_asc (k, c) VALUES (0, '2024-02-29 12:34+0530');
FLUSH {keyspace}.timestamp_asc;
INSERT INTO timestamp_asc (k, c) VALUES (0, '2024-02-29T00:00:00-08:00');
INSERT INTO timestamp_asc (k, c) VALUES (0, '2024-03-01+0000');
INSERT INTO timestamp_asc (k, c) VALUES (0, '1900-01-01 00:00:00+0000');
INSERT INTO timestamp_asc (k, c) VALUES (0, 9223372036854775807);
INSERT INTO timestamp_asc (k, c) VALUES (0, -9223372036854775808);
SELECT c FROM timestamp_asc WHERE k = 0;
-->  c
--> --------------------------
-->  -9223372036854775808
-->  1900-01-01 00:00:00.000Z
-->  1969-12-31 23:59:59.999Z
-->  1970-01-01 00:00:00.000Z
-->  2024-02-29 07:04:00.000Z
-->  2024-02-29 08:00:00.000Z
-->  2024-02-29 12:34:56.000Z
-->  2024-02-29 12:34:56.789Z
-->  2024-03-01 00:00:00.000Z
-->  9223372036854775807
CREATE TABLE timestamp_desc (k int, c timestamp, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO timestamp_desc (k, c) VALUES (0, 0);
INSERT INTO timestamp_desc (k, c) VALUES (0, -1);
INSERT INTO timestamp_desc (k, c) VALUES (0, '2024-02-29 12:34:56.789+0000');
INSERT INTO timestamp_desc (k, c) VALUES (0, '2024-02-29T12:34:56Z');
INSERT INTO timestamp_desc (k, c) VALUES (0, '2024-02-29 12:34+0530');
FLUSH {keyspace}.timestamp_desc;
INSERT INTO timestamp_desc (k, c) VALUES (0, '2024-02-29T00:00:00-08:00');
INSERT INTO timestamp_desc (k, c) VALUES (0, '2024-03-01+0000');
INSERT INTO timestamp_desc (k, c) VALUES (0, '1900-01-01 00:00:00+0000');
INSERT INTO timestamp_desc (k, c) VALUES (0, 9223372036854775807);
INSERT INTO timestamp_desc (k, c) VALUES (0, -9223372036854775808);
SELECT c FROM timestamp_desc WHERE k = 0;
-->  c
--> --------------------------
-->  9223372036854775807
-->  2024-03-01 00:00:00.000Z
-->  2024-02-29 12:34:56.789Z
-->  2024-02-29 12:34:56.000Z
-->  2024-02-29 08:00:00.000Z
-->  2024-02-29 07:04:00.000Z
-->  1970-01-01 00:00:00.000Z
-->  1969-12-31 23:59:59.999Z
-->  1900-01-01 00:00:00.000Z
-->  -9223372036854775808
SELECT c FROM timestamp_desc WHERE k = 0 AND c >= 0 ORDER BY c ASC;
-->  c
--> --------------------------
-->  1970-01-01 00:00:00.000Z
-->  2024-02-29 07:04:00.000Z
-->  2024-02-29 08:00:00.000Z
-->  2024-02-29 12:34:56.000Z
-->  2024-02-29 12:34:56.789Z
-->  2024-03-01 00:00:00.000Z
-->  9223372036854775807
INSERT INTO timestamp_asc (k, c) VALUES (0, 'yesterday');
--> error: Invalid
INSERT INTO timestamp_asc (k, c) VALUES (0, '2024-13-01 00:00:00+0000');
--> error: Invalid
INSERT INTO timestamp_asc (k, c) VALUES (0, 1.5);
--> error: Invalid

-- date
CREATE TABLE date_asc (k int, c date, PRIMARY KEY (k, c));
INSERT INTO date_asc (k, c) VALUES (0, '1970-01-01');
INSERT INTO date_asc (k, c) VALUES (0, '1969-12-31');
INSERT INTO date_asc (k, c) VALUES (0, '2024-02-29');
INSERT INTO date_asc (k, c) VALUES (0, '0001-01-01');
FLUSH {keyspace}.date_asc;
INSERT INTO date_asc (k, c) VALUES (0, '9999-12-31');
INSERT INTO date_asc (k, c) VALUES (0, 0);
INSERT INTO date_asc (k, c) VALUES (0, 4294967295);
INSERT INTO date_asc (k, c) VALUES (0, 2147483649);
SELECT c FROM date_asc WHERE k = 0;
-->  c
--> ----------------
-->  -5877641-06-23
-->  0001-01-01
-->  1969-12-31
-->  1970-01-01
-->  1970-01-02
-->  2024-02-29
-->  9999-12-31
-->  +5881580-07-11
CREATE TABLE date_desc (k int, c date, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO date_desc (k, c) VALUES (0, '1970-01-01');
INSERT INTO date_desc (k, c) VALUES (0, '1969-12-31');
INSERT INTO date_desc (k, c) VALUES (0, '2024-02-29');
INSERT INTO date_desc (k, c) VALUES (0, '0001-01-01');
FLUSH {keyspace}.date_desc;
INSERT INTO date_desc (k, c) VALUES (0, '9999-12-31');
INSERT INTO date_desc (k, c) VALUES (0, 0);
INSERT INTO date_desc (k, c) VALUES (0, 4294967295);
INSERT INTO date_desc (k, c) VALUES (0, 2147483649);
SELECT c FROM date_desc WHERE k = 0;
-->  c
--> ----------------
-->  +5881580-07-11
-->  9999-12-31
-->  2024-02-29
-->  1970-01-02
-->  1970-01-01
-->  1969-12-31
-->  0001-01-01
-->  -5877641-06-23
SELECT c FROM date_desc WHERE k = 0 AND c >= '1970-01-01' ORDER BY c ASC;
-->  c
--> ----------------
-->  1970-01-01
-->  1970-01-02
-->  2024-02-29
-->  9999-12-31
-->  +5881580-07-11
INSERT INTO date_asc (k, c) VALUES (0, '2023-02-29');
--> error: Invalid
INSERT INTO date_asc (k, c) VALUES (0, 4294967296);
--> error: Invalid
INSERT INTO date_asc (k, c) VALUES (0, 'soon');
--> error: Invalid

-- time
CREATE TABLE time_asc (k int, c time, PRIMARY KEY (k, c));
INSERT INTO time_asc (k, c) VALUES (0, '12:00:00');
INSERT INTO time_asc (k, c) VALUES (0, '00:00:00');
INSERT INTO time_asc (k, c) VALUES (0, '23:59:59.999999999');
FLUSH {keyspace}.time_asc;
INSERT INTO time_asc (k, c) VALUES (0, '08:12:54.123');
INSERT INTO time_asc (k, c) VALUES (0, '08:12:54.123456');
INSERT INTO time_asc (k, c) VALUES (0, 1);
SELECT c FROM time_asc WHERE k = 0;
-->  c
--> --------------------
-->  00:00:00.000000000
-->  00:00:00.000000001
-->  08:12:54.123000000
-->  08:12:54.123456000
-->  12:00:00.000000000
-->  23:59:59.999999999
CREATE TABLE time_desc (k int, c time, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO time_desc (k, c) VALUES (0, '12:00:00');
INSERT INTO time_desc (k, c) VALUES (0, '00:00:00');
INSERT INTO time_desc (k, c) VALUES (0, '23:59:59.999999999');
FLUSH {keyspace}.time_desc;
INSERT INTO time_desc (k, c) VALUES (0, '08:12:54.123');
INSERT INTO time_desc (k, c) VALUES (0, '08:12:54.123456');
INSERT INTO time_desc (k, c) VALUES (0, 1);
SELECT c FROM time_desc WHERE k = 0;
-->  c
--> --------------------
-->  23:59:59.999999999
-->  12:00:00.000000000
-->  08:12:54.123456000
-->  08:12:54.123000000
-->  00:00:00.000000001
-->  00:00:00.000000000
SELECT c FROM time_desc WHERE k = 0 AND c >= '12:00:00' ORDER BY c ASC;
-->  c
--> --------------------
-->  12:00:00.000000000
-->  23:59:59.999999999
INSERT INTO time_asc (k, c) VALUES (0, '24:00:00');
--> error: Invalid
INSERT INTO time_asc (k, c) VALUES (0, '12:60:00');
--> error: Invalid
INSERT INTO time_asc (k, c) VALUES (0, 'noon');
--> error: Invalid
