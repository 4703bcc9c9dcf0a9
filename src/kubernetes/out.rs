//! A pod whose node has left the cluster. Kubernetes would restart it if it stopped, so it waits.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

const PATIENCE: Duration = Duration::from_secs(1);
const MAX_REQUEST_BYTES: u64 = 4096;

/// Tells the kubelet that the pod is alive, and not ready. It returns only an error.
pub async fn answer_probes(address: SocketAddr) -> Result<()> {
    // The kubelet verifies no certificate.
    let own = rcgen::generate_simple_self_signed([])?;
    let config = ServerConfig::builder_with_provider(Arc::new(default_provider()));
    let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
    let config = config.with_single_cert(vec![own.cert.into()], own.signing_key.into())?;
    let (listener, tls) = (TcpListener::bind(address).await?, TlsAcceptor::from(Arc::new(config)));
    loop {
        if let Ok((socket, _)) = listener.accept().await {
            _ = timeout(PATIENCE, answer(socket, &tls)).await;
        }
    }
}

async fn answer(socket: TcpStream, tls: &TlsAcceptor) -> Result<()> {
    let mut stream = tls.accept(socket).await?;
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let is_liveness = lines.next_line().await?.is_some_and(|it| it.starts_with("GET /healthz "));
    while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
    let status = if is_liveness { "200 OK" } else { "503 Service Unavailable" };
    let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
    stream.write_all(head.as_bytes()).await?;
    Ok(stream.shutdown().await?)
}
