-- Text and bytes: their literals, and their order as clustering columns, both ways.

-- ascii
CREATE TABLE ascii_asc (k int, c ascii, PRIMARY KEY (k, c));
INSERT INTO ascii_asc (k, c) VALUES (0, 'b');
INSERT INTO ascii_asc (k, c) VALUES (0, '');
INSERT INTO ascii_asc (k, c) VALUES (0, 'a');
FLUSH {keyspace}.ascii_asc;
INSERT INTO ascii_asc (k, c) VALUES (0, 'ab');
INSERT INTO ascii_asc (k, c) VALUES (0, 'B');
INSERT INTO ascii_asc (k, c) VALUES (0, 'it''s');
SELECT c FROM ascii_asc WHERE k = 0;
-->  c
--> ------
-->
-->  B
-->  a
-->  ab
-->  b
-->  it's
CREATE TABLE ascii_desc (k int, c ascii, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO ascii_desc (k, c) VALUES (0, 'b');
INSERT INTO ascii_desc (k, c) VALUES (0, '');
INSERT INTO ascii_desc (k, c) VALUES (0, 'a');
FLUSH {keyspace}.ascii_desc;
INSERT INTO ascii_desc (k, c) VALUES (0, 'ab');
INSERT INTO ascii_desc (k, c) VALUES (0, 'B');
INSERT INTO ascii_desc (k, c) VALUES (0, 'it''s');
SELECT c FROM ascii_desc WHERE k = 0;
-->  c
--> ------
-->  it's
-->  b
-->  ab
-->  a
-->  B
-->
SELECT c FROM ascii_desc WHERE k = 0 AND c >= 'b' ORDER BY c ASC;
-->  c
--> ------
-->  b
-->  it's
INSERT INTO ascii_asc (k, c) VALUES (0, 'é');
--> error: Invalid
INSERT INTO ascii_asc (k, c) VALUES (0, 1);
--> error: Invalid

-- text
CREATE TABLE text_asc (k int, c text, PRIMARY KEY (k, c));
INSERT INTO text_asc (k, c) VALUES (0, 'z');
INSERT INTO text_asc (k, c) VALUES (0, '');
INSERT INTO text_asc (k, c) VALUES (0, 'a');
INSERT INTO text_asc (k, c) VALUES (0, 'a b');
INSERT INTO text_asc (k, c) VALUES (0, 'é');
FLUSH {keyspace}.text_asc;
INSERT INTO text_asc (k, c) VALUES (0, '日本');
INSERT INTO text_asc (k, c) VALUES (0, '😀');
INSERT INTO text_asc (k, c) VALUES (0, 'ｚ');
INSERT INTO text_asc (k, c) VALUES (0, $$it's; -- "x"$$);
INSERT INTO text_asc (k, c) VALUES (0, 'back\slash');
SELECT c FROM text_asc WHERE k = 0;
-->  c
--> --------------
-->
-->  a
-->  a b
-->  back\slash
-->  it's; -- "x"
-->  z
-->  é
-->  日本
-->  ｚ
-->  😀
CREATE TABLE text_desc (k int, c text, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO text_desc (k, c) VALUES (0, 'z');
INSERT INTO text_desc (k, c) VALUES (0, '');
INSERT INTO text_desc (k, c) VALUES (0, 'a');
INSERT INTO text_desc (k, c) VALUES (0, 'a b');
INSERT INTO text_desc (k, c) VALUES (0, 'é');
FLUSH {keyspace}.text_desc;
INSERT INTO text_desc (k, c) VALUES (0, '日本');
INSERT INTO text_desc (k, c) VALUES (0, '😀');
INSERT INTO text_desc (k, c) VALUES (0, 'ｚ');
INSERT INTO text_desc (k, c) VALUES (0, $$it's; -- "x"$$);
INSERT INTO text_desc (k, c) VALUES (0, 'back\slash');
SELECT c FROM text_desc WHERE k = 0;
-->  c
--> --------------
-->  😀
-->  ｚ
-->  日本
-->  é
-->  z
-->  it's; -- "x"
-->  back\slash
-->  a b
-->  a
-->
SELECT c FROM text_desc WHERE k = 0 AND c >= 'z' ORDER BY c ASC;
-->  c
--> ------
-->  z
-->  é
-->  日本
-->  ｚ
-->  😀
INSERT INTO text_asc (k, c) VALUES (0, 1);
--> error: Invalid
INSERT INTO text_asc (k, c) VALUES (0, 0x61);
--> error: Invalid

-- blob
CREATE TABLE blob_asc (k int, c blob, PRIMARY KEY (k, c));
INSERT INTO blob_asc (k, c) VALUES (0, 0x01);
INSERT INTO blob_asc (k, c) VALUES (0, 0x);
INSERT INTO blob_asc (k, c) VALUES (0, 0x00);
INSERT INTO blob_asc (k, c) VALUES (0, 0x0000);
FLUSH {keyspace}.blob_asc;
INSERT INTO blob_asc (k, c) VALUES (0, 0x00ff);
INSERT INTO blob_asc (k, c) VALUES (0, 0xFF);
INSERT INTO blob_asc (k, c) VALUES (0, 0xff00);
INSERT INTO blob_asc (k, c) VALUES (0, 0x7f);
INSERT INTO blob_asc (k, c) VALUES (0, 0x80);
SELECT c FROM blob_asc WHERE k = 0;
-->  c
--> --------
-->  0x
-->  0x00
-->  0x0000
-->  0x00ff
-->  0x01
-->  0x7f
-->  0x80
-->  0xff
-->  0xff00
CREATE TABLE blob_desc (k int, c blob, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC);
INSERT INTO blob_desc (k, c) VALUES (0, 0x01);
INSERT INTO blob_desc (k, c) VALUES (0, 0x);
INSERT INTO blob_desc (k, c) VALUES (0, 0x00);
INSERT INTO blob_desc (k, c) VALUES (0, 0x0000);
FLUSH {keyspace}.blob_desc;
INSERT INTO blob_desc (k, c) VALUES (0, 0x00ff);
INSERT INTO blob_desc (k, c) VALUES (0, 0xFF);
INSERT INTO blob_desc (k, c) VALUES (0, 0xff00);
INSERT INTO blob_desc (k, c) VALUES (0, 0x7f);
INSERT INTO blob_desc (k, c) VALUES (0, 0x80);
SELECT c FROM blob_desc WHERE k = 0;
-->  c
--> --------
-->  0xff00
-->  0xff
-->  0x80
-->  0x7f
-->  0x01
-->  0x00ff
-->  0x0000
-->  0x00
-->  0x
SELECT c FROM blob_desc WHERE k = 0 AND c >= 0x01 ORDER BY c ASC;
-->  c
--> --------
-->  0x01
-->  0x7f
-->  0x80
-->  0xff
-->  0xff00
INSERT INTO blob_asc (k, c) VALUES (0, 0x1);
--> error: Invalid
INSERT INTO blob_asc (k, c) VALUES (0, '00');
--> error: Invalid
