//! The address that a node tells others, when it listens on all that its machine has.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Context, Result, bail};
use sysinfo::Networks;

/// A container has one address, which is not known until it starts.
pub fn to_advertise(listen: IpAddr) -> Result<IpAddr> {
    if !listen.is_unspecified() {
        return Ok(listen);
    }
    let networks = Networks::new_with_refreshed_list()
        .context("cannot list the addresses of this machine: give --advertise IP")?;
    choose(listen, networks.values().flat_map(|it| it.ip_networks()).map(|it| it.addr))
}

fn choose(listen: IpAddr, addresses: impl Iterator<Item = IpAddr>) -> Result<IpAddr> {
    let is_usable = |address: &IpAddr| match address {
        IpAddr::V4(address) => listen.is_ipv4() && !address.is_link_local(),
        IpAddr::V6(address) => listen.is_ipv6() && !address.is_unicast_link_local(),
    };
    let mut usable = Vec::from_iter(addresses.filter(is_usable).filter(|it| !it.is_loopback()));
    usable.sort();
    match usable[..] {
        [] if listen.is_ipv4() => Ok(Ipv4Addr::LOCALHOST.into()),
        [] => Ok(Ipv6Addr::LOCALHOST.into()),
        [only] => Ok(only),
        _ => bail!(
            "this machine has the addresses {usable:?}: say with --advertise which others use"
        ),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_obvious_address_is_chosen() {
        let choose = |listen: &str, addresses: &str| {
            let addresses = addresses.split(' ').map(|it| it.parse().unwrap());
            super::choose(listen.parse().unwrap(), addresses).map(|it| it.to_string())
        };
        let container = "127.0.0.1 ::1 172.17.0.2 fe80::1 fd00::2";
        assert_eq!(choose("0.0.0.0", container).unwrap(), "172.17.0.2");
        assert_eq!(choose("::", container).unwrap(), "fd00::2");
        assert_eq!(choose("0.0.0.0", "127.0.0.1 169.254.0.1").unwrap(), "127.0.0.1");
        let refusal = choose("0.0.0.0", "10.0.0.1 192.168.1.1").unwrap_err().to_string();
        assert!(refusal.contains("--advertise") && refusal.contains("10.0.0.1"));
    }
}
