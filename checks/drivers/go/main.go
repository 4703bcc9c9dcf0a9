// Apache's gocql. test_languages.py says what it is given and what it must do.
package main

import (
	"bufio"
	"fmt"
	"log"
	"math"
	"math/big"
	"net"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
	"gopkg.in/inf.v0"
)

const insertNumber = "INSERT INTO numbers (p, c) VALUES (?, ?)"

type place struct {
	Street string `cql:"street"`
	Number int    `cql:"number"`
}

func values() map[string]any {
	home := place{"Main", 7}
	return map[string]any{
		"c_ascii":     "plain",
		"c_bigint":    int64(math.MinInt64),
		"c_blob":      []byte{0, 255},
		"c_boolean":   true,
		"c_date":      time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC),
		"c_decimal":   *inf.NewDec(-3140, 3),
		"c_double":    0.1,
		"c_duration":  gocql.Duration{Months: 14, Days: 3, Nanoseconds: 4},
		"c_float":     float32(1.5),
		"c_inet":      net.IP{192, 0, 2, 1},
		"c_int":       int32(math.MaxInt32),
		"c_smallint":  int16(math.MinInt16),
		"c_text":      "日本語 🪁",
		"c_time":      time.Second + 2,
		"c_timestamp": time.Date(2013, 1, 1, 5, 15, 0, 125_000_000, time.UTC),
		"c_timeuuid":  must(gocql.ParseUUID("ffffffff-0000-11ee-8000-000000000001")),
		"c_tinyint":   int8(math.MinInt8),
		"c_uuid":      must(gocql.ParseUUID("00000000-0000-4000-8000-000000000002")),
		"c_varint":    *new(big.Int).Mul(big.NewInt(-1e15), big.NewInt(1e15)),
		"c_list":      []int{3, 1, 3},
		"c_set":       []string{"a", "b"},
		"c_map":       map[string]int{"a": 1, "b": 2},
		"c_place":     home,
		"c_nested":    map[string][]place{"home": {home}},
		"c_vector":    []float32{0.5, -1, 2},
	}
}

func roundTrip(session *gocql.Session) {
	read := func(column string, id int, into ...any) {
		check(session.Query("SELECT "+column+" FROM every_type WHERE id = ?", id).Scan(into...))
	}
	// gocql takes and gives a tuple as its fields.
	check(session.Query("INSERT INTO every_type (id, c_tuple) VALUES (1, (?, ?))", 1, "one").Exec())
	for column, value := range values() {
		check(session.Query("INSERT INTO every_type (id, "+column+") VALUES (1, ?)", value).Exec())
	}
	for id := range 2 {
		for column, value := range values() {
			found := reflect.New(reflect.TypeOf(value))
			read(column, id, found.Interface())
			expect(column, found.Elem().Interface(), value)
		}
		var number int
		var word string
		read("c_tuple", id, &number, &word)
		expect("c_tuple", []any{number, word}, []any{1, "one"})
	}
}

func page(session *gocql.Session) {
	var written, found []int
	for number := range 100 {
		check(session.Query(insertNumber, 0, number).Exec())
		written = append(written, number)
	}
	rows := session.Query("SELECT c FROM numbers WHERE p = 0").PageSize(7).Iter()
	expect("the first page", rows.NumRows(), 7)
	for number := 0; rows.Scan(&number); {
		found = append(found, number)
	}
	check(rows.Close())
	expect("all pages", found, written)
}

func kindsOfTable(session *gocql.Session, keyspace string) {
	// The driver reads the schema again a moment after it hears of a change.
	tables := must(session.KeyspaceMetadata(keyspace)).Tables
	for tries := 0; tables["web"] == nil && tries < 300; tries++ {
		time.Sleep(100 * time.Millisecond)
		tables = must(session.KeyspaceMetadata(keyspace)).Tables
	}
	expect("a family's type", tables["web"].Columns["anchor"].Type.Type(), gocql.TypeMap)

	var siblings [][]string
	var context []byte
	readCart := "SELECT siblings(items), context() FROM carts WHERE id = 'ann'"
	check(session.Query(readCart).Scan(&siblings, &context))
	expect("siblings", siblings, [][]string{{"eggs"}, {"milk"}})
	both := []string{"eggs", "milk"}
	check(session.Query("UPDATE carts USING CONTEXT ? SET items = ? WHERE id = 'ann'", context, both).Exec())
	check(session.Query(readCart).Scan(&siblings, &context))
	expect("merged siblings", siblings, [][]string{both})

	type version struct {
		Timestamp int64
		Value     string
	}
	var anchors map[string]string
	var history []version
	readPage := "SELECT anchor, versions(anchor[?]) FROM web WHERE site = 'a'"
	check(session.Query(readPage, "home").Scan(&anchors, &history))
	expect("a family", anchors, map[string]string{"home": "new"})
	expect("versions", history, []version{{2, "new"}, {1, "old"}})

	var total int
	check(session.Query("UPDATE hits SET total = total + ? WHERE site = 'a'", 5).Exec())
	check(session.Query("SELECT total FROM hits WHERE site = 'a'").Scan(&total))
	expect("a counter", total, 5)

	claim, found := "INSERT INTO users (name, city) VALUES ('ann', ?) IF NOT EXISTS", map[string]any{}
	expect("the first claim", must(session.Query(claim, "Oslo").MapScanCAS(found)), true)
	expect("the second claim", must(session.Query(claim, "Rome").MapScanCAS(found)), false)
	expect("the row that was there", found["city"], "Oslo")
}

func followNodes(session *gocql.Session) {
	key := 0
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("ok") {
		nodes, answered := must(strconv.Atoi(lines.Text())), map[gocql.UUID]bool{}
		for least := key + 20; len(answered) < nodes || key < least; {
			key++
			var found int
			var node gocql.UUID
			check(session.Query(insertNumber, key, -key).Exec())
			check(session.Query("SELECT c FROM numbers WHERE p = ?", key).Scan(&found))
			expect("a number", found, -key)
			for range 3 {
				check(session.Query("SELECT host_id FROM system.local").Scan(&node))
				answered[node] = true
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func main() {
	cluster := gocql.NewCluster(os.Args[1])
	cluster.Port = must(strconv.Atoi(os.Args[2]))
	cluster.Authenticator = gocql.PasswordAuthenticator{
		Username: os.Getenv("QUOIT_USER"),
		Password: os.Getenv("QUOIT_PASSWORD"),
	}
	cluster.SslOpts = &gocql.SslOptions{CaPath: os.Getenv("QUOIT_TLS_CA"), EnableHostVerification: true}
	cluster.Keyspace = os.Args[3]
	session := must(cluster.CreateSession())
	defer session.Close()
	statements := strings.Split(string(must(os.ReadFile(os.Args[4]))), ";")
	for _, cql := range statements[:len(statements)-1] {
		check(session.Query(cql).Exec())
	}
	roundTrip(session)
	page(session)
	kindsOfTable(session, cluster.Keyspace)
	followNodes(session)
}

func expect(what string, found, wanted any) {
	if !reflect.DeepEqual(found, wanted) {
		log.Panicf("%s: found %v, wanted %v", what, found, wanted)
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
