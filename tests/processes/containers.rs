//! What an image and its pods run. `checks/kubernetes.py` has the rest, on a real Kubernetes.

use crate::cluster::Cluster;
use crate::support::{Process, quoit, wait_until};

#[tokio::test]
async fn the_health_check_passes_once_a_node_is_ready_with_or_without_tls() {
    for mut cluster in [Cluster::new(2), Cluster::secured(2)] {
        let host = cluster.host(0);
        let health = || Process::spawn(quoit(&["health"]).env("QUOIT_LISTEN", &host));
        health().fails_saying(&["nothing answers"]).await;

        let waiting = Process::spawn(&mut cluster.command(0));
        wait_until("it waits for its seed", async || waiting.output().contains("waiting")).await;
        health().fails_saying(&["not ready"]).await;
        drop(waiting);

        cluster.start_all().await;
        health().success().await;
    }
}

#[tokio::test]
async fn a_pods_commands_refuse_to_run_elsewhere() {
    let cluster = Cluster::new(1);
    let mut serve = quoit(&["kubernetes", "serve", "--node-name", "db-0", "--data-dir"]);
    serve.arg(cluster.data_dir(0));
    let secret = quoit(&["kubernetes", "create-secret", "db"]);
    let shrink = quoit(&["kubernetes", "shrink", "--set", "db", "--replicas", "3"]);
    for mut command in [serve, secret, shrink] {
        Process::spawn(&mut command).fails_saying(&["only in a pod"]).await;
    }
    assert!(!cluster.data_dir(0).exists());
}
