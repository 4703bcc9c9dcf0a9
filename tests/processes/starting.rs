//! A start that cannot work stops with a message that says what to do.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;

use crate::cluster::{CLUSTER_PORT, Cluster};
use crate::support::Process;

#[tokio::test]
async fn a_busy_cql_port() {
    let cluster = Cluster::new(1);
    let _taken = TcpListener::bind(cluster.address(0)).unwrap();
    let address = cluster.address(0).to_string();
    Process::spawn(&mut cluster.command(0)).fails_saying(&[&address, "in use", "--port"]).await;
}

#[tokio::test]
async fn a_busy_cluster_port() {
    let cluster = Cluster::new(1);
    let address = format!("{}:{CLUSTER_PORT}", cluster.host(0));
    let _taken = UdpSocket::bind(&address).unwrap();
    let node = Process::spawn(&mut cluster.command(0));
    node.fails_saying(&[&address, "in use", "--cluster-port"]).await;
}

#[tokio::test]
async fn an_unwritable_data_directory() {
    let cluster = Cluster::new(1);
    // Permissions would not stop root.
    fs::write(cluster.path("file"), "").unwrap();
    let node = Process::spawn(cluster.command(0).arg("--data-dir").arg(cluster.path("file/data")));
    node.fails_saying(&["cannot write", "file/data", "--data-dir"]).await;
}

#[tokio::test]
async fn a_data_directory_is_private_and_locked() {
    let (mut holder, other) = (Cluster::new(1), Cluster::new(1));
    holder.start_all().await;
    let snapshots = holder.path("snapshots");
    fs::create_dir(&snapshots).unwrap();
    holder.admin(&["snapshot", "--to", &format!("file://{}", snapshots.display())]).success().await;
    for directory in [holder.data_dir(0), snapshots] {
        let mode = |entry: fs::DirEntry| entry.metadata().unwrap().permissions().mode() & 0o077;
        let modes = fs::read_dir(directory).unwrap().map(|entry| mode(entry.unwrap()));
        assert_eq!(modes.max(), Some(0), "other users could read around the accounts");
    }
    let node = Process::spawn(other.command(0).arg("--data-dir").arg(holder.data_dir(0)));
    node.fails_saying(&["another node is using", "--data-dir"]).await;
    holder.settle().await;
}

#[tokio::test]
async fn another_clusters_data() {
    let (mut ours, mut theirs) = (Cluster::new(1), Cluster::new(1));
    tokio::join!(ours.start_all(), theirs.start_all());
    ours.kill(&[0]);
    let node = Process::spawn(ours.command(0).args(["--seeds", &theirs.host(0)]));
    node.fails_saying(&["belongs to cluster", "--seeds", "--data-dir"]).await;
    // Neither has come to harm.
    theirs.settle().await;
    ours.start_all().await;
}

#[tokio::test]
async fn data_whose_metadata_is_lost() {
    let mut cluster = Cluster::new(1);
    cluster.start_all().await;
    cluster.kill(&[0]);
    let dir = cluster.data_dir(0);
    fs::write(dir.join("tables/00000001.sst"), "rows").unwrap();
    fs::remove_file(dir.join("metadata/charter")).unwrap();
    Process::spawn(&mut cluster.command(0)).fails_saying(&["holds data", "put them back"]).await;
}

#[tokio::test]
async fn a_wrong_secret() {
    let cluster = Cluster::new(1);
    let spawn = |node, secret: &str| {
        let file = cluster.path(secret);
        fs::write(&file, secret.repeat(8)).unwrap();
        Process::spawn(cluster.command(node).arg("--cluster-secret-file").arg(file))
    };
    let mut founder = spawn(0, "right");
    founder.ready().await;
    spawn(1, "wrong").fails_saying(&["secret", "--cluster-secret-file"]).await;
    spawn(1, "right").ready().await;
    assert!(founder.output().contains(&format!(r#"event="stranger" from={}"#, cluster.host(1))));
}

#[tokio::test]
async fn listening_beyond_loopback_without_credentials() {
    let all = "without a cluster secret or an admin password or TLS:";
    for (cluster, lack) in [(Cluster::new(1), all), (Cluster::with_accounts(1), "without TLS:")] {
        let node = Process::spawn(cluster.command(0).args(["--listen", "0.0.0.0"]));
        node.fails_saying(&[lack, "quoit secrets DIR", "--tls-ca-cert", "--insecure"]).await;
        assert!(!cluster.data_dir(0).exists());
    }
}

#[tokio::test]
async fn an_unusable_admin_password() {
    let cluster = Cluster::with_accounts(1);
    for (content, cause) in [("", "empty"), (" \n", "empty"), ("one\ntwo\n", "one line")] {
        fs::write(cluster.path("admin-password"), content).unwrap();
        Process::spawn(&mut cluster.command(0)).fails_saying(&["admin-password", cause]).await;
    }
}
