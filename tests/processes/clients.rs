//! How `shell`, `admin`, `import` and `bench` get in, and what they say when they cannot.

use std::fs;
use std::net::TcpListener;

use crate::cluster::{Cluster, create_keyspace, numbers};
use crate::support::{ADMIN_PASSWORD, Process, quoit, wait_until, write_secrets};

const ANN: &str = "CREATE ROLE ann WITH PASSWORD = 'it''s; hers' AND LOGIN = true";

#[tokio::test]
async fn each_command_logs_in_and_each_failure_names_its_cure() {
    let (mut secure, mut open) = (Cluster::secured(1), Cluster::new(1));
    tokio::join!(secure.start_all(), open.start_all());
    failures_name_their_cure(&secure, &open).await;
    the_shell_copies_and_changes_its_role(&secure).await;
    import_keeps_the_two_sides_apart(&secure, &open).await;

    // The flags may follow an operation, and a file comes before the environment.
    let mut admin = secure.tool("admin");
    admin.args(["status", "--password-file"]).arg(secure.path("admin-password"));
    Process::spawn(admin.env("QUOIT_PASSWORD", "wrong")).success().await;
    Process::spawn(secure.tool("bench").args(["--rows", "10"])).success().await;
}

async fn failures_name_their_cure(secure: &Cluster, open: &Cluster) {
    let stranger = tempfile::tempdir().unwrap();
    write_secrets(stranger.path());
    let path = |path: std::path::PathBuf| path.to_str().unwrap().to_owned();
    let (other, key) = (path(stranger.path().join("ca.crt")), path(secure.path("ca.key")));
    for (variable, value, words) in [
        ("QUOIT_USER", None, ["needs a login", "--user"]),
        ("QUOIT_PASSWORD", None, ["QUOIT_PASSWORD", "--password-file"]),
        ("QUOIT_PASSWORD", Some("wrong"), ["login was refused", "password"]),
        ("QUOIT_TLS_CA", None, ["speaks only TLS", "--tls-ca"]),
        ("QUOIT_TLS_CA", Some(&*other), ["unknown issuer", "--tls-ca"]),
        ("QUOIT_TLS_CA", Some(&*key), ["holds no certificate", "ca.key"]),
        ("QUOIT_TLS_NAME", Some("db.example.com"), ["not for db.example.com", "localhost"]),
    ] {
        let mut shell = secure.tool("shell");
        match value {
            Some(value) => shell.env(variable, value),
            None => shell.env_remove(variable),
        };
        Process::spawn(&mut shell).fails_saying(&words).await;
    }
    Process::spawn(open.tool("shell").args(["--tls-ca", &other]))
        .fails_saying(&["not speak TLS", "Leave out --tls"])
        .await;

    let mut shell = secure.tool("shell");
    shell.env_remove("QUOIT_TLS_CA").env("SSL_CERT_FILE", secure.path("ca.crt"));
    Process::spawn(shell.args(["--tls", "--tls-name", "localhost"])).success().await;
}

async fn the_shell_copies_and_changes_its_role(secure: &Cluster) {
    let shell =
        |script: &str| Process::with_input(secure.tool("shell").args(["-e", script]), "7\n");
    let table = "USE test; CREATE TABLE t (k int PRIMARY KEY); COPY t FROM STDIN";
    let grant = "GRANT SELECT ON TABLE t TO ann";
    shell(&format!("{}; {table}; {ANN}; {grant}", create_keyspace(1))).success().await;

    shell("USE test; LOGIN Ann 'it''s; hers'\n COPY t TO STDOUT; TRUNCATE t")
        .fails_saying(&["7", "Unauthorized", "ann"])
        .await;
    shell("LOGIN ann 'his'").fails_saying(&["login was refused"]).await;
    shell("LOGIN ann hers").fails_saying(&["single quotes"]).await;
}

async fn import_keeps_the_two_sides_apart(secure: &Cluster, open: &Cluster) {
    fs::write(secure.path("ann"), "it's; hers\r\n").unwrap();
    let import = |flags: &[&str]| {
        let mut import = open.tool("import");
        import.env("QUOIT_USER", "admin").env("QUOIT_PASSWORD", ADMIN_PASSWORD);
        import.args(["test", "--settle-ms", "10", "--from", &secure.host(0)]).args(flags);
        Process::spawn(import.current_dir(secure.path("")))
    };
    import(&[]).fails_saying(&["the source", "--from-tls-ca"]).await;
    import(&["--from-tls-ca", "ca.crt"]).fails_saying(&["needs a login", "--from-user"]).await;
    import(&["--from-tls-ca", "ca.crt", "--from-user", "ann", "--from-password-file", "ann"])
        .success()
        .await;
    assert_eq!(numbers(&mut open.client(0).await, "SELECT k FROM test.t").await, [7]);

    let mut back = secure.tool("import");
    back.args(["test", "--verify", "--settle-ms", "10", "--from", &open.host(0)]);
    Process::spawn(&mut back).success().await;
}

#[tokio::test]
async fn a_password_is_not_sent_in_clear_beyond_loopback() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    // That is no loopback address, and yet it leads to the listener.
    let mut shell = quoit(&["shell", "--host", "0.0.0.0", "--port", &port, "--user", "ann"]);
    Process::spawn(shell.env("QUOIT_PASSWORD", "hers"))
        .fails_saying(&["in clear", "--tls-ca", "--allow-clear-password"])
        .await;
    assert!(listener.accept().is_err());

    let _shell = Process::spawn(shell.arg("--allow-clear-password"));
    wait_until("it connects", async || listener.accept().is_ok()).await;
}
