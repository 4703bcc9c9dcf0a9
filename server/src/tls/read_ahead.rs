//! rustls asks its socket for 4 KiB at a time. This takes a whole batch with one system call.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const READ_BYTES: usize = 32 << 10;

pub(super) struct ReadAhead<S> {
    socket: S,
    /// Freed as soon as it has been taken, so a quiet connection has no buffer.
    ahead: Bytes,
}

impl<S> ReadAhead<S> {
    pub fn new(socket: S) -> Self {
        Self { socket, ahead: Bytes::new() }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for ReadAhead<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.ahead.is_empty() {
            let mut room = [const { MaybeUninit::uninit() }; READ_BYTES];
            let mut batch = ReadBuf::uninit(&mut room);
            ready!(Pin::new(&mut self.socket).poll_read(context, &mut batch))?;
            let count = give(batch.filled(), buffer);
            self.ahead = Bytes::copy_from_slice(&batch.filled()[count..]);
        } else {
            let count = give(&self.ahead, buffer);
            self.ahead.advance(count);
            if self.ahead.is_empty() {
                self.ahead = Bytes::new();
            }
        }
        Poll::Ready(Ok(()))
    }
}

fn give(bytes: &[u8], buffer: &mut ReadBuf) -> usize {
    let count = bytes.len().min(buffer.remaining());
    buffer.put_slice(&bytes[..count]);
    count
}

impl<S: AsyncWrite + Unpin> AsyncWrite for ReadAhead<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
