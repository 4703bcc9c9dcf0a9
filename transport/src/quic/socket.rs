//! The UDP socket under quinn. Unlike quinn's own, it can be cut off, and closed at a known moment.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use parking_lot::RwLock;
use quinn::udp::{RecvMeta, Transmit, UdpSocketState};
use quinn::{AsyncUdpSocket, UdpPoller};
use socket2::SockRef;
use tokio::io::Interest;
use tokio::net::UdpSocket;

/// quinn hands the kernel up to ten packets at once, and together they must fit in 64 KiB.
pub(super) const MAX_PACKET_BYTES: u16 = 6_500;

const BUFFER_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub(super) struct Socket {
    open: RwLock<Option<UdpSocket>>,
    state: UdpSocketState,
    address: SocketAddr,
    isolated: AtomicBool,
}

impl Socket {
    pub fn bind(address: SocketAddr) -> io::Result<Arc<Self>> {
        let socket = std::net::UdpSocket::bind(address)?;
        // The system may give less, or refuse. That costs only speed.
        let _ = SockRef::from(&socket).set_recv_buffer_size(BUFFER_BYTES);
        let _ = SockRef::from(&socket).set_send_buffer_size(BUFFER_BYTES);
        socket.set_nonblocking(true)?;
        Ok(Arc::new(Self {
            state: UdpSocketState::new((&socket).into())?,
            address: socket.local_addr()?,
            open: RwLock::new(Some(UdpSocket::from_std(socket)?)),
            isolated: AtomicBool::new(false),
        }))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn set_isolated(&self, isolated: bool) {
        self.isolated.store(isolated, Relaxed);
    }

    pub fn close(&self) {
        self.open.write().take();
    }
}

impl AsyncUdpSocket for Socket {
    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Box::pin(AlwaysWritable)
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        if let Some(socket) = &*self.open.read()
            && !self.isolated.load(Relaxed)
        {
            // A full buffer loses the packet, as any full queue on the path would.
            let _ = self.state.send(socket.into(), transmit);
        }
        Ok(())
    }

    fn poll_recv(
        &self,
        cx: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        meta: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let Some(socket) = &*self.open.read() else { return Poll::Pending };
        loop {
            ready!(socket.poll_recv_ready(cx))?;
            let receive = || self.state.recv(socket.into(), buffers, meta);
            if let Ok(count) = socket.try_io(Interest::READABLE, receive)
                && !self.isolated.load(Relaxed)
            {
                return Poll::Ready(Ok(count));
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }

    fn max_transmit_segments(&self) -> usize {
        self.state.max_gso_segments()
    }

    /// quinn sizes its receive buffers by this. The kernel joins packets only up to 64 KiB.
    fn max_receive_segments(&self) -> usize {
        self.state.gro_segments().min((64usize << 10).div_ceil(MAX_PACKET_BYTES.into()))
    }

    fn may_fragment(&self) -> bool {
        self.state.may_fragment()
    }
}

#[derive(Debug)]
struct AlwaysWritable;

impl UdpPoller for AlwaysWritable {
    fn poll_writable(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
