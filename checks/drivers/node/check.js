// Apache's Node.js driver. test_languages.py says what it is given and what it must do.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, types } from "cassandra-driver";

const quorum = { consistency: types.consistencies.quorum };
const prepared = { ...quorum, prepare: true };
const place = { street: "Main", number: 7 };
const values = {
  c_ascii: "plain",
  c_bigint: types.Long.MIN_VALUE,
  c_blob: Buffer.from([0, 255]),
  c_boolean: true,
  c_date: types.LocalDate.fromString("1969-12-31"),
  c_decimal: types.BigDecimal.fromString("-3.140"),
  c_double: 0.1,
  c_duration: new types.Duration(14, 3, 4),
  c_float: 1.5,
  c_inet: types.InetAddress.fromString("192.0.2.1"),
  c_int: 2 ** 31 - 1,
  c_smallint: -(2 ** 15),
  c_text: "日本語 🪁",
  c_time: types.LocalTime.fromString("00:00:01.000000002"),
  c_timestamp: new Date("2013-01-01T05:15:00.125Z"),
  c_timeuuid: types.TimeUuid.fromString("ffffffff-0000-11ee-8000-000000000001"),
  c_tinyint: -128,
  c_uuid: types.Uuid.fromString("00000000-0000-4000-8000-000000000002"),
  c_varint: types.Integer.fromString(`-${10n ** 30n}`),
  c_list: [3, 1, 3],
  c_set: ["a", "b"],
  c_map: { a: 1, b: 2 },
  c_tuple: new types.Tuple(1, "one"),
  c_place: place,
  c_nested: { home: [place] },
  c_vector: new types.Vector([0.5, -1, 2], "float"),
};
const insertNumber = "INSERT INTO numbers (p, c) VALUES (?, ?)";

async function roundTrip(client) {
  for (const [column, value] of Object.entries(values)) {
    await client.execute(`INSERT INTO every_type (id, ${column}) VALUES (1, ?)`, [value], prepared);
  }
  // Equal values of the driver's classes may differ inside.
  const shown = (value) => [String(value), JSON.stringify(value)];
  for (const id of [0, 1]) {
    const result = await client.execute("SELECT * FROM every_type WHERE id = ?", [id], prepared);
    assert.equal(result.columns.length, Object.keys(values).length + 1);
    for (const [column, value] of Object.entries(values)) {
      assert.deepEqual(shown(result.first()[column]), shown(value));
    }
  }
}

async function page(client) {
  const numbers = [...Array(100).keys()];
  for (const number of numbers) {
    await client.execute(insertNumber, [0, number], prepared);
  }
  const options = { ...prepared, fetchSize: 7 };
  const result = await client.execute("SELECT c FROM numbers WHERE p = 0", [], options);
  assert.equal(result.rows.length, 7);
  const found = [];
  for await (const row of result) {
    found.push(row.c);
  }
  assert.deepEqual(found, numbers);
}

async function one(cql, bound = []) {
  return (await client.execute(cql, bound, prepared)).first();
}

async function kindsOfTable(client) {
  assert.ok((await client.metadata.getTable(keyspace, "web")).columnsByName.anchor);
  assert.equal((await client.metadata.getTable(keyspace, "users")).indexes[0].target, "city");

  const readCart = "SELECT siblings(items) AS all, context() AS seen FROM carts WHERE id = 'ann'";
  const { all, seen } = await one(readCart);
  assert.deepEqual(all, [["eggs"], ["milk"]]);
  await one("UPDATE carts USING CONTEXT ? SET items = ? WHERE id = 'ann'", [seen, all.flat()]);
  assert.deepEqual((await one(readCart)).all, [["eggs", "milk"]]);

  const readPage = "SELECT anchor, versions(anchor[?]) AS history FROM web WHERE site = 'a'";
  const { anchor, history } = await one(readPage, ["home"]);
  assert.deepEqual(anchor, { home: "new" });
  assert.deepEqual(history.map(String), ["(2,new)", "(1,old)"]);

  await one("UPDATE hits SET total = total + ? WHERE site = 'a'", [5]);
  assert.equal((await one("SELECT total FROM hits WHERE site = 'a'")).total.toNumber(), 5);

  const claim = "INSERT INTO users (name, city) VALUES ('ann', ?) IF NOT EXISTS";
  assert.ok((await client.execute(claim, ["Oslo"], prepared)).wasApplied());
  assert.equal((await one(claim, ["Rome"])).city, "Oslo");
}

async function followNodes(client) {
  let key = 0;
  for await (const line of createInterface({ input: process.stdin })) {
    const answered = new Set();
    for (const least = key + 20; answered.size < Number(line) || key < least; await sleep(10)) {
      key += 1;
      await client.execute(insertNumber, [key, -key], prepared);
      assert.equal((await one("SELECT c FROM numbers WHERE p = ?", [key])).c, -key);
      for (let turn = 0; turn < 3; turn++) {
        answered.add(String((await one("SELECT host_id FROM system.local")).host_id));
      }
    }
    console.log("ok");
  }
}

const [host, port, keyspace, schema] = process.argv.slice(2);
const client = new Client({
  contactPoints: [`${host}:${port}`],
  localDataCenter: "datacenter1",
  keyspace,
  credentials: { username: process.env.QUOIT_USER, password: process.env.QUOIT_PASSWORD },
  sslOptions: { ca: readFileSync(process.env.QUOIT_TLS_CA), rejectUnauthorized: true },
});
try {
  for (const cql of readFileSync(schema, "utf8").split(";").slice(0, -1)) {
    await client.execute(cql, [], quorum);
  }
  await roundTrip(client);
  await page(client);
  await kindsOfTable(client);
  await followNodes(client);
} finally {
  await client.shutdown();
}
