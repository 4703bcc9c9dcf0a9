// The client that kubernetes.py runs inside the cluster, on Apache's gocql.
//
//	client write          writes and checks rows until it is killed, and prints a report each second
//	client verify N...    fails unless each writer's first N rows are there
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"
)

const (
	writers   = 4
	pause     = 20 * time.Millisecond
	maxFaults = 10
)

var schema = []string{
	`CREATE KEYSPACE IF NOT EXISTS checked
		WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 3}`,
	`CREATE TABLE IF NOT EXISTS checked.rows (writer int, n int, value text, PRIMARY KEY ((writer, n)))`,
}

type report struct {
	sync.Mutex
	// How many rows each writer has had acknowledged.
	Written  [writers]int `json:"written"`
	Requests int          `json:"requests"`
	Retried  int          `json:"retried"`
	Slowest  float64      `json:"slowest"`
	// The first requests that failed, or that read something else than was written.
	Faults []string `json:"faults"`
}

func value(writer, n int) string {
	return fmt.Sprintf("row %d of writer %d", n, writer)
}

func connect() (*gocql.Session, error) {
	password, err := os.ReadFile("/secrets/admin-password")
	if err != nil {
		return nil, err
	}
	cluster := gocql.NewCluster("quoit")
	cluster.Authenticator = gocql.PasswordAuthenticator{Username: "admin", Password: string(password)}
	cluster.SslOpts = &gocql.SslOptions{CaPath: "/secrets/ca.crt", EnableHostVerification: true}
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.RoundRobinHostPolicy())
	cluster.Consistency = gocql.Quorum
	cluster.DefaultIdempotence = true
	// Once, on the next host and at once, as other drivers do by default.
	cluster.RetryPolicy = &gocql.SimpleRetryPolicy{NumRetries: 1}
	return cluster.CreateSession()
}

// Runs a request, and notes how it went.
func (r *report) request(query *gocql.Query, check func(*gocql.Iter) error) bool {
	started := time.Now()
	rows := query.Iter()
	wrong := check(rows)
	err := rows.Close()
	if err == nil {
		err = wrong
	}
	r.Lock()
	defer r.Unlock()
	r.Requests++
	r.Slowest = max(r.Slowest, time.Since(started).Seconds())
	if rows.Attempts() > 1 {
		r.Retried++
	}
	if err != nil && len(r.Faults) < maxFaults {
		r.Faults = append(r.Faults, fmt.Sprintf("%s %v", time.Now().Format(time.TimeOnly), err))
	}
	return err == nil
}

func (r *report) write(session *gocql.Session, writer int) {
	for n := 0; ; time.Sleep(pause) {
		insert := "INSERT INTO checked.rows (writer, n, value) VALUES (?, ?, ?)"
		if !r.request(session.Query(insert, writer, n, value(writer, n)), func(*gocql.Iter) error { return nil }) {
			continue
		}
		for _, old := range []int{n, rand.IntN(n + 1)} {
			read := session.Query("SELECT value FROM checked.rows WHERE writer = ? AND n = ?", writer, old)
			r.request(read, func(rows *gocql.Iter) error {
				var found string
				if rows.Scan(&found); found != value(writer, old) {
					return fmt.Errorf("%s is lost: read %q", value(writer, old), found)
				}
				return nil
			})
		}
		n++
		r.Lock()
		r.Written[writer] = n
		r.Unlock()
	}
}

func write() error {
	session, err := connect()
	for ; err != nil; session, err = connect() {
		time.Sleep(250 * time.Millisecond)
	}
	for _, statement := range schema {
		if err := session.Query(statement).Exec(); err != nil {
			return err
		}
	}
	r := &report{Faults: []string{}}
	for writer := range writers {
		go r.write(session, writer)
	}
	for range time.Tick(time.Second) {
		r.Lock()
		line, _ := json.Marshal(r)
		r.Unlock()
		fmt.Println(string(line))
	}
	return nil
}

func verify(counts []string) error {
	session, err := connect()
	if err != nil {
		return err
	}
	found := map[[2]int]string{}
	rows := session.Query("SELECT writer, n, value FROM checked.rows").PageSize(500).Iter()
	var key [2]int
	var text string
	for rows.Scan(&key[0], &key[1], &text) {
		found[key] = text
	}
	if err := rows.Close(); err != nil {
		return err
	}
	for writer, text := range counts {
		count, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		for n := range count {
			if found[[2]int{writer, n}] != value(writer, n) {
				return fmt.Errorf("%s is lost", value(writer, n))
			}
		}
	}
	return nil
}

func main() {
	err := errors.New("usage: client write | verify N...")
	switch words := os.Args[1:]; {
	case len(words) == 1 && words[0] == "write":
		err = write()
	case len(words) == 1+writers && words[0] == "verify":
		err = verify(words[1:])
	}
	if err != nil {
		log.Fatal(err)
	}
}
