-- Each driver runs these. Row 0 is written with literals, and must read back as the same values
-- that the driver binds for row 1.
CREATE TYPE place (street text, number int);

CREATE TABLE every_type (
    id int PRIMARY KEY,
    c_ascii ascii, c_bigint bigint, c_blob blob, c_boolean boolean, c_date date,
    c_decimal decimal, c_double double, c_duration duration, c_float float, c_inet inet,
    c_int int, c_smallint smallint, c_text text, c_time time, c_timestamp timestamp,
    c_timeuuid timeuuid, c_tinyint tinyint, c_uuid uuid, c_varint varint,
    c_list list<int>, c_set set<text>, c_map map<text, int>, c_tuple tuple<int, text>,
    c_place place, c_nested map<text, frozen<list<place>>>, c_vector vector<float, 3>
);

INSERT INTO every_type (
    id,
    c_ascii, c_bigint, c_blob, c_boolean, c_date,
    c_decimal, c_double, c_duration, c_float, c_inet,
    c_int, c_smallint, c_text, c_time, c_timestamp,
    c_timeuuid, c_tinyint, c_uuid, c_varint,
    c_list, c_set, c_map, c_tuple,
    c_place, c_nested, c_vector
) VALUES (
    0,
    'plain', -9223372036854775808, 0x00ff, true, '1969-12-31',
    -3.140, 0.1, 1y2mo3d4ns, 1.5, '192.0.2.1',
    2147483647, -32768, '日本語 🪁', '00:00:01.000000002', '2013-01-01 05:15:00.125Z',
    ffffffff-0000-11ee-8000-000000000001, -128, 00000000-0000-4000-8000-000000000002,
    -1000000000000000000000000000000,
    [3, 1, 3], {'a', 'b'}, {'a': 1, 'b': 2}, (1, 'one'),
    {street: 'Main', number: 7}, {'home': [{street: 'Main', number: 7}]}, [0.5, -1.0, 2.0]
);

CREATE TABLE numbers (p int, c int, PRIMARY KEY (p, c));

-- Neither write has seen the other, so both are kept.
CREATE TABLE carts (id text PRIMARY KEY, items frozen<set<text>>)
    WITH conflict_resolution = 'causal';
INSERT INTO carts (id, items) VALUES ('ann', {'milk'});
INSERT INTO carts (id, items) VALUES ('ann', {'eggs'});

CREATE TABLE web (site text PRIMARY KEY, contents family<blob>, anchor family<text>)
    WITH FAMILY contents = {'max_versions': 3, 'locality_group': 'pages'};
UPDATE web USING TIMESTAMP 1 SET anchor['home'] = 'old' WHERE site = 'a';
UPDATE web USING TIMESTAMP 2 SET anchor['home'] = 'new' WHERE site = 'a';

CREATE TABLE hits (site text PRIMARY KEY, total counter);

CREATE TABLE users (name text PRIMARY KEY, city text);
CREATE INDEX ON users (city);
