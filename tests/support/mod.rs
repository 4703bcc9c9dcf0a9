//! A `quoit dev` process that lasts as long as a test.

use std::io::{self, BufRead, BufReader};
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct DevCluster {
    process: Child,
    /// Where the first node serves CQL.
    pub address: SocketAddr,
}

impl DevCluster {
    pub fn start(nodes: usize) -> io::Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let cluster_port = UdpSocket::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut process = Command::new(env!("CARGO_BIN_EXE_quoit"))
            .args(["dev", "--temporary", "--no-shell", "--nodes", &nodes.to_string()])
            .args(["--port", &address.port().to_string()])
            .args(["--cluster-port", &cluster_port.to_string()])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = BufReader::new(process.stdout.take().expect("stdout is piped"));
        let cluster = Self { process, address };

        let (ready, readiness) = mpsc::channel();
        thread::spawn(move || {
            for _ in output.lines().map_while(Result::ok).filter(|line| line.starts_with("Ready")) {
                _ = ready.send(());
            }
        });
        readiness
            .recv_timeout(PATIENCE)
            .map_err(|_| io::Error::other("quoit dev did not start"))?;
        Ok(cluster)
    }
}

impl Drop for DevCluster {
    fn drop(&mut self) {
        _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
        _ = self.process.wait();
    }
}
