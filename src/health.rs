//! `quoit health`: a container's health check, which needs no shell.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::client::printable;
use crate::node::HTTP_PORT;

const PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    /// The address that the node listens on
    #[arg(long, env = "QUOIT_LISTEN", value_name = "IP", default_value = "127.0.0.1")]
    listen: IpAddr,
    /// Its port for HTTP
    #[arg(long, env = "QUOIT_HTTP_PORT", default_value_t = HTTP_PORT)]
    http_port: u16,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(args.http_port > 0, "a node with no HTTP port cannot be asked");
    let ip = match args.listen {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    let address = SocketAddr::new(ip, args.http_port);
    // Nothing secret is sent, and a certificate need not name this address.
    let client = reqwest::Client::builder().tls_danger_accept_invalid_certs(true);
    let client = client.no_proxy().timeout(PATIENCE).build()?;
    let ask = |scheme| client.get(format!("{scheme}://{address}/readyz")).send();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let answer = match ask("https").await {
            Ok(answer) => answer,
            Err(_) => ask("http").await.with_context(|| format!("nothing answers at {address}"))?,
        };
        let is_ready = answer.status().is_success();
        ensure!(is_ready, "the node is not ready: {}", printable(&answer.text().await?));
        Ok(())
    })
}
