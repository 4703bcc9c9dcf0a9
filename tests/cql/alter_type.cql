-- A change to a type reaches every type and table that uses it, and old values lack the new field.
CREATE TYPE point (x int, y int);
CREATE TYPE point (x int);
--> error: Invalid
CREATE TYPE IF NOT EXISTS point (other text);
CREATE TYPE path (stops list<frozen<point>>, "Name" text,);
CREATE TABLE t (k int, c frozen<point>, p point, r frozen<path>, s set<frozen<point>>, PRIMARY KEY (k, c));
INSERT INTO t (k, c, p, r, s) VALUES (0, {x: 1, y: 2}, {x: 3}, {stops: [{y: 4}]}, {{x: 5, y: 6}});
FLUSH {keyspace};
ALTER TYPE point ADD z int;
ALTER TYPE point RENAME x TO y AND y TO x;
INSERT INTO t (k, c, r) VALUES (0, {y: 1, x: 2, z: 0}, {stops: [{z: 7}]});
UPDATE t SET p.z = 8 WHERE k = 0 AND c = {y: 1, x: 2, z: 0};
SELECT c, p FROM t;
-->  c                     | p
--> -----------------------+--------------------------
-->  {y: 1, x: 2, z: null} | {y: 3, x: null, z: null}
-->  {y: 1, x: 2, z: 0}    | {y: null, x: null, z: 8}
SELECT r, s FROM t;
-->  r                                                 | s
--> ---------------------------------------------------+-------------------------
-->  {stops: [{y: null, x: 4, z: null}], "Name": null} | {{y: 5, x: 6, z: null}}
-->  {stops: [{y: null, x: null, z: 7}], "Name": null} | null
SELECT type_name, field_names, field_types FROM system_schema.types WHERE keyspace_name = '{keyspace}';
-->  type_name | field_names       | field_types
--> -----------+-------------------+---------------------------------
-->  path      | ['stops', 'Name'] | ['list<frozen<point>>', 'text']
-->  point     | ['y', 'x', 'z']   | ['int', 'int', 'int']
DESCRIBE TYPES;
-->  keyspace_name | type | name
--> ---------------+------+-------
-->  {keyspace}    | type | path
-->  {keyspace}    | type | point

ALTER TYPE point ADD z text;
--> error: Invalid
ALTER TYPE point ADD IF NOT EXISTS z text;
ALTER TYPE point ADD route frozen<path>;
--> error: Invalid
ALTER TYPE point RENAME x TO z;
--> error: Invalid
ALTER TYPE point RENAME w TO v;
--> error: Invalid
ALTER TYPE point RENAME IF EXISTS w TO v;
ALTER TYPE point ALTER x TYPE varint;
--> error: Invalid
ALTER TYPE nothing ADD a int;
--> error: Invalid
ALTER TYPE IF EXISTS nothing ADD a int;
ALTER TABLE t DROP p;
--> error: Invalid
ALTER TABLE t ADD loose path;
--> error: Invalid
CREATE TYPE twice (a int, a text);
--> error: Invalid
CREATE TYPE loose (a point);
--> error: Invalid
CREATE TYPE int (a int);
--> error: SyntaxError
CREATE TABLE loose (k point PRIMARY KEY);
--> error: Invalid

-- A partition key's type cannot grow.
CREATE TABLE keyed (k frozen<path> PRIMARY KEY);
ALTER TYPE point ADD w int;
--> error: Invalid
DROP TABLE keyed;

-- A dropped column does not keep its type in use.
DROP TYPE path;
--> error: Invalid
ALTER TABLE t DROP r;
SELECT type FROM system_schema.dropped_columns WHERE keyspace_name = '{keyspace}';
-->  type
--> -----------------------------------------------------------------
-->  frozen<tuple<frozen<list<frozen<tuple<int, int, int>>>>, text>>
DROP TYPE point;
--> error: Invalid
DROP TYPE path;
DROP TYPE path;
--> error: Invalid
DROP TYPE IF EXISTS path;
