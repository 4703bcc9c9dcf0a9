//! Looks the seeds' names up, for as long as the node runs.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use quoit_server::{SeedList, Seeds};
use rustls::pki_types::DnsName;
use tokio::sync::watch;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// `local` is this node's address. Seeds are of the same kind, and by default have the same port.
pub fn resolve(seeds: &[String], local: SocketAddr) -> Result<Seeds> {
    let seeds = seeds.iter().map(|seed| seed.trim()).filter(|seed| !seed.is_empty());
    let seeds = seeds.map(|seed| parse(seed, local)).collect::<Result<Vec<_>>>()?;
    let address = |(host, port): &(String, u16)| Some(SocketAddr::new(host.parse().ok()?, *port));
    if let Some(fixed) = seeds.iter().map(address).collect() {
        return Ok(fixed);
    }
    let (lists, receiver) = watch::channel(look_up(&seeds, local));
    let started = Instant::now();
    thread::Builder::new().name("seeds".into()).spawn(move || {
        while !lists.is_closed() {
            thread::sleep(pause_after(started));
            publish(&lists, look_up(&seeds, local));
        }
    })?;
    Ok(Seeds::following(receiver))
}

/// Between looks. Addresses change mostly as nodes start, and the later to start calls the other.
pub(crate) fn pause_after(started: Instant) -> Duration {
    (started.elapsed() / 20).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

pub(crate) fn publish(lists: &watch::Sender<SeedList>, list: SeedList) {
    if *lists.borrow() != list {
        lists.send_replace(list);
    }
}

fn parse(seed: &str, local: SocketAddr) -> Result<(String, u16)> {
    let bare = seed.parse::<IpAddr>().map(|ip| SocketAddr::new(ip, local.port()));
    if let Ok(address) = bare.or(seed.parse()) {
        ensure!(
            address.is_ipv4() == local.is_ipv4(),
            "the seed {seed:?} is not the same kind of address as {}",
            local.ip()
        );
        return Ok((address.ip().to_string(), address.port()));
    }
    let (name, port) = match seed.split_once(':') {
        Some((name, port)) => (name, port.parse().ok()),
        None => (seed, Some(local.port())),
    };
    let name = DnsName::try_from(name).is_ok().then(|| name.to_owned());
    name.zip(port).with_context(|| format!("the seed {seed:?} is neither HOST nor HOST:PORT"))
}

fn look_up(seeds: &[(String, u16)], local: SocketAddr) -> SeedList {
    let mut list = SeedList::default();
    for (host, port) in seeds {
        let found = (host.as_str(), *port).to_socket_addrs().into_iter().flatten();
        let usable = Vec::from_iter(found.filter(|it| it.is_ipv4() == local.is_ipv4()));
        if usable.is_empty() {
            list.missing.push(format!("the seed {host:?} to have an address"));
        }
        list.addresses.extend(usable);
    }
    list
}

#[cfg(test)]
mod tests {
    use super::*;

    fn now(seeds: &str) -> Result<SeedList> {
        let seeds = Vec::from_iter(seeds.split(',').map(String::from));
        Ok(resolve(&seeds, "127.0.0.9:7042".parse().unwrap())?.now())
    }

    #[test]
    fn a_seed_is_an_address_or_a_name_with_or_without_a_port() {
        let addresses = now("127.0.0.2, 127.0.0.3:1,,localhost:2").unwrap().addresses;
        let addresses = Vec::from_iter(addresses.iter().map(SocketAddr::to_string));
        assert_eq!(addresses, ["127.0.0.1:2", "127.0.0.2:7042", "127.0.0.3:1"]);
        for bad in ["::1", "a b", "a:b", "a:65536", "127.0.0.256", "http://a"] {
            assert!(now(bad).unwrap_err().to_string().contains(bad));
        }
    }

    #[test]
    fn a_name_with_no_address_is_waited_for() {
        // No resolver is asked for a name with a NUL.
        let list = look_up(&[("late\0".into(), 1)], "127.0.0.9:1".parse().unwrap());
        assert!(list.addresses.is_empty() && list.missing[0].contains("late"));
    }
}
