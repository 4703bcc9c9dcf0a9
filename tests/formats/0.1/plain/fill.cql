-- Tables that can be written at ANY, so that a hint can be a write's only copy.

CREATE TABLE scalars (
  k int PRIMARY KEY, a ascii, t text, b blob, yes boolean, ti tinyint, si smallint, i int, bi bigint, vi varint,
  f float, d double, de decimal, u uuid, tu timeuuid, ip inet, ts timestamp, da date, tm time, du duration
) WITH comment = 'One of each' AND gc_grace_seconds = 7200 AND bloom_filter_fp_chance = 0.5;
INSERT INTO scalars (k, a, t, b, yes, ti, si, i, bi, vi, f, d, de, u, tu, ip, ts, da, tm, du) VALUES (
  1, 'plain', 'Grüße', 0x00ff00, true, 127, 32767, 2147483647, 9223372036854775807, 123456789012345678901234567890,
  1.5, 2.25e100, 1234567890.0987654321, 01234567-89ab-4def-8123-456789abcdef, 13814000-1dd2-11b2-8080-808080808080,
  '192.0.2.1', '2024-02-29 13:30:54.234Z', '2024-02-29', '13:30:54.123456789', 1y2mo3d4h5ns
) USING TIMESTAMP 1700000000000001;
INSERT INTO scalars (k, a, t, b, yes, ti, si, i, bi, vi, f, d, de, ip, ts, da, tm, du) VALUES (
  2, '', '', 0x, false, -128, -32768, -2147483648, -9223372036854775808, -129,
  NaN, -Infinity, -0.010, '2001:db8::1', -1, '1969-12-31', '00:00:00', -1d
) USING TIMESTAMP -5;
INSERT INTO scalars (k) VALUES (3);

-- In a key, each type has a second form, which sorts as bytes.
CREATE TYPE place (city text, zip int);
CREATE TABLE scalar_keys (
  p text, q int, a ascii, t text, b blob, yes boolean, ti tinyint, si smallint, i int, bi bigint, vi varint,
  f float, d double, de decimal, u uuid, tu timeuuid, ip inet, ts timestamp, da date, tm time,
  PRIMARY KEY ((p, q), a, t, b, yes, ti, si, i, bi, vi, f, d, de, u, tu, ip, ts, da, tm)
);
INSERT INTO scalar_keys (p, q, a, t, b, yes, ti, si, i, bi, vi, f, d, de, u, tu, ip, ts, da, tm) VALUES (
  'é', 1, 'plain', 'Grüße', 0x00ff00, true, 7, 300, 70000, 5000000000, 123456789012345678901234567890,
  1.5, 2.25e100, 12.5, 01234567-89ab-4def-8123-456789abcdef, 13814000-1dd2-11b2-8080-808080808080,
  '192.0.2.1', '2024-02-29 13:30:54.234Z', '2024-02-29', '13:30:54.123456789'
);
INSERT INTO scalar_keys (p, q, a, t, b, yes, ti, si, i, bi, vi, f, d, de, u, tu, ip, ts, da, tm) VALUES (
  'é', 1, '', '', 0x, false, -7, -300, -70000, -5000000000, -129,
  -1.5, -Infinity, -0.01, 13814000-1dd2-11b2-8080-808080808080, fe2b4360-28c6-11e2-81c1-0800200c9a66,
  '2001:db8::1', -1, '1969-12-31', '00:00:00'
);
CREATE TABLE frozen_keys (
  p frozen<list<int>>, down text, l frozen<list<int>>, s frozen<set<text>>, m frozen<map<int, text>>,
  t tuple<int, text>, u frozen<place>, v vector<float, 2>,
  PRIMARY KEY (p, down, l, s, m, t, u, v)
) WITH CLUSTERING ORDER BY (down DESC, l ASC, s DESC, m ASC, t DESC, u ASC, v ASC);
INSERT INTO frozen_keys (p, down, l, s, m, t, u, v)
  VALUES ([1, 2], 'a', [3, -3], {'x', 'y'}, {1: 'one'}, (1, 'a'), {city: 'Oslo', zip: 150}, [0.5, -2]);
INSERT INTO frozen_keys (p, down, l, s, m, t, u, v) VALUES ([1, 2], 'ab', [], {}, {}, (null, 'b'), {zip: 1}, [0, 1]);

CREATE TABLE composites (
  k int PRIMARY KEY, l list<int>, s set<text>, m map<text, frozen<list<int>>>, u place,
  fl frozen<list<int>>, fs frozen<set<text>>, fm frozen<map<int, frozen<place>>>, fu frozen<place>,
  t tuple<int, text, boolean>, v vector<float, 3>, vt vector<text, 2>
);
INSERT INTO composites (k, l, s, m, u, fl, fs, fm, fu, t, v, vt) VALUES (
  1, [3, 1, 3], {'a', 'b', 'c'}, {'one': [1], 'two': [2, 2]}, {city: 'Oslo', zip: 150},
  [2, 1], {'x', 'y'}, {7: {city: 'Lima'}}, {city: 'Bern', zip: 3000}, (1, null, true), [0.5, -1, 2], ['up', 'down']
) USING TIMESTAMP 100;
INSERT INTO composites (k, l, s, m, u) VALUES (2, [1], {'old'}, {'old': [0]}, {city: 'Old', zip: 0}) USING TIMESTAMP 100;

CREATE TABLE deletes (k int, c int, shared text STATIC, tags set<int> STATIC, v text, w text, PRIMARY KEY (k, c))
  WITH CLUSTERING ORDER BY (c DESC);
UPDATE deletes USING TIMESTAMP 100 SET shared = 'first', tags = {1}, v = 'v', w = 'w'
  WHERE k IN (1, 2, 3) AND c IN (1, 2, 3, 4, 5, 6, 7, 8);
INSERT INTO deletes (k, c, v) VALUES (4, 1, 'v') USING TIMESTAMP 100;

-- Twenty years is the longest TTL.
CREATE TABLE expiring (k int PRIMARY KEY, v text, s set<int>) WITH default_time_to_live = 630720000;
INSERT INTO expiring (k, v, s) VALUES (1, 'for twenty years', {1});
INSERT INTO expiring (k, v) VALUES (2, 'for ever') USING TTL 0;
INSERT INTO expiring (k, v) VALUES (3, 'replaced') USING TTL 0;

CREATE TABLE altered (id int PRIMARY KEY, kept text, gone text, back text, spared text) WITH sync = 'periodic';
INSERT INTO altered (id, kept, gone, back, spared) VALUES (1, 'kept', 'gone', 'old', 'early') USING TIMESTAMP 100;
INSERT INTO altered (id, spared) VALUES (2, 'late') USING TIMESTAMP 300;

-- A thousand rows fill several blocks: compressed ones for v, and plain ones for the family.
CREATE TABLE wide (k int, x int, y int, z int, v text, f family<text>, PRIMARY KEY (k, x, y, z))
  WITH FAMILY f = {'compression': 'none'};
UPDATE wide USING TIMESTAMP 100 SET v = 'the same words in every row of the table', f['q'] = 'and these'
  WHERE k = 1 AND x IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9) AND y IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
  AND z IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9);

CREATE TABLE web (k int PRIMARY KEY, pages family<text>, links family<int>, recent family<text>, gone family<text>)
  WITH FAMILY pages = {'max_versions': 2, 'locality_group': 'pages', 'compression': 9}
  AND FAMILY recent = {'max_age': '18250d'};
UPDATE web USING TIMESTAMP 100
  SET pages = {'html': 'one'}, links = {'a': 1, 'b': 1, 'c': 1}, recent = {'q': 'from 1970'}, gone = {'q': 'gone'}
  WHERE k IN (1, 2);
UPDATE web USING TIMESTAMP 200 SET pages['html'] = 'two', links = {'a': 2, 'b': 2} WHERE k = 1;

CREATE TABLE people (id int PRIMARY KEY, city text, age int, marks map<text, int>);
CREATE INDEX ON people (city);
CREATE INDEX ON people (age) USING 'sai';
CREATE INDEX ON people (entries(marks));
INSERT INTO people (id, city, age, marks) VALUES (1, 'Oslo', 34, {'art': 5});
INSERT INTO people (id, city, age, marks) VALUES (2, 'Oslo', -1, {'art': 4});
