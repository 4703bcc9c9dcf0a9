CREATE TABLE t (k int, c text, "V" int, l list<int>, s set<int> STATIC, PRIMARY KEY (k, c));
INSERT INTO t JSON '{"k": 1, "C": "a", "\"V\"": 1, "l": [2, 1], "s": [2, 1]}';
SELECT * FROM t;
-->  k | c | s      | V | l
--> ---+---+--------+---+--------
-->  1 | a | {1, 2} | 1 | [2, 1]

-- What is left out stays with DEFAULT UNSET, and is otherwise deleted.
INSERT INTO t JSON '{"k": 1, "c": "a", "\"V\"": null, "l": [3]}' DEFAULT UNSET;
SELECT * FROM t;
-->  k | c | s      |    V | l
--> ---+---+--------+------+-----
-->  1 | a | {1, 2} | null | [3]
INSERT INTO t JSON '{"k": 1, "c": "a", "\"V\"": 2}' DEFAULT NULL;
INSERT INTO t JSON '{"k": 2, "c": "", "\"V\"": 3}' USING TIMESTAMP 4;
SELECT k, c, "V", l, s FROM t;
-->  k | c | V | l    | s
--> ---+---+---+------+------
-->  1 | a | 2 | null | null
-->  2 |   | 3 | null | null
SELECT writetime("V") FROM t WHERE k = 2;
-->  writetime(V)
--> --------------
-->             4

INSERT INTO t JSON '{"k": 1, "s": [1]}';
--> error: Invalid
INSERT INTO t JSON '{"c": "a"}' DEFAULT UNSET;
--> error: Invalid
INSERT INTO t JSON '{"k": 1, "c": "a", "v": 1}';
--> error: Invalid
INSERT INTO t JSON 'null';
--> error: Invalid
INSERT INTO t JSON 1;
--> error: SyntaxError
