CREATE TYPE point (x int, "Label" text);
CREATE TABLE t (k int PRIMARY KEY, de decimal, at timestamp, m map<frozen<list<int>>, boolean>, p frozen<point>, tp tuple<blob, duration>, v vector<float, 2>);
INSERT INTO t (k) VALUES (1);

SELECT toJson((double)1e20) AS a, toJson((double)NaN) AS b, toJson((decimal)1.50) AS c, toJson((time)'1:2:3') AS d, toJson((blob)0x) AS e, toJson(at) AS f FROM t;
-->  a      | b    | c    | d                    | e    | f
--> --------+------+------+----------------------+------+------
-->  1.0E20 | null | 1.50 | "01:02:03.000000000" | "0x" | null
SELECT to_json(blobAsText(0x221f0a5c)) AS escapes, to_json(blobAsInt(0x)) AS empty FROM t;
-->  escapes        | empty
--> ----------------+-------
-->  "\"\u001F\n\\" | null

UPDATE t SET de = fromJson('1.10'), at = fromJson('"2024-02-29 13:30"'), m = fromJson('{"[2]": true, "[1, 5]": "false"}') WHERE k = fromJson('"1"');
UPDATE t SET p = from_json('{"X": 1, "\"Label\"": "\u00e9"}'), tp = from_json('["0xab", null]'), v = from_json('[1, 2.5]') WHERE k = 1;
SELECT JSON de, at, m FROM t;
-->  [json]
--> ------------------------------------------------------------------------------------
-->  {"de": 1.1, "at": "2024-02-29 13:30:00.000Z", "m": {"[1, 5]": false, "[2]": true}}
SELECT JSON p, tp, v FROM t;
-->  [json]
--> --------------------------------------------------------------------------
-->  {"p": {"x": 1, "\"Label\"": "é"}, "tp": ["0xab", null], "v": [1.0, 2.5]}

UPDATE t SET de = fromJson('{') WHERE k = 1;
--> error: FunctionFailure
UPDATE t SET p = fromJson('{"Label": "a"}') WHERE k = 1;
--> error: FunctionFailure
UPDATE t SET tp = fromJson('["0xab"]') WHERE k = 1;
--> error: FunctionFailure
UPDATE t SET v = fromJson('[1, null]') WHERE k = 1;
--> error: FunctionFailure
SELECT fromJson('1') FROM t;
--> error: Invalid
