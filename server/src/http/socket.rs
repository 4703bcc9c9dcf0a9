//! A connection that times out when its client keeps it waiting.
//!
//! Requests set no timers. The connection has one, which is wound again only when it has run out.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{self, Instant, Sleep};

/// A client that has begun a request has this long to end it, or to send another stride of it.
const SENDING: Duration = Duration::from_secs(10);
/// It has this long to begin a request, or to take a stride of a reply.
const RESTING: Duration = Duration::from_secs(60);
const STRIDE_BYTES: usize = 64 << 10;

pub(super) struct Socket<S> {
    stream: S,
    alarm: Pin<Box<Sleep>>,
    /// Whether anything has come since the last reply.
    is_in_request: bool,
    reading: Stride,
    writing: Stride,
}

#[derive(Default)]
struct Stride {
    first_wait: Option<Instant>,
    bytes: usize,
}

impl Stride {
    fn advance(&mut self, bytes: usize) {
        self.bytes += bytes;
        if self.bytes >= STRIDE_BYTES {
            *self = Self::default();
        }
    }

    /// Is ready once the stride has taken too long.
    fn poll_overdue(
        &mut self,
        patience: Duration,
        mut alarm: Pin<&mut Sleep>,
        context: &mut Context,
    ) -> Poll<io::Error> {
        let deadline = *self.first_wait.get_or_insert_with(Instant::now) + patience;
        loop {
            ready!(alarm.as_mut().poll(context));
            let now = Instant::now();
            if now >= deadline {
                return Poll::Ready(io::ErrorKind::TimedOut.into());
            }
            // No deadline that is set from now on can come before this.
            alarm.as_mut().reset(deadline.min(now + SENDING));
        }
    }
}

impl<S> Socket<S> {
    pub fn new(stream: S) -> Self {
        Self {
            stream,
            alarm: Box::pin(time::sleep(SENDING)),
            is_in_request: true,
            reading: Stride::default(),
            writing: Stride::default(),
        }
    }

    #[inline]
    fn unless_overdue<T>(
        &mut self,
        writing: Poll<io::Result<T>>,
        context: &mut Context,
    ) -> Poll<io::Result<T>> {
        match writing {
            Poll::Pending => {
                self.writing.poll_overdue(RESTING, self.alarm.as_mut(), context).map(Err)
            }
            done => done,
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let (this, before) = (self.get_mut(), buffer.filled().len());
        let Poll::Ready(outcome) = Pin::new(&mut this.stream).poll_read(context, buffer) else {
            let patience = if this.is_in_request { SENDING } else { RESTING };
            return this.reading.poll_overdue(patience, this.alarm.as_mut(), context).map(Err);
        };
        if !std::mem::replace(&mut this.is_in_request, true) {
            (this.reading, this.writing) = Default::default();
        }
        this.reading.advance(buffer.filled().len() - before);
        Poll::Ready(outcome)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let progress = Pin::new(&mut this.stream).poll_write_vectored(context, slices);
        let count = ready!(this.unless_overdue(progress, context))?;
        this.writing.advance(count);
        (this.is_in_request, this.reading) = (false, Stride::default());
        Poll::Ready(Ok(count))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let progress = Pin::new(&mut self.stream).poll_flush(context);
        self.unless_overdue(progress, context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let progress = Pin::new(&mut self.stream).poll_shutdown(context);
        self.unless_overdue(progress, context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

    use super::*;

    /// A socket whose client sends so many bytes each second, and reads nothing.
    fn fed(bytes_a_second: usize) -> Socket<DuplexStream> {
        let (mut client, server) = duplex(STRIDE_BYTES);
        tokio::spawn(async move {
            for _ in 0..1000 {
                _ = client.write_all(&vec![0; bytes_a_second]).await;
                time::sleep(Duration::from_secs(1)).await;
            }
        });
        Socket::new(server)
    }

    async fn seconds_until_timeout<T>(work: impl Future<Output = io::Result<T>>) -> Option<u64> {
        let started = Instant::now();
        work.await.err().map(|_| started.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_must_keep_coming() {
        for (rate, expected) in [(0, Some(10)), (100, Some(10)), (8 << 10, None)] {
            let seconds = seconds_until_timeout(fed(rate).read_to_end(&mut Vec::new())).await;
            assert_eq!(seconds, expected, "at {rate} bytes a second");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_may_rest_after_a_reply_but_not_for_ever() {
        let mut socket = fed(0);
        socket.write_all(b"reply").await.unwrap();
        assert_eq!(seconds_until_timeout(socket.read_u8()).await, Some(60));
        assert_eq!(seconds_until_timeout(fed(0).write_all(&vec![0; 1 << 20])).await, Some(60));
    }
}
