-- Floats and decimals: their literals, and their order as clustering columns, both ways.

-- float
CREATE TABLE float_asc (k int, c float, PRIMARY KEY (k, c));
INSERT INTO float_asc (k, c) VALUES (0, 1.5);
INSERT INTO float_asc (k, c) VALUES (0, 0.0);
INSERT INTO float_asc (k, c) VALUES (0, -0.0);
INSERT INTO float_asc (k, c) VALUES (0, NaN);
INSERT INTO float_asc (k, c) VALUES (0, Infinity);
FLUSH {keyspace}.float_asc;
INSERT INTO float_asc (k, c) VALUES (0, -Infinity);
INSERT INTO float_asc (k, c) VALUES (0, 3.4028235e38);
INSERT INTO float_asc (k, c) VALUES (0, 1.4e-45);
INSERT INTO float_asc (k, c) VALUES (0, -2);
INSERT INTO float_asc (k, c) VALUES (0, 0.1);
SELECT c FROM float_asc WHERE k = 0;
-->             c
--> --------------
-->     -Infinity
-->          -2.0
-->          -0.0
-->           0.0
-->         1e-45
-->           0.1
-->           1.5
-->  3.4028235e38
-->      Infinity
-->           NaN
CREATE TABLE float_desc (k int, c float, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO float_desc (k, c) VALUES (0, 1.5);
INSERT INTO float_desc (k, c) VALUES (0, 0.0);
INSERT INTO float_desc (k, c) VALUES (0, -0.0);
INSERT INTO float_desc (k, c) VALUES (0, NaN);
INSERT INTO float_desc (k, c) VALUES (0, Infinity);
FLUSH {keyspace}.float_desc;
INSERT INTO float_desc (k, c) VALUES (0, -Infinity);
INSERT INTO float_desc (k, c) VALUES (0, 3.4028235e38);
INSERT INTO float_desc (k, c) VALUES (0, 1.4e-45);
INSERT INTO float_desc (k, c) VALUES (0, -2);
INSERT INTO float_desc (k, c) VALUES (0, 0.1);
SELECT c FROM float_desc WHERE k = 0;
-->             c
--> --------------
-->           NaN
-->      Infinity
-->  3.4028235e38
-->           1.5
-->           0.1
-->         1e-45
-->           0.0
-->          -0.0
-->          -2.0
-->     -Infinity
SELECT c FROM float_desc WHERE k = 0 AND c >= 1.5 ORDER BY c ASC;
-->             c
--> --------------
-->           1.5
-->  3.4028235e38
-->      Infinity
-->           NaN
INSERT INTO float_asc (k, c) VALUES (0, '1.5');
--> error: Invalid

-- double
CREATE TABLE double_asc (k int, c double, PRIMARY KEY (k, c));
INSERT INTO double_asc (k, c) VALUES (0, 1.5);
INSERT INTO double_asc (k, c) VALUES (0, 0.0);
INSERT INTO double_asc (k, c) VALUES (0, -0.0);
INSERT INTO double_asc (k, c) VALUES (0, NaN);
INSERT INTO double_asc (k, c) VALUES (0, Infinity);
FLUSH {keyspace}.double_asc;
INSERT INTO double_asc (k, c) VALUES (0, -Infinity);
INSERT INTO double_asc (k, c) VALUES (0, 1.7976931348623157E308);
INSERT INTO double_asc (k, c) VALUES (0, 4.9e-324);
INSERT INTO double_asc (k, c) VALUES (0, -2);
INSERT INTO double_asc (k, c) VALUES (0, 0.1);
SELECT c FROM double_asc WHERE k = 0;
-->                       c
--> ------------------------
-->               -Infinity
-->                    -2.0
-->                    -0.0
-->                     0.0
-->                  5e-324
-->                     0.1
-->                     1.5
-->  1.7976931348623157e308
-->                Infinity
-->                     NaN
CREATE TABLE double_desc (k int, c double, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO double_desc (k, c) VALUES (0, 1.5);
INSERT INTO double_desc (k, c) VALUES (0, 0.0);
INSERT INTO double_desc (k, c) VALUES (0, -0.0);
INSERT INTO double_desc (k, c) VALUES (0, NaN);
INSERT INTO double_desc (k, c) VALUES (0, Infinity);
FLUSH {keyspace}.double_desc;
INSERT INTO double_desc (k, c) VALUES (0, -Infinity);
INSERT INTO double_desc (k, c) VALUES (0, 1.7976931348623157E308);
INSERT INTO double_desc (k, c) VALUES (0, 4.9e-324);
INSERT INTO double_desc (k, c) VALUES (0, -2);
INSERT INTO double_desc (k, c) VALUES (0, 0.1);
SELECT c FROM double_desc WHERE k = 0;
-->                       c
--> ------------------------
-->                     NaN
-->                Infinity
-->  1.7976931348623157e308
-->                     1.5
-->                     0.1
-->                  5e-324
-->                     0.0
-->                    -0.0
-->                    -2.0
-->               -Infinity
SELECT c FROM double_desc WHERE k = 0 AND c >= 1.5 ORDER BY c ASC;
-->                       c
--> ------------------------
-->                     1.5
-->  1.7976931348623157e308
-->                Infinity
-->                     NaN
INSERT INTO double_asc (k, c) VALUES (0, true);
--> error: Invalid

-- decimal
CREATE TABLE decimal_asc (k int, c decimal, PRIMARY KEY (k, c));
INSERT INTO decimal_asc (k, c) VALUES (0, 1.50);
INSERT INTO decimal_asc (k, c) VALUES (0, 0);
INSERT INTO decimal_asc (k, c) VALUES (0, -0.001);
INSERT INTO decimal_asc (k, c) VALUES (0, -10);
INSERT INTO decimal_asc (k, c) VALUES (0, 9.99);
FLUSH {keyspace}.decimal_asc;
INSERT INTO decimal_asc (k, c) VALUES (0, 10);
INSERT INTO decimal_asc (k, c) VALUES (0, 1e100);
INSERT INTO decimal_asc (k, c) VALUES (0, -1e-100);
INSERT INTO decimal_asc (k, c) VALUES (0, 12345678901234567890.123456789);
INSERT INTO decimal_asc (k, c) VALUES (0, -9.99);
SELECT c FROM decimal_asc WHERE k = 0;
-->                               c
--> --------------------------------
-->                             -10
-->                           -9.99
-->                          -0.001
-->                         -1e-100
-->                               0
-->                            1.50
-->                            9.99
-->                              10
-->  12345678901234567890.123456789
-->                           1e100
CREATE TABLE decimal_desc (k int, c decimal, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO decimal_desc (k, c) VALUES (0, 1.50);
INSERT INTO decimal_desc (k, c) VALUES (0, 0);
INSERT INTO decimal_desc (k, c) VALUES (0, -0.001);
INSERT INTO decimal_desc (k, c) VALUES (0, -10);
INSERT INTO decimal_desc (k, c) VALUES (0, 9.99);
FLUSH {keyspace}.decimal_desc;
INSERT INTO decimal_desc (k, c) VALUES (0, 10);
INSERT INTO decimal_desc (k, c) VALUES (0, 1e100);
INSERT INTO decimal_desc (k, c) VALUES (0, -1e-100);
INSERT INTO decimal_desc (k, c) VALUES (0, 12345678901234567890.123456789);
INSERT INTO decimal_desc (k, c) VALUES (0, -9.99);
SELECT c FROM decimal_desc WHERE k = 0;
-->                               c
--> --------------------------------
-->                           1e100
-->  12345678901234567890.123456789
-->                              10
-->                            9.99
-->                            1.50
-->                               0
-->                         -1e-100
-->                          -0.001
-->                           -9.99
-->                             -10
SELECT c FROM decimal_desc WHERE k = 0 AND c >= 1.50 ORDER BY c ASC;
-->                               c
--> --------------------------------
-->                            1.50
-->                            9.99
-->                              10
-->  12345678901234567890.123456789
-->                           1e100
INSERT INTO decimal_asc (k, c) VALUES (0, NaN);
--> error: Invalid
INSERT INTO decimal_asc (k, c) VALUES (0, '1');
--> error: Invalid
