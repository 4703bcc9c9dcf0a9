SELECT k, a, t, b, yes, ti, si, i, bi, vi, writetime(t) FROM scalars;
-->  k | a     | t     | b        | yes   |   ti |     si |           i |                   bi |                             vi |     writetime(t)
--> ---+-------+-------+----------+-------+------+--------+-------------+----------------------+--------------------------------+------------------
-->  1 | plain | Grüße | 0x00ff00 | true  |  127 |  32767 |  2147483647 |  9223372036854775807 | 123456789012345678901234567890 | 1700000000000001
-->  2 |       |       | 0x       | false | -128 | -32768 | -2147483648 | -9223372036854775808 |                           -129 |               -5
-->  3 | null  | null  | null     | null  | null |   null |        null |                 null |                           null |             null
SELECT k, f, d, de, u, tu FROM scalars;
-->  k |    f |         d |                    de | u                                    | tu
--> ---+------+-----------+-----------------------+--------------------------------------+--------------------------------------
-->  1 |  1.5 |  2.25e100 | 1234567890.0987654321 | 01234567-89ab-4def-8123-456789abcdef | 13814000-1dd2-11b2-8080-808080808080
-->  2 |  NaN | -Infinity |                -0.010 | null                                 | null
-->  3 | null |      null |                  null | null                                 | null
SELECT k, ip, ts, da, tm, du FROM scalars;
-->  k | ip          | ts                       | da         | tm                 | du
--> ---+-------------+--------------------------+------------+--------------------+--------------
-->  1 | 192.0.2.1   | 2024-02-29 13:30:54.234Z | 2024-02-29 | 13:30:54.123456789 | 1y2mo3d4h5ns
-->  2 | 2001:db8::1 | 1969-12-31 23:59:59.999Z | 1969-12-31 | 00:00:00.000000000 | -1d
-->  3 | null        | null                     | null       | null               | null
SELECT comment, gc_grace_seconds, bloom_filter_fp_chance FROM system_schema.tables
  WHERE keyspace_name = '{keyspace}' AND table_name = 'scalars';
-->  comment     | gc_grace_seconds | bloom_filter_fp_chance
--> -------------+------------------+------------------------
-->  One of each |             7200 |                    0.5

SELECT p, q, a, t, b, yes, ti, si, i, bi, vi, f, d, de FROM scalar_keys;
-->  p | q | a     | t     | b        | yes   | ti |   si |      i |          bi |                             vi |    f |         d |    de
--> ---+---+-------+-------+----------+-------+----+------+--------+-------------+--------------------------------+------+-----------+-------
-->  é | 1 |       |       | 0x       | false | -7 | -300 | -70000 | -5000000000 |                           -129 | -1.5 | -Infinity | -0.01
-->  é | 1 | plain | Grüße | 0x00ff00 | true  |  7 |  300 |  70000 |  5000000000 | 123456789012345678901234567890 |  1.5 |  2.25e100 |  12.5
SELECT u, tu, ip, ts, da, tm FROM scalar_keys;
-->  u                                    | tu                                   | ip          | ts                       | da         | tm
--> --------------------------------------+--------------------------------------+-------------+--------------------------+------------+--------------------
-->  13814000-1dd2-11b2-8080-808080808080 | fe2b4360-28c6-11e2-81c1-0800200c9a66 | 2001:db8::1 | 1969-12-31 23:59:59.999Z | 1969-12-31 | 00:00:00.000000000
-->  01234567-89ab-4def-8123-456789abcdef | 13814000-1dd2-11b2-8080-808080808080 | 192.0.2.1   | 2024-02-29 13:30:54.234Z | 2024-02-29 | 13:30:54.123456789
SELECT * FROM frozen_keys;
-->  p      | down | l       | s          | m          | t           | u                                    | v
--> --------+------+---------+------------+------------+-------------+--------------------------------------+-------------
-->  [1, 2] | ab   | []      | {}         | {}         | (null, 'b') | {city: null, zip: 1, land: null}     | [0.0, 1.0]
-->  [1, 2] | a    | [3, -3] | {'x', 'y'} | {1: 'one'} | (1, 'a')    | {city: 'Oslo', zip: 150, land: null} | [0.5, -2.0]
-- A key that is made today must be the one that was stored.
SELECT count(*) FROM scalar_keys WHERE p = 'é' AND q = 1 AND (a, t, b, yes, ti, si, i, bi, vi, f, d, de, u, tu, ip, ts, da, tm) IN (
  ('plain', 'Grüße', 0x00ff00, true, 7, 300, 70000, 5000000000, 123456789012345678901234567890,
   1.5, 2.25e100, 12.5, 01234567-89ab-4def-8123-456789abcdef, 13814000-1dd2-11b2-8080-808080808080,
   '192.0.2.1', '2024-02-29 13:30:54.234Z', '2024-02-29', '13:30:54.123456789'),
  ('', '', 0x, false, -7, -300, -70000, -5000000000, -129,
   -1.5, -Infinity, -0.01, 13814000-1dd2-11b2-8080-808080808080, fe2b4360-28c6-11e2-81c1-0800200c9a66,
   '2001:db8::1', -1, '1969-12-31', '00:00:00')
);
-->  count
--> -------
-->      2
SELECT count(*) FROM frozen_keys WHERE p = [1, 2] AND (down, l, s, m, t, u, v) IN (
  ('a', [3, -3], {'x', 'y'}, {1: 'one'}, (1, 'a'), {city: 'Oslo', zip: 150}, [0.5, -2]),
  ('ab', [], {}, {}, (null, 'b'), {zip: 1}, [0, 1])
);
-->  count
--> -------
-->      2

SELECT k, l, writetime(l), s, m, writetime(m), u FROM composites;
-->  k | l               | writetime(l)              | s          | m                             | writetime(m) | u
--> ---+-----------------+---------------------------+------------+-------------------------------+--------------+-------------------------------------------
-->  1 | [0, 3, 1, 3, 4] | [200, 100, 100, 100, 300] | {'a', 'c'} | {'three': [3], 'two': [2, 2]} | [200, 100]   | {city: 'Oslo', zip: null, land: 'Norway'}
-->  2 | [9]             | [200]                     | {'new'}    | null                          | null         | {city: 'New', zip: null, land: null}
SELECT fl, fs, fm, fu FROM composites;
-->  fl     | fs         | fm                                         | fu
--> --------+------------+--------------------------------------------+---------------------------------------
-->  [2, 1] | {'x', 'y'} | {7: {city: 'Lima', zip: null, land: null}} | {city: 'Bern', zip: 3000, land: null}
-->  null   | null       | null                                       | null
SELECT t, v, vt FROM composites;
-->  t               | v                | vt
--> -----------------+------------------+----------------
-->  (1, null, true) | [0.5, -1.0, 2.0] | ['up', 'down']
-->  null            | null             | null

SELECT k, c, shared, tags, v, writetime(v), w, writetime(w) FROM deletes;
-->  k |    c | shared | tags | v     | writetime(v) | w    | writetime(w)
--> ---+------+--------+------+-------+--------------+------+--------------
-->  1 |    6 | first  | {1}  | v     |          100 | w    |          100
-->  1 |    5 | first  | {1}  | again |          300 | null |         null
-->  1 |    3 | first  | {1}  | v     |          100 | w    |          100
-->  1 |    1 | first  | {1}  | null  |         null | w    |          100
-->  4 |    1 | null   | null | null  |         null | null |         null
-->  3 | null | null   | {1}  | null  |         null | null |         null

-- The days from the write to the expiry, which are the same whenever this runs
SELECT k, v, s, (ttl(v) + to_unix_timestamp(now()) / 1000 - writetime(v) / 1000000 + 43200) / 86400 AS days FROM expiring;
-->  k | v                | s    | days
--> ---+------------------+------+------
-->  1 | for twenty years | {1}  | 7300
-->  2 | for ever         | null | null

SELECT * FROM altered;
-->  k | back | kept | spared
--> ---+------+------+--------
-->  1 | null | kept | null
-->  2 | new  | null | late

SELECT x, count(*), sum(y * 10 + z) AS keys, count(v), min(v), count(f['q']) AS versions, min(f['q']) AS least
  FROM wide GROUP BY k, x; -- unpaged
-->  x | count | keys | system.count(v) | system.min(v)                            | versions | least
--> ---+-------+------+-----------------+------------------------------------------+----------+-----------
-->  0 |   100 | 4950 |             100 | the same words in every row of the table |      100 | and these
-->  1 |   100 | 4950 |             100 | the same words in every row of the table |      100 | and these
-->  5 |   100 | 4950 |             100 | the same words in every row of the table |      100 | and these
-->  6 |   100 | 4950 |             100 | the same words in every row of the table |      100 | and these
-->  7 |   100 | 4950 |             100 | the same words in every row of the table |      100 | and these
-->  8 |   100 | 4950 |             100 | the same words in every row of the table |      100 | and these
-->  9 |   100 | 4950 |             100 | the same words in every row of the table |      100 | and these
SELECT x, y, z, v, f FROM wide WHERE k = 1 AND (x, y, z) <= (5, 0, 0) ORDER BY x DESC LIMIT 2;
-->  x | y | z | v                                        | f
--> ---+---+---+------------------------------------------+--------------------
-->  5 | 0 | 0 | the same words in every row of the table | {'q': 'and these'}
-->  1 | 9 | 9 | the same words in every row of the table | {'q': 'and these'}

SELECT k, versions(pages), versions(recent) FROM web;
-->  k | versions(pages)                          | versions(recent)
--> ---+------------------------------------------+------------------------------------------
-->  1 | {'html': [(300, 'three'), (200, 'two')]} | {'q': [(1700000000000000, 'from 2023')]}
-->  2 | null                                     | null
SELECT k, versions(links) FROM web;
-->  k | versions(links)
--> ---+---------------------------------------------------------------
-->  1 | {'a': [(200, 2), (100, 1)], 'b': [(200, 2)], 'd': [(300, 4)]}
-->  2 | {'a': [(100, 1)], 'b': [(100, 1)], 'c': [(100, 1)]}
SELECT gone FROM web;
--> error: Invalid

SELECT * FROM people;
-->  id | age | city | marks
--> ----+-----+------+------------
-->   1 |  34 | Oslo | {'art': 5}
-->   2 |  27 | Lima | {'art': 4}
-->   3 |  61 | Lima | {'art': 5}
SELECT id FROM people WHERE city = 'Oslo';
-->  id
--> ----
-->   1
SELECT id FROM people WHERE age < 40;
-->  id
--> ----
-->   1
-->   2
SELECT id FROM people WHERE marks['art'] = 5;
-->  id
--> ----
-->   1
-->   3
