//! TLS on the ports for clients. curl judges the certificates.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use rcgen::{CertificateParams, KeyPair, date_time_ymd};

use crate::cluster::{Cluster, create_keyspace, rows};
use crate::support::{ADMIN_PASSWORD, Process, wait_until, write_secrets};
use crate::wire::{ERROR, STARTUP, Wire, frame};

const EXPIRY: &str = "\nquoit_certificate_expiry_timestamp_seconds ";

/// The body, or `None` if node 0's certificate is not trusted for that host.
fn get(cluster: &Cluster, trusted: &str, host: &str, path: &str) -> Option<String> {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--noproxy", "*", "--user", &format!("admin:{ADMIN_PASSWORD}")]);
    curl.args(["--connect-to", &format!("::{}:9080", cluster.host(0))]);
    curl.arg("--cacert").arg(cluster.path(trusted)).arg(format!("https://{host}{path}"));
    let done = curl.output().unwrap();
    assert!(matches!(done.status.code(), Some(0 | 60)), "{done:?}");
    done.status.success().then(|| String::from_utf8(done.stdout).unwrap())
}

/// Writes `tls.crt` and `tls.key` in a new directory, and gives the expiry.
fn write_pair(cluster: &Cluster, dir: &str, last_year: i32) -> i64 {
    let (key, dir) = (KeyPair::generate().unwrap(), cluster.path(dir));
    let mut params = CertificateParams::new(["db.example".into()]).unwrap();
    params.not_after = date_time_ymd(last_year, 12, 31);
    fs::create_dir(&dir).unwrap();
    fs::write(dir.join("tls.crt"), params.self_signed(&key).unwrap().pem()).unwrap();
    fs::write(dir.join("tls.key"), key.serialize_pem()).unwrap();
    params.not_after.unix_timestamp()
}

fn with_pair(cluster: &Cluster, certificate: &str, key: &str) -> Process {
    let (certificate, key) = (cluster.path(certificate), cluster.path(key));
    let mut command = cluster.command(0);
    Process::spawn(command.arg("--tls-cert").arg(certificate).arg("--tls-key").arg(key))
}

#[tokio::test]
async fn a_given_certificate_is_replaced_only_by_a_whole_pair() {
    let cluster = Cluster::with_accounts(1);
    let expiries = [write_pair(&cluster, "old", 2100), write_pair(&cluster, "new", 2101)];
    // As Kubernetes does.
    let turn = |link: &str, dir: &str| {
        symlink(cluster.path(dir), cluster.path("next")).unwrap();
        fs::rename(cluster.path("next"), cluster.path(link)).unwrap();
    };
    ["crt", "key"].iter().for_each(|link| turn(link, "old"));
    let mut node = with_pair(&cluster, "crt/tls.crt", "key/tls.key");
    node.ready().await;
    let metrics = |dir| get(&cluster, &format!("{dir}/tls.crt"), "db.example", "/metrics");

    turn("crt", "new");
    wait_until("it warns", async || node.output().contains("not the certificate's")).await;
    assert!(metrics("old").unwrap().contains(&format!("{EXPIRY}{}\n", expiries[0])));
    assert_eq!(metrics("new"), None);

    turn("key", "new");
    wait_until("it reloads", async || node.output().contains("reloaded the TLS")).await;
    assert!(metrics("new").unwrap().contains(&format!("{EXPIRY}{}\n", expiries[1])));
    assert_eq!(metrics("old"), None);
}

#[tokio::test]
async fn a_node_issues_its_own_certificate_and_speaks_nothing_but_tls() {
    let cluster = Cluster::secured(1);
    // While one authority replaces another, the file has both.
    let other = tempfile::tempdir().unwrap();
    write_secrets(other.path());
    let both =
        [other.path().join("ca.crt"), cluster.path("ca.crt")].map(|it| fs::read(it).unwrap());
    fs::write(cluster.path("both.crt"), both.concat()).unwrap();
    let mut command = cluster.command(0);
    command.args(["--http-hosts", "db.example", "--tls-names", "192.0.2.7,*.pods.example"]);
    let mut node = Process::spawn(command.arg("--tls-ca-cert").arg(cluster.path("both.crt")));
    node.ready().await;
    for host in [&cluster.host(0), "localhost", "db.example", "192.0.2.7", "a.pods.example"] {
        assert!(get(&cluster, "ca.crt", host, "/readyz").unwrap().contains("ready"), "{host}");
    }
    assert_eq!(get(&cluster, "ca.crt", "other.example", "/readyz"), None);

    // More than the sockets hold, in each direction.
    let (session, large) = (cluster.driver().await, "x".repeat(3 << 20));
    for statement in [&create_keyspace(1), "CREATE TABLE test.t (k int PRIMARY KEY, v text)"] {
        session.query_unpaged(statement, ()).await.unwrap();
    }
    session.query_unpaged("INSERT INTO test.t (k, v) VALUES (1, ?)", (&large,)).await.unwrap();
    let read = session.query_unpaged("SELECT v FROM test.t WHERE k = 1", ()).await.unwrap();
    assert!(rows::<(String,)>(read)[0].0 == large);
    let row = get(&cluster, "ca.crt", "db.example", "/v1/keyspaces/test/tables/t/rows/1").unwrap();
    assert!(row.len() > large.len() && row.ends_with('}'));

    let mut wire = Wire::connect(cluster.address(0)).await;
    wire.send(&frame(5, STARTUP, b"\0\0")).await;
    let reply = wire.receive().await.unwrap();
    assert_eq!((reply.stream, reply.opcode), (5, ERROR));
    assert!(String::from_utf8_lossy(&reply.body).contains("speaks only TLS"));
    let url = format!("http://{}:9080/healthz", cluster.host(0));
    let plain = Process::spawn(Command::new("curl").args(["--silent", "--noproxy", "*", &url]));
    assert!(plain.success().await.contains("use https://"));
}

#[tokio::test]
async fn files_that_cannot_serve_stop_the_start() {
    let cluster = Cluster::with_accounts(1);
    write_pair(&cluster, "good", 2100);
    write_pair(&cluster, "expired", 2020);
    for (certificate, key, cause) in [
        ("good/tls.crt", "expired/tls.key", "not the certificate's"),
        ("expired/tls.crt", "expired/tls.key", "expired on Dec 31"),
        ("good/tls.key", "good/tls.crt", "not a certificate"),
        ("good/tls.crt", "good/tls.crt", "not a private key"),
        ("good/tls.crt", "absent", "cannot read"),
    ] {
        with_pair(&cluster, certificate, key).fails_saying(&[certificate, cause]).await;
    }
    for (certificate, key, cause) in [
        ("ca.crt", "good/tls.key", "not the certificate's"),
        ("good/tls.crt", "good/tls.key", "not an authority's"),
    ] {
        let mut command = cluster.command(0);
        command.arg("--tls-ca-cert").arg(cluster.path(certificate));
        command.arg("--tls-ca-key").arg(cluster.path(key));
        Process::spawn(&mut command).fails_saying(&[certificate, cause]).await;
    }
}
