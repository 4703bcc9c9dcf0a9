//! How quinn is tuned.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use quinn::congestion::CubicConfig;
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{
    AckFrequencyConfig, ClientConfig, Endpoint, EndpointConfig, MtuDiscoveryConfig, ServerConfig,
    TokioRuntime, TransportConfig,
};
use quinn_proto::HashedConnectionIdGenerator;
use quoit_model::NodeId;

use super::secret::ClusterSecret;
use super::socket::{MAX_PACKET_BYTES, Socket};
use super::trust::{SetupError, Trust};
use crate::Service;

const KEEP_ALIVE: Duration = Duration::from_secs(1);
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
const STREAM_WINDOW: u32 = 4 << 20;

/// How connections are made under one cluster secret.
pub(super) struct Settings {
    pub trust: Trust,
    pub client: ClientConfig,
    pub server: Arc<ServerConfig>,
}

impl Settings {
    pub fn new(secret: &ClusterSecret) -> Result<Self, SetupError> {
        let (trust, transport) = (Trust::new(secret)?, Arc::new(transport()?));
        let mut client =
            ClientConfig::new(Arc::new(QuicClientConfig::try_from(trust.client.clone())?));
        client.transport_config(transport.clone());
        let mut server =
            ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(trust.server.clone())?));
        server.transport_config(transport).migration(false);
        server.max_incoming(1024).incoming_buffer_size_total(4 << 20);
        Ok(Self { trust, client, server: Arc::new(server) })
    }
}

pub(super) fn endpoint(
    id: NodeId,
    secret: &ClusterSecret,
    settings: &Settings,
    socket: Arc<Socket>,
) -> Result<Endpoint, SetupError> {
    // Both keys outlast a restart. The new process then recognises a packet that was meant for the
    // old one, and answers with a stateless reset, which ends that connection at once.
    let reset_key = secret.keys(&format!("stateless reset {}", id.0))[0];
    let mut config = EndpointConfig::new(Arc::new(hmac::Key::new(hmac::HMAC_SHA256, &reset_key)));
    config.cid_generator(move || {
        Box::new(HashedConnectionIdGenerator::from_key(id.0.as_u64_pair().1))
    });
    config.max_udp_payload_size(MAX_PACKET_BYTES)?;

    let server = Some(ServerConfig::clone(&settings.server));
    Ok(Endpoint::new_with_abstract_socket(config, server, socket, Arc::new(TokioRuntime))?)
}

fn transport() -> Result<TransportConfig, SetupError> {
    let services = Service::ALL.len() as u32;
    let mut mtu = MtuDiscoveryConfig::default();
    mtu.upper_bound(MAX_PACKET_BYTES);
    // Acknowledgements should ride on replies, and not cost packets of their own.
    let mut acks = AckFrequencyConfig::default();
    acks.ack_eliciting_threshold(9u32.into()).max_ack_delay(Some(Duration::from_millis(5)));
    // Far more than the packets that one acknowledgement waits for.
    let mut congestion = CubicConfig::default();
    congestion.initial_window(512 << 10);

    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(services.into())
        .max_concurrent_uni_streams(1u32.into())
        .datagram_receive_buffer_size(None)
        .stream_receive_window(STREAM_WINDOW.into())
        // Room for every stream's window, so that a full stream never holds up another.
        .send_window((2 * services * STREAM_WINDOW).into())
        // The first retransmission comes after three times this. The default would take a second.
        .initial_rtt(Duration::from_millis(5))
        .keep_alive_interval(Some(KEEP_ALIVE))
        .max_idle_timeout(Some(IDLE_TIMEOUT.try_into()?))
        .mtu_discovery_config(Some(mtu))
        .ack_frequency_config(Some(acks))
        .congestion_controller_factory(Arc::new(congestion));
    Ok(config)
}
